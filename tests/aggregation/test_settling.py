"""The flags that a refusal prints give the clean result, through the command itself."""

import re
import shlex

import pandas as pd
import pytest

from tests.aggregation.tables import CLEAN, TRUTH, clean, saved

pytestmark = pytest.mark.usefixtures("in_scratch")

V = clean()
GAPS = V.assign(worker=[f"w{row % 8}" for row in range(len(V))])
GRID = GAPS.replace({"elm": "0", "oak": "1"}).pivot(index="item", columns="worker", values="label")
SOUNDS = V.head(4).assign(label="SOUND BEGAN")
LOGITS = pd.get_dummies(pd.Series(TRUTH).rename_axis("item")) * 3.5 + 6.25

DOUBTFUL = {
    "words for no answer": pd.concat([V.head(2).assign(label=["null", "NA"]), V]),
    "a skipped item": pd.concat([V, V.head(1).assign(worker="di", label="Skip")]),
    "gaps that hold -1": GRID.fillna("-1").reset_index(),
    "events": pd.concat([SOUNDS, V]),
    "events of a named kind": pd.concat([SOUNDS.assign(zone="audio"), V.assign(zone="button")]),
    "the truth as the label": V.assign(response=V.label, label=V["item"].map(TRUTH)),
}


def settled(covote, *arguments):
    """Run once to be refused, and again with the first remedy."""
    command = ["aggregate", *arguments, "--no-report", "--out", "out"]
    refusal = covote(*command, code=2).err
    remedy = re.search(r"--.*?(?= if | or |\.\s)", refusal)[0]
    said = covote(*command, *shlex.split(remedy)).out
    return said, pd.read_csv("out/labels.csv", dtype=str, index_col="item")


@pytest.mark.parametrize("name", DOUBTFUL)
def test_the_first_remedy_gives_the_clean_votes(covote, name):
    said, labels = settled(covote, saved("v.csv", DOUBTFUL[name]))
    assert f"Read {len(CLEAN)} votes" in said
    assert "8 items, 2 classes" in said
    assert labels.label.replace({"0": "elm", "1": "oak"}).to_dict() == TRUTH


def test_positive_logits_are_settled_by_their_flag(covote):
    scores = saved("s.csv", LOGITS.reset_index())
    said, labels = settled(covote, saved("v.csv", V), "--scores", scores)
    assert "1 model" in said
    assert labels.label.to_dict() == TRUTH


def test_a_user_s_own_labels_and_an_edited_result_are_kept(covote):
    command = ["aggregate", saved("v.csv", V), "--no-report", "--out"]
    mine = saved("labels.csv", "item,label\npic1,oak\n")
    assert "not written by Covote" in covote(*command, ".", code=2).err
    assert mine.read_text() == "item,label\npic1,oak\n"
    covote(*command, "out")
    covote(*command, "out", "--where", "worker!=al")
    edited = saved("out/labels.csv", "item,label\npic1,ash\n")
    assert "has been changed" in covote(*command, "out", code=2).err
    assert "ash" in edited.read_text()
