"""Votes that saw a model, or saw the picture in another way, are never pooled with the rest."""

import re
import shlex

import pandas as pd
import pytest

from covote.aggregation import Panel
from covote.core.errors import InputError
from tests.aggregation.experiments import experiment
from tests.aggregation.tables import read, saved, triples

pytestmark = pytest.mark.usefixtures("in_scratch")


def first_answers(votes, *groups):
    own = votes[votes["group"].isin(groups)]
    return list(own[["item", "worker", "label"]].itertuples(index=False, name=None))


@pytest.mark.parametrize("people", [1, 4])
@pytest.mark.parametrize("dropped", [[], ["answered_at", "counted", "reason"]])
def test_only_first_answers_under_free_viewing_are_read(people, dropped):
    votes, _ = experiment(people=people)
    evidence = read(votes.drop(columns=dropped))
    assert triples(evidence) == first_answers(votes, "alone", "advised")
    assert (evidence.gold == -1).all()
    notes = " ".join(evidence.notes)
    assert f"left out {40 * people} votes given after seeing a model's advice" in notes
    assert f"left out {40 * people} votes seen under '200 ms, mask 200 ms'" in notes


def test_the_flag_that_is_offered_reads_the_other_viewing(covote):
    votes, _ = experiment(people=2)
    said = covote("aggregate", saved("v.csv", votes), "--out", "out", "--no-report").out
    assert "SIMULATED" in said
    flag = shlex.split(re.search(r"(--where .*) reads them alone", said)[1])
    covote("aggregate", "v.csv", *flag, "--out", "out", "--no-report")
    assert set(pd.read_csv("out/workers.csv")["worker"]) == {"p-brief0", "p-brief1"}


def test_without_free_viewing_the_commonest_is_read():
    votes, _ = experiment(["alone", "brief"], people=2)
    votes = votes.replace({"viewing": {"": "50 ms"}}).iloc[1:]
    assert triples(read(votes)) == first_answers(votes, "brief")


def test_the_library_follows_the_same_rule():
    votes, _ = experiment(people=2)
    assert len(Panel().fit(votes).workers_) == 4


def test_votes_that_all_saw_the_model_are_refused():
    for groups, columns in ((["primed"], {}), (["advised"], {"label": "final_label"})):
        with pytest.raises(InputError, match=r"after seeing a model.*covote behaviour"):
            read(experiment(groups)[0], **columns)


def test_an_exports_classes_need_no_flag():
    votes, _ = experiment(["alone"])
    votes = votes.replace({"ash": "NA", "elm": "Skip", "fir": "none of these"})
    assert read(votes).classes == ["NA", "oak", "Skip"]
    assert "none of these" in read(votes, classes=["none of these"]).classes


SAVED_AGAIN = {
    "other headers": lambda votes: votes.rename(columns=lambda n: n.replace("_", " ").title()),
    "capitals": lambda votes: votes.map(
        lambda cell: cell.upper() if isinstance(cell, str) else cell
    ),
    "by R": lambda votes: votes.replace("", None).to_csv(na_rep="NA"),
    "with decimal commas": lambda votes: votes.to_csv(sep=";", decimal=",", index=False),
}


@pytest.mark.parametrize("how", SAVED_AGAIN)
def test_an_export_that_was_saved_again_is_read_the_same(how):
    votes = experiment(people=2, items=8)[0].drop([*range(6, 16), *range(22, 32)])  # Few free.
    votes.loc[5, "label"] = "can't tell"
    votes.loc[17, ["label", "counted", "reason", "final_label"]] = "", 0, "timeout", ""
    again = SAVED_AGAIN[how](votes)
    assert read(again).votes.label.tolist() == read(votes).votes.label.tolist()
    columns = ["item", "label", "when", "advice", "final", "answered_twice", "advice_probability"]
    ours, theirs = (read(table, every_trial=True).trials.rows for table in (votes, again))
    pd.testing.assert_frame_equal(ours[columns], theirs[columns])
