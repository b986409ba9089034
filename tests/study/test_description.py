"""What an export says about itself: its scores, its data package and its methods."""

import json
import shutil
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from covote.operations.inputs import read_inputs
from covote.study.description.datapackage import datapackage
from covote.study.description.methods import methods
from covote.study.experiment_columns import COMMON_COLUMNS, EXPERIMENT_COLUMNS
from covote.study.export import VOTE_COLUMNS, collect
from covote.study.participants.members import member_keys
from covote.study.participants.participation import Participation
from tests.studies import CLASSES, answer, fail_check, finish, person, set_options, start
from tests.teams import say, team_study

PATTERNS = {
    "string": r"(?s).*",
    "integer": r"(-?\d+)?",
    "number": r"(-?\d+(\.\d+)?(e[-+]\d+)?)?",
    "datetime": r"(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ)?",
}


def assert_described(out):
    """Every table is a resource, with its columns in order, of the types and keys stated."""
    package = json.loads((out / "datapackage.json").read_text(encoding="utf-8"))
    assert {one["path"] for one in package["resources"]} == {one.name for one in out.glob("*.csv")}
    for resource in package["resources"]:
        table = pd.read_csv(out / resource["path"], dtype=str, keep_default_na=False)
        fields = resource["schema"]["fields"]
        assert [field["name"] for field in fields] == list(table.columns)
        for field in fields:
            assert field["description"]
            assert table[field["name"]].str.fullmatch(PATTERNS[field["type"]]).all(), field
        if key := resource["schema"].get("primaryKey"):
            assert not table.duplicated(key).any()


def write_scores(folder, name):
    items = pd.read_csv(folder / "stimuli/items.csv")["item"]
    scores = pd.DataFrame(np.random.default_rng(0).dirichlet([1, 1, 1], len(items)), items, CLASSES)
    (folder / "scores").mkdir(exist_ok=True)
    scores.to_csv(folder / "scores" / name)


def test_the_methods_give_what_happened_and_not_what_is_set_now(
    covote, folder, opened, clock, tmp_path
):
    participation = Participation(opened(), clock)
    tokens = [finish(participation, who) for who in "abc"]
    fail_check(participation, "d")
    answer(participation, start(participation, "e"), until=2)
    participation.consent(participation.enter("f").token, False)
    covote("exclude", folder, person(participation, tokens[0]).pseudonym, "--reason", "<b>fast")
    set_options(folder, "pay", finished=9)
    set_options(folder, "check", needed=2)
    clock.now += 60
    Participation(opened(), clock)
    write_scores(folder, "simulated-net.csv")
    gold = pd.read_csv(folder / "gold.csv")
    gold.assign(chosen=pd.Series(["1", "0"])).to_csv(folder / "gold.csv", index=False)
    covote("export", folder, "--out", out := tmp_path / "out")
    assert_described(out)
    text = (out / "methods.md").read_text(encoding="utf-8")
    for said in (
        "**Simulated data.** The scores from simulated-net.csv are simulated. 6 people opened",
        "Answers were given on 2027-01-15",
        "1 declined, 1 failed the comprehension check, 1 had not finished and 1 was excluded",
        r"(1 for “\<b\>fast”)",
        "The sample is 2 participants.",
        "They were offered $6.00 for finishing.",
        "required 4 of 5 answers to be right, within 2 attempts.",
        "dealt 6 different pictures in a random order, with each condition equally often.",
        "12 pictures of 3 classes",
        "2 conditions (20, 60), which makes 24 items",
        "12 trials: 6 for each participant, and 0 to ",
        f"version {version('covote')}",
    ):
        assert said in text.replace(r"\$", "$")

    own = read_inputs(folder, None, None).evidence
    read = read_inputs(out / "votes.csv", [out / "scores.csv"], out / "gold.csv").evidence
    assert (read.items, read.workers, read.classes) == (own.items, own.workers, own.classes)
    assert read.chosen.tolist() == own.chosen.tolist()
    assert read.chosen.sum() == 1
    assert read.scores[0].model == "simulated-net"
    np.testing.assert_allclose(read.scores[0].values, own.scores[0].values)


def test_the_methods_follow_a_check_that_changed(folder, opened, clock):
    for who, change in (("a", {}), ("b", {"needed": 5}), ("c", {"enabled": False})):
        set_options(folder, "check", **change)
        clock.now += 60
        finish(Participation(study := opened(), clock), who)
    assert (
        "required 4 of 5 answers to be right, within 2 attempts, and later 5 of 5 answers to be "
        "right, within 2 attempts. Of the sample, 1 took part while there was no check."
    ) in methods(study, collect(study, False), [])


def test_members_who_never_answered_are_no_participants(opened, tmp_path):
    study = opened(team_study(tmp_path))
    participation, keys = Participation(study), member_keys(study)
    participation.resume(keys["Anna"])
    participation.trial_picture(keys["Anna"], 0)
    participation.answer(keys["Anna"], [say(0)])
    for _ in range(2):
        text = methods(study, collect(study, False), [])
        assert "Of these, 1 gave no answer. The sample is 1 participant." in text
        assert "consent form" not in text
        participation.resume(keys["ben"])


def test_faulty_scores_and_an_empty_study_keep_nobody_from_an_export(covote, folder, tmp_path):
    (folder / "scores").mkdir(exist_ok=True)
    (folder / "scores/net.csv").write_text("item,cat,dog,bird\nnothing,x,1,0\n", encoding="utf-8")
    out = tmp_path / "out"
    assert "no scores" in covote("export", folder, "--out", out).err
    assert_described(out)
    assert "Nobody has taken part yet." in (out / "methods.md").read_text(encoding="utf-8")


@pytest.mark.parametrize("name", ["format-0003", "format-0004", "filtering-0004"])
def test_the_studies_of_earlier_releases_are_described(covote, tmp_path, name):
    study = shutil.copytree(Path(__file__).parents[1] / "releases" / name / "study", tmp_path / "s")
    covote("export", study, "--out", out := tmp_path / "out")
    assert_described(out)
    sample = pd.read_csv(out / "participants.csv")["counted"].sum()
    assert f"The sample is {sample} participant" in (out / "methods.md").read_text(encoding="utf-8")


def test_every_column_of_the_votes_has_a_description(study):
    columns = [*VOTE_COLUMNS, *COMMON_COLUMNS, *EXPERIMENT_COLUMNS, "asked", "proposal"]
    [votes] = datapackage({"votes.csv": pd.DataFrame(columns=columns)}, study.settings, "")[
        "resources"
    ]
    assert len({field["description"] for field in votes["schema"]["fields"]}) == len(columns)
