import subprocess
import sys

import pandas as pd
import pytest

from covote.core.errors import InputError
from covote.core.files import new_folder, output_file, output_folder, whole_file
from covote.core.tables import write_table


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


def write(folder, **texts):
    with output_folder(folder) as draft:
        for name, text in texts.items():
            (draft / f"{name}.csv").write_text(text)


def tables(folder):
    return {path.stem: path.read_text() for path in folder.glob("*.csv")}


def test_a_rerun_replaces_its_own_files_and_spares_others(tmp_path):
    write(tmp_path / "out", labels="old", workers="old")
    (tmp_path / "out/notes.csv").write_text("mine")
    write(tmp_path / "out", labels="new")
    write(tmp_path / "out", labels="newer", workers="new")
    assert tables(tmp_path / "out") == {"labels": "newer", "workers": "new", "notes": "mine"}


def test_a_user_s_own_file_stops_the_whole_output(tmp_path):
    (tmp_path / "labels.csv").write_text("item,label\na,cat\n")
    with pytest.raises(InputError, match=r"labels\.csv was not written by Covote"):
        write(tmp_path, labels="item,label\n", accuracy="new")
    assert [path.name for path in tmp_path.iterdir()] == ["labels.csv"]


def test_an_edited_result_is_refused_before_the_work(tmp_path):
    write(tmp_path, gold="a,cat")
    (tmp_path / "gold.csv").write_text("a,dog")
    with pytest.raises(InputError, match=r"gold\.csv has been changed"):
        output_folder(tmp_path, ["gold.csv"]).__enter__()
    write(tmp_path, gold="a,dog")  # The same text loses nothing.


def test_results_from_before_the_record_are_replaced_and_kept_aside(tmp_path):
    old = {"workers": "worker,votes,accuracy,accuracy_low,accuracy_high", "labels": "edited"}
    for name, text in (old | {"gold": "mine"}).items():
        (tmp_path / f"{name}.csv").write_text(text)
    write(tmp_path, workers="new")
    write(tmp_path, workers="newer", labels="new")
    write(tmp_path, labels="newer")
    assert tables(tmp_path) == {"workers": "newer", "labels": "newer", "gold": "mine"}
    assert [tables(kept) for kept in sorted(tmp_path.glob("replaced-*"))] == [
        {name: text} for name, text in old.items()
    ]
    with pytest.raises(InputError, match="not written by Covote"):
        write(tmp_path, gold="new")


def test_a_lone_file_follows_the_same_rule(tmp_path):
    def score(name, text):
        with output_file(tmp_path / name) as draft:
            draft.write_bytes(b"item,cat,dog\r\n" + text)

    score("net.csv", b"a,1,0")
    score("net.csv", b"a,0,1")
    (tmp_path / "net.csv").write_bytes(b"item,cat,dog\r\nedited")
    (tmp_path / "mine.csv").write_bytes(b"item,cat,dog\nmine")
    (tmp_path / "earlier.csv").write_bytes(b"item,cat,dog\r\nearlier")
    for name in ("net.csv", "mine.csv"):
        with pytest.raises(InputError, match="would be lost"):
            score(name, b"a,1,0")
    score("earlier.csv", b"a,1,0")
    assert (tmp_path / "replaced-1/earlier.csv").read_bytes().endswith(b"earlier")
    assert sys.platform == "win32" or not (tmp_path / "replaced-1").stat().st_mode & 0o077


def test_results_stay_out_of_a_study_s_scores(tmp_path):
    (tmp_path / "study.toml").touch()
    with pytest.raises(InputError, match="would be read as scores"):
        write(tmp_path / "scores", labels="new")
    with pytest.raises(InputError, match="would be read as scores"):
        output_file(tmp_path / "scores/ledger.csv").__enter__()
    with output_file(tmp_path / "scores/net.csv", study_input=True) as draft:
        draft.write_text("new")
    assert tables(tmp_path / "scores") == {"net": "new"}


@pytest.mark.parametrize("exists", [True, False])
def test_a_killed_command_s_draft_is_cleared_away(tmp_path, exists):
    study = tmp_path / "study"
    if exists:
        study.mkdir()
    killed = (
        "import os, pathlib, sys; from covote.core.files import new_folder\n"
        "with new_folder(pathlib.Path(sys.argv[1])) as draft: (draft / 'half').touch(); os._exit(9)"
    )
    assert subprocess.run([sys.executable, "-c", killed, study]).returncode == 9
    assert list(tmp_path.rglob("half"))
    with new_folder(study) as draft:
        (draft / "study.toml").touch()
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["study", "study.toml"]


def test_a_running_command_s_draft_is_left_alone(tmp_path):
    with output_folder(tmp_path) as draft:
        (draft / "first.csv").write_text("one")
        write(tmp_path, second="two")
    assert tables(tmp_path) == {"first": "one", "second": "two"}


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


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such modes")
def test_a_private_file_is_its_owner_s_alone_and_stays_so(tmp_path):
    path, table = tmp_path / "ids.csv", pd.DataFrame({"id": ["a"]})
    with output_file(path, private=True) as draft:
        write_table(table, draft)
    assert path.stat().st_mode & 0o777 == 0o600
    write_table(table, path)
    assert path.stat().st_mode & 0o777 == 0o600
