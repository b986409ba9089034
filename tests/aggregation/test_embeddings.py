"""The classifier that votes teach, on simulated embeddings."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from covote.aggregation import Panel
from covote.aggregation.evidence import Embeddings
from covote.aggregation.panel.classifier import cross_fit
from covote.aggregation.panel.em import EM
from covote.aggregation.panel.vote_index import VoteIndex
from covote.aggregation.reading import Table, gather
from tests.aggregation.crowd import independent


@pytest.fixture(scope="module")
def crowd():
    return independent(400, votes=1)


def test_a_few_votes_label_every_item(crowd):
    panel = Panel().fit(crowd.votes.head(120), embeddings=crowd.embeddings())
    assert crowd.accuracy(panel.labels_) > 0.93
    unvoted = panel.items_.query("votes == 0")
    is_wrong = unvoted.label != crowd.truth[unvoted.index]
    assert len(unvoted) == 280
    assert unvoted.probability[is_wrong].mean() < unvoted.probability.mean() - 0.1
    assert unvoted.priority[is_wrong].mean() > unvoted.priority.mean() > 0


@pytest.mark.parametrize("seed", range(3))
def test_meaningless_embeddings_do_no_harm(crowd, seed):
    panel = Panel().fit(crowd.votes, embeddings=crowd.embeddings(signal=0, seed=seed))
    assert (panel.probas_ - Panel().fit(crowd.votes).probas_).abs().max(axis=None) < 0.03
    assert abs(panel.models_.weight["(embeddings)"]) < 0.05


def test_they_add_to_scores_and_gold(crowd):
    tables, weak = (crowd.votes, crowd.scores, crowd.truth[:50]), crowd.embeddings(signal=0.45)
    gain = crowd.accuracy(Panel().fit_predict(*tables, weak))
    assert gain > crowd.accuracy(Panel().fit_predict(*tables)) + 0.03


def test_gold_alone_can_teach_it_even_if_chosen(crowd):
    gold = crowd.gold(60).assign(chosen=1)
    assert crowd.accuracy(Panel().fit_predict(None, None, gold, crowd.embeddings())) > 0.93


@pytest.mark.parametrize("columns", [4, 40])
def test_neither_scale_nor_offset_matters_much(crowd, columns):
    plain = crowd.embeddings(columns, signal=4.4 / columns**0.5).set_index("item")
    odd = plain.mul(np.where(np.arange(columns), 1e-3, 1e3)).add(5).assign(dead=0.0)
    found = [crowd.accuracy(Panel().fit_predict(crowd.votes, embeddings=e)) for e in (plain, odd)]
    assert found[1] > found[0] - 0.04


@pytest.mark.parametrize("twin", ["itself", "near-duplicate", "image"])
def test_no_vote_is_its_own_witness(crowd, twin, monkeypatch):
    # Without self-training no weight is shared between folds, so the prediction is the very same.
    monkeypatch.setattr("covote.aggregation.panel.classifier.SELF_TRAINING_ROUNDS", 0)
    evidence = gather(Table(crowd.votes, "votes"))
    values = crowd.embeddings().drop(columns="item").to_numpy(np.float32).copy()
    if twin == "near-duplicate":
        values[1] = values[0] + 0.01
    if twin == "image":
        evidence.image[1] = evidence.image[0]
    evidence = replace(evidence, embeddings=Embeddings(np.arange(400), values, []))

    def predictions(label):
        evidence.votes.label[int(twin != "itself")] = label
        opinions = EM(evidence, VoteIndex.of(evidence), []).opinions()
        logits = cross_fit(evidence, opinions).predictions.logits
        return logits / np.linalg.norm(logits, axis=0)

    change = np.abs(predictions(0) - predictions(1)).max(axis=0)
    assert change[0] < 1e-3 < np.quantile(change, 0.9)


def test_a_class_that_was_barely_asked_about_comes_first():
    crowd = independent(400, votes=1, skill=(0.9, 0.9))
    votes = crowd.votes[(crowd.truth != "c4").to_numpy()].head(120)
    panel = Panel().fit(votes, embeddings=crowd.embeddings(signal=1), classes=["c4"])
    assert (crowd.truth[panel.items_.priority.nlargest(20).index] == "c4").mean() > 0.8


@pytest.mark.parametrize("form", ["csv", "semicolons", "parquet"])
def test_the_command_reads_them_in_any_form(covote, crowd, tmp_path, monkeypatch, form):
    monkeypatch.chdir(tmp_path)
    crowd.votes.head(200).to_csv("votes.csv", index=False)
    table = crowd.embeddings().assign(label=pd.factorize(crowd.truth)[0], note="fine")[::-1]
    if form == "parquet":
        table.set_index("item").to_parquet(name := "e.parquet")
    else:
        table.to_csv(name := "e.csv", **({"sep": ";", "decimal": ","} if form != "csv" else {}))
    run = covote("aggregate", "votes.csv", "--embeddings", name, "--no-report", "--out", "out")
    assert "embeddings of 40 columns" in run.out
    expected = Panel().fit(crowd.votes.head(200), embeddings=crowd.embeddings()).items_
    written = pd.read_csv("out/labels.csv", index_col="item")
    np.testing.assert_allclose(written.probability, expected.probability, atol=1e-3)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda table: table.assign(e3=table.e3.mask(table.index == 7)), "row 7: e3 is missing"),
        (lambda table: pd.concat([table, table.head(1)]), "already has an embedding"),
        (lambda table: table.assign(item="x" + table["item"]), "no item here is among the votes"),
        (lambda table: table[["item"]].assign(note="a"), "no column of numbers"),
        (lambda table: table.drop(columns="item"), "no column for the item"),
        (lambda table: table.to_numpy(), "Give a DataFrame"),
    ],
)
def test_faulty_embeddings_are_refused(crowd, spoil, cause):
    with pytest.raises(ValueError, match=cause):
        Panel().fit(crowd.votes, embeddings=spoil(crowd.embeddings()))


@pytest.mark.parametrize("items", [1, 4, 6, 12])
@pytest.mark.parametrize("signal", [0.0, 1.0])
def test_tiny_or_constant_embeddings_give_finite_probabilities(crowd, items, signal):
    table = crowd.embeddings().head(items).set_index("item") * signal
    with np.errstate(divide="raise", invalid="raise", over="raise"):
        panel = Panel().fit(crowd.votes.head(12), embeddings=table)
    np.testing.assert_allclose(panel.probas_.sum(axis=1, skipna=False), 1)
    assert panel.items_.priority.between(0, 1).all()
