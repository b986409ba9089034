"""Simulated crowds and models on which an aggregator can collapse."""

import numpy as np
import pandas as pd
import pytest

from benchmarks.peers import dawid_skene
from covote.aggregation import Panel
from covote.aggregation.reading import gather
from covote.aggregation.reading.frames import vote_table
from tests.aggregation.crowd import independent, simulate


def constant(crowd, workers):
    crowd.votes.loc[crowd.votes.worker < workers, "label"] = "c0"
    return crowd


def colluding(crowd, workers):
    """They copy one key, which is unrelated to the truth."""
    key = pd.Series(np.random.default_rng(9).permutation(crowd.truth), crowd.truth.index)
    theirs = crowd.votes.worker < workers
    crowd.votes.loc[theirs, "label"] = crowd.votes["item"][theirs].map(key)
    return crowd


def raised(crowd, power):
    values = crowd.scores.set_index("item")
    values = values.div(values.max(axis=1), axis=0) ** power
    crowd.scores = values.div(values.sum(axis=1), axis=0).reset_index()
    return crowd


def stratified(crowd, each):
    return crowd.truth.groupby(crowd.truth).head(each)


EXPERTS = {"votes": 1, "skill": (0.96, 0.98), "rise": 1.85}
CROWDS = {
    "independent errors": lambda seed: (independent(seed=seed), False),
    "a constant majority": lambda seed: (constant(independent(votes=5, seed=seed), 17), False),
    "and a model": lambda seed: (constant(independent(votes=5, seed=seed), 17), True),
    "a colluding minority": lambda seed: (colluding(independent(votes=5, seed=seed), 8), False),
    "a colluding majority": lambda seed: (colluding(independent(votes=7, seed=seed), 17), False),
    "flat scores": lambda seed: (raised(independent(seed=seed), 0.01), True),
    "sharp scores": lambda seed: (raised(independent(seed=seed), 20), True),
    "a far worse model": lambda seed: (independent(**EXPERTS, seed=seed), True),
    "which is one-hot": lambda seed: (raised(independent(**EXPERTS, seed=seed), np.inf), True),
    "a far better model": lambda seed: (
        independent(votes=1, skill=(0.4, 0.6), rise=3.5, seed=seed),
        True,
    ),
    "one vote an item": lambda seed: (independent(votes=1, seed=seed), False),
    "a rare class": lambda seed: (
        independent(classes=3, shares=[0.8, 0.17, 0.03], seed=seed),
        False,
    ),
}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("name", CROWDS)
def test_it_keeps_up_with_dawid_skene_and_knows_its_accuracy(name, seed):
    crowd, is_scored = CROWDS[name](seed)
    panel = Panel().fit(crowd.votes, crowd.scores if is_scored else None)
    evidence = gather(vote_table(crowd.votes))
    rival = np.array(evidence.classes)[dawid_skene(evidence).argmax(axis=1)] == crowd.truth
    accuracy = crowd.accuracy(panel.labels_)
    assert accuracy > rival.mean() - 0.01
    assert panel.items_.probability.mean() == pytest.approx(accuracy, abs=0.08)
    if is_scored:
        assert accuracy > crowd.accuracy(crowd.scores.set_index("item").idxmax(axis=1)) - 0.01


@pytest.mark.parametrize("spoil", [constant, colluding])
def test_constant_and_colluding_voters_carry_no_weight_and_are_the_ones_flagged(spoil):
    crowd = spoil(independent(votes=7), 17)
    panel = Panel().fit(crowd.votes)
    honest = Panel().fit(crowd.votes[crowd.votes.worker >= 17])
    assert (panel.probas_ - honest.probas_).abs().max(axis=1).mean() < 0.02
    assert sorted(panel.workers_.query("guessing").index) == list(range(17))
    assert bool(panel.warnings_) == (spoil is colluding)


@pytest.mark.parametrize(("classes", "votes", "is_scored"), [(2, 3, 0), (5, 3, 0), (5, 1, 1)])
def test_workers_whose_batches_hold_one_class_are_not_taken_for_constant_voters(
    classes, votes, is_scored
):
    crowd = independent(1000, classes, votes, skill=(0.75, 0.9), rise=1.5)
    scores = crowd.scores if is_scored else None
    batch = crowd.votes["item"].map(crowd.truth.rank(method="first") // 50).astype(int)
    in_batches = crowd.votes.assign(worker=batch * votes + crowd.votes.groupby("item").cumcount())
    panel, at_random = Panel().fit(in_batches, scores), Panel().fit_predict(crowd.votes, scores)
    accuracy = crowd.accuracy(panel.labels_)
    assert accuracy > crowd.accuracy(at_random) - 0.025
    assert panel.items_.probability.mean() == pytest.approx(accuracy, abs=0.08)
    assert not panel.workers_.guessing.any()


def test_the_scale_of_the_scores_does_not_matter():
    flat, sharp = (raised(independent(600), power) for power in (0.01, 5))
    probas = [Panel().fit(crowd.votes, crowd.scores).probas_ for crowd in (flat, sharp)]
    np.testing.assert_allclose(*probas, atol=0.01)


@pytest.mark.parametrize("seed", range(3))
def test_stratified_gold_does_no_harm_and_certifies_nothing(seed):
    crowd = independent(2000, 3, shares=[0.8, 0.15, 0.05], seed=seed)
    gold = stratified(crowd, 50)
    hidden, panel = crowd.truth.drop(gold.index), Panel().fit(crowd.votes, gold=gold)
    without = (Panel().fit_predict(crowd.votes)[hidden.index] == hidden).mean()
    assert (panel.labels_[hidden.index] == hidden).mean() > without - 0.01
    assert panel.accuracy_ is None
    assert "mix of classes" in panel.check().verdict


def test_with_gold_it_follows_a_model_that_beats_a_crowd_of_one_mind():
    crowd = independent(votes=1, skill=(0.7, 0.7), rise=3.2)
    votes = pd.concat(crowd.votes.assign(worker=name) for name in "abcde")
    hidden, alone = crowd.truth[300:], crowd.scores.set_index("item").idxmax(axis=1)
    labels = Panel().fit_predict(votes, crowd.scores, crowd.truth[:300])
    assert (labels[hidden.index] == hidden).mean() > (alone[hidden.index] == hidden).mean() - 0.01


@pytest.mark.parametrize("classes", [2, 5])
def test_workers_intervals_hold(classes):
    held = []
    for seed in range(8):
        crowd = independent(600, classes, seed=seed)
        workers = Panel().fit(crowd.votes).workers_.sort_index()
        held += list(crowd.skill.between(workers.accuracy_low, workers.accuracy_high))
    assert 0.91 < np.mean(held) < 0.995


def test_a_weak_worker_is_not_taken_for_a_guesser():
    crowd = independent(1500, 4, votes=5, skill=(0.6, 0.8))
    theirs = crowd.votes.worker == 0
    lapses = theirs & (np.random.default_rng(1).random(len(theirs)) < 0.55)
    crowd.votes.loc[lapses, "label"] = "c1"
    actual = (crowd.votes.label == crowd.votes["item"].map(crowd.truth))[theirs].mean()
    worker = Panel().fit(crowd.votes).workers_.loc[0]
    assert worker.accuracy == pytest.approx(actual, abs=0.05)
    assert not worker.guessing


def test_a_crowd_too_vast_for_a_profile_each_shares_the_last(monkeypatch):
    crowd = simulate()
    usual = crowd.accuracy(Panel().fit_predict(crowd.votes))
    monkeypatch.setattr("covote.aggregation.panel.vote_index.MAX_WORKER_CELLS", 50)
    panel = Panel().fit(crowd.votes)
    assert crowd.accuracy(panel.labels_) == pytest.approx(usual, abs=0.02)
    assert len(panel.workers_) == len(panel.errors_) / 5 == 18


@pytest.mark.parametrize("shares", [[0.75, 0.25], [0.9, 0.1], [0.6, 0.3, 0.1]])
def test_uneven_classes_are_not_taken_for_a_bias_of_the_crowd(shares):
    crowd = independent(classes=len(shares), skill=(0.55, 0.8), shares=shares)
    evidence = gather(vote_table(crowd.votes))
    rival = np.array(evidence.classes)[dawid_skene(evidence).argmax(axis=1)] == crowd.truth
    assert crowd.accuracy(Panel().fit_predict(crowd.votes)) > rival.mean() - 0.01
