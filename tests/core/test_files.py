import pytest

from covote.core.errors import InputError
from covote.core.files import new_folder, output_folder, whole_file


def interrupted(writer, target, name=""):
    with writer(target) as draft:
        (draft / name).write_text("half")
        raise KeyboardInterrupt


def test_an_interrupted_file_leaves_the_old_one(tmp_path):
    (tmp_path / "labels.csv").write_text("old")
    with pytest.raises(KeyboardInterrupt):
        interrupted(whole_file, tmp_path / "labels.csv")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_an_interrupted_folder_leaves_nothing(tmp_path):
    with pytest.raises(KeyboardInterrupt):
        interrupted(output_folder, tmp_path / "out", "labels.csv")
    assert list(tmp_path.iterdir()) == []


def test_outputs_replace_their_namesakes_and_spare_other_files(tmp_path):
    (tmp_path / "labels.csv").write_text("old")
    (tmp_path / "notes.txt").write_text("mine")
    with output_folder(tmp_path) as draft:
        (draft / "labels.csv").write_text("new")
    found = {path.name: path.read_text() for path in tmp_path.iterdir()}
    assert found == {"labels.csv": "new", "notes.txt": "mine"}


def test_a_new_folder_never_takes_the_place_of_a_used_one(tmp_path):
    (tmp_path / "study.db").touch()
    with pytest.raises(InputError, match="not empty"), new_folder(tmp_path):
        pass


def test_output_goes_through_a_link_which_stays(tmp_path):
    (tmp_path / "labels.csv").symlink_to(tmp_path / "disk" / "labels.csv")
    (tmp_path / "out").symlink_to(tmp_path / "disk" / "out")
    with whole_file(tmp_path / "labels.csv") as draft:
        draft.write_text("one")
    with output_folder(tmp_path / "out") as draft:
        (draft / "workers.csv").write_text("two")
    assert (tmp_path / "disk" / "labels.csv").read_text() == "one"
    assert (tmp_path / "disk" / "out" / "workers.csv").read_text() == "two"
