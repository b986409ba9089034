"""The parts of the panel model's likelihood, each against an independent calculation."""

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, special, stats

from covote.aggregation import Panel
from covote.aggregation.evidence import NONE
from covote.aggregation.panel.ballot import Ballot
from covote.aggregation.panel.crowd import Crowd
from covote.aggregation.panel.dependence import discount
from covote.aggregation.panel.habits import Habits
from covote.aggregation.panel.signatures import Signatures
from covote.aggregation.panel.softmax import improve_weights, softmax
from covote.aggregation.reading import Table, gather
from tests.aggregation.crowd import simulate


def ballot_of(item, worker, label):
    votes = pd.DataFrame({"item": np.char.zfill(item.astype(str), 5), "worker": worker})
    return Ballot(gather(Table(votes.assign(label=label), "votes")))


def one_hot(truth):
    return np.eye(truth.max() + 1, dtype=np.float32)[:, truth]


def test_correlated_votes_are_worth_their_effective_number():
    np.testing.assert_allclose(discount(np.array([0, 1, 3]), np.array(0.5)), [1, 1, 0.5])


def test_a_votes_lead_is_its_likelihood_ratio():
    ballot = ballot_of(np.arange(5), "w", np.arange(5))
    # Right 60% of the time, against 10% for each of four wrong classes.
    assert Crowd(ballot, np.full(5, NONE), assumed=0.6).lead == pytest.approx(np.log(6))


def test_a_vote_speaks_for_the_classes_that_draw_it():
    given_truth = np.array([[0.6, 0.38, 0.02], [0.02, 0.6, 0.38], [0.38, 0.02, 0.6]])
    rng, truth = np.random.default_rng(0), np.arange(3000) % 3
    label = rng.multinomial(1, given_truth[truth]).argmax(axis=1)
    crowd = Crowd(ballot_of(np.arange(3000), "w", label), truth)
    crowd.learn(one_hot(truth), np.ones(3000, np.float32))
    np.testing.assert_allclose(np.exp(crowd.shared).T, given_truth.T[label], atol=0.05)


def test_a_better_worker_wins_a_split():
    rng, truth = np.random.default_rng(0), np.arange(300) % 3
    votes = [
        (item, worker, label if rng.random() < accuracy else (label + rng.integers(1, 3)) % 3)
        for item, label in enumerate(truth)
        for worker, accuracy in {"good": 0.92, "fair": 0.7, "poor": 0.6}.items()
    ]
    votes += [(300, "good", 1), (300, "fair", 0)]
    panel = Panel().fit(
        pd.DataFrame(votes, columns=["item", "worker", "label"]), gold=pd.Series(truth)
    )
    assert panel.probas_.loc[300, 1] > 2 * panel.probas_.loc[300, 0]


def test_a_habit_is_learned_from_a_workers_other_votes_alone():
    truth = np.arange(200) % 2
    worker = np.where(np.arange(200) < 100, "always 0", "right")
    label = np.where(np.arange(200) < 100, 0, truth)
    label[199] = 0  # The one slip of a worker who is otherwise right.
    confusion = np.array([[0.8, 0.2], [0.2, 0.8]], np.float32)
    habits = Habits(ballot_of(np.arange(200), worker, label))
    added, _ = habits.evidence(one_hot(truth), confusion, np.zeros(2), np.ones(2, np.float32))
    # Of their 49 other answers to class 1, none is 0; the prior has the weight of 2 votes.
    assert np.exp(added[1, 199]) * 0.2 == pytest.approx((0 + 2 * 0.2) / (49 + 2), rel=0.01)


def test_the_habits_of_a_crowd_too_large_for_one_band_stay_with_their_workers():
    rng, workers, classes = np.random.default_rng(0), 4000, 16
    worker, truth = np.arange(40_000) % workers, rng.integers(classes, size=40_000)
    label = rng.integers(classes, size=40_000)
    ballot = ballot_of(np.arange(40_000), worker, label)
    habits = Habits(ballot)
    expected = np.zeros((workers, classes, classes))
    np.add.at(expected, (ballot.worker, ballot.label, truth[ballot.item]), 1)
    assert len(habits.bands) > 1
    assert np.array_equal(habits._by_answer(np.eye(classes, dtype=np.float32)[truth]), expected)


def test_signatures_are_normal_with_a_mean_for_each_class_and_one_covariance():
    rng, truth = np.random.default_rng(0), np.arange(6000) % 3
    logits = rng.normal(size=(3, 6000)) + one_hot(truth) * np.array([3, 1, 1])[:, None]
    logits = (logits - logits.mean(axis=0)).astype(np.float32)
    signatures, said = Signatures(logits[None], np.ones(6000, np.float32)), np.empty_like(logits)
    signatures.log_likelihood(one_hot(truth), said)
    seen = signatures.scores[:2].T  # The third follows from these.
    means = np.array([seen[truth == label].mean(axis=0) for label in range(3)])
    spread = np.cov((seen - means[truth]).T)
    exact = np.array([stats.multivariate_normal.logpdf(seen, mean, spread) for mean in means])
    assert np.abs(softmax(said) - softmax(exact)).mean() < 0.01


def test_newtons_steps_reach_the_posterior_mode_of_the_weights():
    rng, truth = np.random.default_rng(0), one_hot(np.arange(30) % 3)
    sources = (rng.normal(size=(2, 3, 30)) + truth).astype(np.float32)
    mean, sd = np.array([0.2, 0.5]), np.array([0.3, 0.4])

    def cost(weights):
        chances = special.log_softmax(np.tensordot(weights, sources, 1), axis=0)
        return (((weights - mean) / sd) ** 2).sum() / 2 - (chances * truth).sum()

    weights = mean
    for _ in range(10):
        weights, _ = improve_weights(weights, sources, np.zeros((1, 1)), truth, mean, sd)
    np.testing.assert_allclose(weights, optimize.minimize(cost, mean).x, atol=1e-3)


def test_gold_tempers_a_crowd_that_errs_together():
    crowd = simulate(1200, votes=1)
    # Three copies of one person look like three who always agree.
    votes = pd.concat(crowd.votes.assign(worker=name) for name in "abc").drop(columns="confidence")
    hidden, gold = crowd.truth[600:], crowd.gold(600)
    panel = Panel().fit(votes, gold=gold)
    right = (panel.labels_[hidden.index] == hidden).mean()
    assert panel.items_.probability[hidden.index].mean() == pytest.approx(right, abs=0.04)
