"""Truth that looks like votes, and logits that look like weights."""

import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax

from covote.aggregation.reading import Table
from covote.aggregation.reading.embeddings import embedding_rows
from covote.core.errors import InputError
from tests.aggregation.tables import CLEAN, read, saved, triples

pytestmark = pytest.mark.usefixtures("in_scratch")
TREES = np.array(["ash", "elm", "oak"])
ITEMS = [f"pic{number}" for number in range(60)]
TRUTH = TREES[np.arange(60) % 3]


def answers(seed, accuracy=0.7):
    rng = np.random.default_rng(seed)
    return np.where(rng.random(60) < accuracy, TRUTH, rng.choice(TREES, 60))


def wide(*workers, **more):
    return pd.DataFrame({"item": ITEMS, **{w: answers(n) for n, w in enumerate(workers)}, **more})


@pytest.mark.parametrize(
    ("workers", "column"),
    [
        (["ann", "bo", "cy"], "species"),
        (["ann", "bo"], "Tree Type"),
        (["rater_1", "rater_2", "rater_3"], "tree"),
        (["R1", "R2"], "baum"),
    ],
)
def test_a_wide_tables_truth_is_noticed_and_each_remedy_works(covote, workers, column):
    command = ["aggregate", saved("v.csv", wide(*workers, **{column: TRUTH})), "--no-report"]
    said = covote(*command, "--out", "out", code=2).err
    assert f"the column {column!r} may hold the truth" in said
    remedies = re.findall(
        r"(--(?:gold |label-column ).*?)(?: to use it| to pass it|\. If|\.$)", said
    )
    found = []
    for number, flags in enumerate(remedies):
        covote(*command, *shlex.split(flags), "--out", number)
        found.append(sorted(pd.read_csv(f"{number}/workers.csv")["worker"]))
    assert found == [workers] * (len(found) - 1) + [sorted([*workers, column])]
    assert len(found) > 1


def test_a_worker_who_equals_the_gold_is_noticed():
    gold = pd.DataFrame({"item": ITEMS, "label": TRUTH})
    with pytest.raises(InputError, match=r"'max' may hold the truth.* all 60 gold labels"):
        read(wide("ann", "bo", max=TRUTH), gold=gold)
    assert len(read(wide("ann", "bo", max=TRUTH), gold=gold.head(8)).workers) == 3
    assert len(read(wide("ann", max=TRUTH, bo=answers(5, 0.97)), gold=gold).workers) == 3
    assert len(read(wide("ann", "bo", max=TRUTH), gold=gold, label="*").workers) == 3


@pytest.mark.parametrize(
    "workers",
    [
        ["ann", "bo", "cy"],
        ["rater1", "rater2", "expert"],
        ["Ann Lee", "Bo Chen", "Cy"],
        ["Ann Lee", "Ann Smith", "Cy Young"],
        ["A1B2C3", "A9X8Y7", "B7Q2"],
        ["w1", "w2", "w10"],
        ["type_ann", "type_bo", "type_cy"],
        ["AB", "SD", "MS", "RT"],
        ["Mr Chen", "Ms Lee", "Ms. Young"],
    ],
)
def test_ordinary_workers_need_no_flag(workers):
    assert read(wide(*workers)).workers == sorted(workers)


def scores(values):
    return pd.DataFrame(values, columns=TREES).assign(item=ITEMS)


RNG = np.random.default_rng(0)
LOGITS = RNG.normal(0, 1.5, (60, 3)) + 4 * np.eye(3)[np.arange(60) % 3] - 2


@pytest.mark.parametrize(
    "values",
    [0.25 + LOGITS / 100, 0.5 + LOGITS / 20, (LOGITS + 8).round(), (4 * LOGITS + 28).round()],
    ids=["cosines", "small", "whole", "quantised"],
)
def test_logits_that_could_be_weights_are_asked_about(values):
    with pytest.raises(InputError, match=r"--logits .* --rescale"):
        read(wide("ann", "bo"), scores(values))
    [model] = read(wide("ann", "bo"), scores(values), scale="logits").scores
    np.testing.assert_allclose(model.values[0], softmax(values[0]))


@pytest.mark.parametrize(
    "values",
    [
        expit(LOGITS),
        softmax(LOGITS, axis=1).round(1),
        softmax(np.column_stack([LOGITS, LOGITS[::-1]]), axis=1)[:, :3],
        [RNG.multinomial(RNG.integers(5, 50), row) for row in softmax(LOGITS, axis=1)],
        RNG.multinomial(30, [0.4, 0.3, 0.3], 60),
    ],
    ids=["sigmoids", "rounded", "some classes", "counts", "even counts"],
)
def test_ordinary_weights_need_no_flag(values):
    [model] = read(wide("ann", "bo"), scores(values)).scores
    np.testing.assert_allclose(model.values[0], values[0] / np.sum(values[0]))


def test_with_one_vote_an_item_label_may_be_the_truth():
    votes = pd.DataFrame({"item": ITEMS, "worker": ["ann", "bo"] * 30, "label": TRUTH})
    with pytest.raises(InputError, match="--label-column picked or --label-column label"):
        read(votes.assign(picked=answers(0)))
    for name in ("truth", "category", "prediction"):
        assert len(read(votes.assign(**{name: answers(0)})).votes) == 60
    flags = np.random.default_rng(0).integers(2, size=(2, 60))
    assert len(read(votes.assign(label=flags[0], mirrored=flags[1])).votes) == 60


def test_a_workbook_of_the_old_format():
    """It has a title, an empty row and the votes, and was written by xlwt."""
    assert sorted(triples(read(Path(__file__).parent / "votes.xls"))) == CLEAN


def long():
    return wide("ann", "bo", "cy").melt("item", var_name="worker", value_name="label")


def test_a_truth_beside_the_votes_is_gold_only_when_asked():
    votes = saved("v.csv", long().assign(truth=np.tile(TRUTH, 3)))
    unasked = read(votes)
    assert (unasked.gold == -1).all()
    assert "truth is not used as gold. Add --gold v.csv" in " ".join(unasked.notes)
    asked = read(votes, gold=votes)
    assert (asked.gold >= 0).all()
    assert "not used" not in " ".join(asked.notes)


def test_the_votes_are_never_their_own_gold():
    votes = long().head(60).assign(category=TRUTH)
    with pytest.raises(InputError, match=r"'label' holds the votes.*--gold-column"):
        read(saved("v.csv", votes), gold=Path("v.csv"))
    assert (read(Path("v.csv"), gold=Path("v.csv"), truth="category").gold >= 0).all()


@pytest.mark.parametrize("ticked", ["ash, Elm", "ash;elm", "ash|elm|oak"])
def test_several_ticked_boxes_are_no_class(ticked):
    votes = long()
    votes.loc[7, "label"] = ticked
    with pytest.raises(InputError, match=r"row 9: .* several classes.*--abstain"):
        read(votes)
    assert read(votes, abstentions=[ticked]).classes == list(TREES)
    assert ticked in read(votes, classes=[ticked]).classes
    assert "oak, red" in read(votes.replace(ticked, "oak, red")).classes


@pytest.mark.parametrize("role", ["item", "worker"])
def test_ids_that_a_spreadsheet_rounded_are_refused(role):
    with pytest.raises(InputError, match=f"the {role} is '1.23457E.17', a long id"):
        read(long().replace({role: {"pic3": "1.23457E+17", "bo": "1.23457E+17"}}))


def test_missing_ids_are_not_one_worker():
    assert read(long().replace("bo", "NA")).workers == ["NA", "ann", "cy"]
    with pytest.raises(InputError, match="the worker is 'NA', which seems to stand for several"):
        read(long().replace(["bo", "cy"], "NA"))


@pytest.mark.parametrize("features", [["e0", "e1", "e2"], ["length", "width", "height"]])
def test_a_label_among_embeddings_is_no_feature(features):
    table = pd.DataFrame(LOGITS, columns=features).assign(item=ITEMS, true_label=np.arange(60) % 3)
    if "e0" in features:
        table["y"] = table["true_label"]
    assert embedding_rows(Table(table, "embeddings")).columns == features


def test_a_workers_name_in_two_spellings_is_pointed_out():
    votes = long()
    assert "different workers" not in " ".join(read(votes).notes)
    votes.loc[5, "worker"] = "Ann"
    assert "'ann' and 'Ann' are read as different workers" in " ".join(read(votes).notes)
