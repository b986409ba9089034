"""Truth that looks like votes, and logits that look like weights."""

import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax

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
    [0.25 + LOGITS / 100, 0.5 + LOGITS / 20, (LOGITS + 8).round()],
    ids=["cosines", "small", "whole"],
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
