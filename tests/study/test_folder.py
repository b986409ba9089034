"""Settings, the fixed design, copies and exports."""

import pandas as pd
import pytest

from covote.study.participants.participation import Participation
from covote.study.refusals import BarredError, StaleServerError
from tests.studies import PLACES, TRIALS, answer, edit, finish, person, picture, start, votes


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("votes_per_item", "votes_per_itme", "Did you mean 'votes_per_item'?"),
        ("[timing]", "[timeing]", "Did you mean 'timing'?"),
        (f"trials = {TRIALS}", 'trials = "six"', "design.trials is 'six'"),
        (f"trials = {TRIALS}", "trials = 7", "nearest design that works has 6 trials"),
        (f"trials = {TRIALS}", "", "design.trials is missing"),
        ("needed = 4", "needed = 9", "nobody can get 9 of 5"),
        ('"Picture study"', "Picture study", "not valid TOML"),
        ('name = "age"', 'name = "worker"', "has a column 'worker'"),
    ],
)
def test_a_faulty_setting_is_named(covote, folder, old, new, message):
    edit(folder, old, new)
    assert message in covote("status", folder, code=2).err


@pytest.mark.parametrize("lost", ["study.toml", "study.db", "consent.md", "stimuli/dog0_20.png"])
def test_a_lost_file_is_named(covote, folder, lost):
    (folder / lost).unlink()
    assert lost.split("/")[-1] in covote("serve", folder, "--port", 0, code=2).err


@pytest.mark.parametrize(
    "change",
    [
        lambda folder: edit(folder, f"trials = {TRIALS}", "trials = 4"),
        lambda folder: edit(folder, '"bird"]', '"bird", "bear"]'),
        lambda folder: picture(7).save(folder / "stimuli" / "dog0_20.png"),
    ],
)
def test_real_answers_fix_the_design(covote, folder, participation, change):
    answer(participation, start(participation, "ann"), until=1)
    change(folder)
    assert "covote copy" in covote("serve", folder, "--port", 0, code=2).err
    assert len(votes(participation.study)) == 1


def test_wording_may_change_after_real_answers(folder, participation, opened):
    finish(participation, "ann")
    edit(folder, "Picture study", "Another title")
    assert Participation(opened()).study.settings.title == "Another title"


def test_the_design_may_change_after_test_runs_only(folder, participation, opened):
    finish(participation, "bot", test_run=True)
    edit(folder, f"trials = {TRIALS}", "trials = 4")
    assert Participation(opened()).plan.finishers == 12
    with pytest.raises(StaleServerError):
        participation.enter("ann")


def test_a_copy_has_no_data_and_bars_earlier_workers(covote, folder, participation, opened):
    finish(participation, "ann")
    participation.enter("only-looked")
    main = folder.with_name("main")
    assert "closed to 1 earlier participant" in covote("copy", folder, main).out
    copy = Participation(opened(main))
    assert votes(copy.study).empty
    assert copy.study.secret != participation.study.secret
    assert copy.enter("only-looked").stage == "arrived"
    with pytest.raises(BarredError):
        copy.enter("ann")


def test_an_export_before_anyone_came_lists_the_gold(covote, folder, tmp_path):
    covote("export", folder, "--out", tmp_path / "data")
    assert len(pd.read_csv(tmp_path / "data" / "gold.csv")) == 24
    assert pd.read_csv(tmp_path / "data" / "votes.csv").empty


def test_an_export_has_pseudonyms_and_no_formula(covote, folder, participation, tmp_path):
    token = finish(participation, "A1WORKERID")
    participation.close(token, {"comments": "=SUM(A1:A9)"})
    answer(participation, start(participation, "A2WORKERID"), until=2)
    covote("export", folder, "--out", tmp_path / "data")
    for file in (tmp_path / "data").iterdir():
        assert "WORKERID" not in file.read_text()
        assert token not in file.read_text()
    exported = pd.read_csv(tmp_path / "data" / "votes.csv")
    assert exported["counted"].tolist() == [1] * TRIALS + [0] * 2
    assert exported["reason"].iloc[-1] == "unfinished"
    assert exported["worker"][0] == person(participation, token).pseudonym
    assert pd.read_csv(tmp_path / "data" / "participants.csv")["comments"][0] == "'=SUM(A1:A9)"


def test_an_export_replaces_only_its_own_earlier_self(covote, folder, participation, tmp_path):
    finish(participation, "ann")
    for _ in range(2):
        covote("export", folder, "--out", tmp_path / "data")
    refused = covote("export", folder, "--test-runs", "--out", tmp_path / "data", code=2)
    assert "would be lost" in refused.err
    assert "would be lost" in covote("export", folder, "--out", folder, code=2).err


def test_status_and_exclude(covote, folder, participation):
    pseudonym = person(participation, finish(participation, "ann")).pseudonym
    assert f"1 of {PLACES} places" in covote("status", folder).out
    covote("exclude", folder, pseudonym, "--reason", "one answer throughout")
    assert f"0 of {PLACES} places" in covote("status", folder).out
    assert pseudonym in covote("exclude", folder, pseudonym[:-1], "--undo", code=2).err
