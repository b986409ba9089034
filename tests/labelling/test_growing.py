"""Starting, resuming, and adding to a team's study."""

import shutil
from pathlib import Path

import pandas as pd
import pytest
from PIL import Image, PngImagePlugin

from covote.cli.label import _announce
from covote.core.errors import InputError
from covote.monitoring.labels import read_labels
from covote.operations.team import catch_up, start_or_resume
from covote.study.files.manifest import read_items
from covote.study.files.origins import read_left_out
from covote.study.settings import load_settings
from covote.study.setup import adding
from tests.labelling.team import CLASSES, answer_by_link, flat, tint_of


@pytest.fixture(autouse=True)
def _here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("os.nice", lambda _: 0, raising=False)


def test_a_study_starts_small_catches_up_without_torch_and_resumes(monkeypatch, caplog):
    photos = flat(Path("photos"), 20)
    Image.new("RGB", (40, 40)).save(photos / "night.png")
    (photos / "notes.txt").write_text("no picture")
    folder, _ = start_or_resume(photos, None, CLASSES, None)
    assert (folder, len(read_items(folder))) == (Path("photos-study"), 16)
    monkeypatch.setattr("covote.operations.networks.find_spec", lambda _: None)
    catch_up(folder)
    assert len(read_items(folder)) == 61
    assert "1 unreadable file (notes.txt)" in caplog.text
    assert "No network could look at 61 pictures" in caplog.text

    assert (
        "Added pink. Added Zoë."
        in start_or_resume(photos, None, ["pink", *CLASSES], ["ME", "Zoë"])[1][0]
    )
    settings = load_settings(folder / "study.toml")
    assert (settings.team.members, settings.design.classes) == (["me", "Zoë"], [*CLASSES, "pink"])
    with pytest.raises(InputError, match="covote classes photos-study --rename green gren"):
        start_or_resume(photos, None, ["red", "gren", "blue", "pink"], None)
    with pytest.raises(InputError, match="covote add"):
        start_or_resume(flat(Path("2025/photos"), 1), None, None, None)
    with pytest.raises(InputError, match="--classes"):
        start_or_resume(Path("2025"), None, None, None)


def test_a_study_never_takes_its_own_stimuli_for_pictures(tiny, monkeypatch):
    monkeypatch.chdir(flat(Path("photos"), 2))
    assert start_or_resume(Path(), None, CLASSES, None)[0].parent == Path.cwd().parent
    folder, _ = start_or_resume(Path(), Path("inside"), CLASSES, None)
    catch_up(folder, str(tiny))
    assert (len(read_items(folder)), len(read_left_out(folder))) == (6, 0)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--team", "ann,Ann"], "--team: 'ann' is there twice"),
        (["--team", "ann", "--noise", "80"], "without --noise"),
        (["--team", "ann", "--classes", "red,None of these"], "always has the answer"),
    ],
)
def test_refusals(covote, flags, message):
    start = ["init", "new", "--unlabelled", flat(Path("photos"), 1), "--classes", "a,b"]
    assert message in covote(*start, *flags, code=2).err
    assert not Path("new").exists()


def test_a_network_that_fails_leaves_the_embeddings_and_says_so(folder, monkeypatch, caplog):
    monkeypatch.setattr("covote.operations.networks.find_spec", lambda _: None)
    catch_up(folder, "resnet18")
    assert "keeps its earlier embeddings" in caplog.text


def test_slips_that_could_not_be_taken_back(covote, folder):
    assert "is a study" in covote("add", folder, folder, code=2).err
    covote("classes", folder, "--add", "pink, teal", "--add", "navy")
    assert load_settings(folder / "study.toml").design.classes[3:] == ["pink", "teal", "navy"]


@pytest.mark.parametrize(
    ("address", "own_url", "dashboard"),
    [
        ("http://lab:8000", "http://127.0.0.1:8000", "http://127.0.0.1:8000/dashboard/"),
        ("https://example.org/", "http://192.0.2.1:8000", "https://example.org/dashboard/"),
        ("http://192.0.2.1:8000", "http://192.0.2.1:8000", "Use --host 0.0.0.0"),
    ],
)
def test_the_dashboard_is_named_only_where_a_login_holds(address, own_url, dashboard, capsys):
    _announce({"ann": "a", "bob": "b"}, address, own_url, "key")
    assert dashboard in (said := capsys.readouterr().out)
    assert "192.0.2.1:8000/dashboard" not in said


def test_only_a_team_study_grows(covote):
    photos = flat(Path("photos"), 2)
    assert (
        "no comprehension check"
        in covote("init", "paid", "--unlabelled", photos, "--classes", "a,b").out
    )
    for words in (["add", "paid", photos], ["classes", "paid", "--add", "c"]):
        assert "not a team's study" in covote(*words, code=2).err


def test_added_pictures_get_labels_and_every_file_is_accounted_for(covote, folder, study, links):
    answer_by_link(links["ann"], 30, tint_of)
    card, old = flat(Path("card"), 2, seed=1), Path(read_items(folder)["source"].iloc[0])
    shutil.copy(old, card / "again.png")
    (card / "red-1-0.png").rename(card / "red-0-0.png")  # a name that the study has
    (card / "broken.jpg").write_bytes(b"\xff\xd8 no more")
    said = covote("add", folder, card).out
    assert all(part in said for part in ["Added 6 pictures", "1 duplicate", "broken.jpg"])
    new = read_labels(study, False).pictures.iloc[40:].set_index("item")
    assert new.loc["card_red-0-0", "label"] == "red"
    assert new["label"].value_counts().to_dict() == dict.fromkeys(CLASSES, 2)

    tags = PngImagePlugin.PngInfo()
    tags.add_text("Site", "north")
    Image.open(card / "blue-1-0.png").save(card / "blue-1-0.png", pnginfo=tags)
    shutil.copy(flat(Path("next"), 1, seed=2) / "green-2-0.png", card / "blue-1-1.png")
    assert "Added 1 picture. 7 had been added before." in covote("add", folder, card).out
    covote("dataset", folder, "--out", "out")
    labels = pd.read_csv("out/labels.csv", keep_default_na=False).set_index("item")
    assert len(labels) == 40 + 7 + 2
    assert labels.loc[["blue-1-1", "card_blue-1-1"], "label"].tolist() == ["blue", "green"]
    assert labels.index[labels["note"].str.contains("changed")].tolist() == ["blue-1-1"]
    assert tint_of(Path("out", labels.loc["blue-1-1", "copy"]).read_bytes()) == "blue"


def test_adding_that_is_cut_short_resumes(folder, study, monkeypatch):
    more = flat(Path("more"), 15, seed=1)
    with monkeypatch.context() as patched:
        stages = iter([lambda: 0, lambda: 1 / 0])
        patched.setattr(adding, "take_in_items", lambda _: next(stages)())
        with pytest.raises(ZeroDivisionError):
            adding.add_pictures(study, more)
    added = adding.add_pictures(study, more)
    assert (len(added.new), added.known, added.duplicates) == (13, 32, 0)
    assert len(read_labels(study, False).pictures) == len(read_items(folder)) == 85
