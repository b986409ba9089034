"""The parts of the panel model's likelihood, each against an independent calculation."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, special, stats

from covote.aggregation import Panel
from covote.aggregation.panel.crowd import Crowd
from covote.aggregation.panel.crowd_fit import CrowdFit
from covote.aggregation.panel.dependence import discount
from covote.aggregation.panel.discriminant import ConfusionFit, DiscriminantFit, discriminant_fit
from covote.aggregation.panel.regression import Regression
from covote.aggregation.panel.softmax import softmax, thinned
from covote.aggregation.panel.vote_index import VoteIndex
from covote.aggregation.panel.worker_confusion import WorkerConfusion, expected_counts
from covote.aggregation.reading import Table, gather
from tests.aggregation.crowd import simulate


def index_of(item, worker, label):
    votes = pd.DataFrame({"item": np.char.zfill(item.astype(str), 5), "worker": worker})
    return VoteIndex.of(gather(Table(votes.assign(label=label), "votes")))


def one_hot(truth):
    return np.eye(truth.max() + 1, dtype=np.float32)[:, truth]


def test_correlated_votes_are_worth_their_effective_number():
    np.testing.assert_allclose(discount(np.array([0, 1, 3]), np.array(0.5)), [1, 1, 0.5])


def test_a_votes_lead_is_its_likelihood_ratio():
    votes = index_of(np.arange(5), "w", np.arange(5))
    # Right 60% of the time, against 10% for each of four wrong classes.
    assert Crowd.one_coin(votes, 0.6, np.ones(1)).lead == pytest.approx(np.log(6))


def test_a_vote_speaks_for_the_classes_that_draw_it():
    given_truth = np.array([[0.6, 0.38, 0.02], [0.02, 0.6, 0.38], [0.38, 0.02, 0.6]])
    rng, truth = np.random.default_rng(0), np.arange(3000) % 3
    label = rng.multinomial(1, given_truth[truth]).argmax(axis=1)
    fit = CrowdFit(index_of(np.arange(3000), "w", label), 0.7, np.ones(1))
    fit.update(one_hot(truth), np.ones(3000, np.float32), keep_accuracy=False)
    np.testing.assert_allclose(fit.crowd.worker_confusions()[0], given_truth.T, atol=0.04)


def test_the_sparse_likelihood_is_that_of_each_workers_matrix():
    rng = np.random.default_rng(0)
    votes = index_of(np.arange(60) // 3, np.arange(60) % 5, rng.integers(4, size=60))
    crowd = replace(
        Crowd.one_coin(votes, 0.7, np.ones(5)),
        confusion=rng.dirichlet(np.ones(4), 4).T,
        ability=rng.normal(size=5),
        bias=rng.normal(size=(5, 4)),
    )
    terms = crowd.confusion * np.exp(
        crowd.bias[:, :, None] + crowd.ability[:, None, None] * np.eye(4)
    )
    exact = np.ones((20, 4))
    np.multiply.at(
        exact, votes.item, (terms / terms.sum(1, keepdims=True))[votes.profile, votes.label]
    )
    found = softmax(crowd.likelihood(votes).total(np.ones(20, np.float32)))
    np.testing.assert_allclose(found.T, exact / exact.sum(1, keepdims=True), atol=1e-5)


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


def test_a_workers_confusions_are_learned_from_their_other_votes_alone():
    truth = np.arange(100) % 2
    votes = index_of(np.arange(100), "w", np.append(truth[:99], 0))  # The last is their one slip.
    crowd = Crowd.one_coin(votes, 0.8, np.ones(1))
    likelihood, posterior = crowd.likelihood(votes), one_hot(truth).T.copy()
    WorkerConfusion(expected_counts(votes, posterior), 2).add_to(
        likelihood, votes, crowd, posterior
    )
    # Of their 49 other answers to class 1, none is 0; the prior has the weight of 2 votes.
    ratio = (0 + 2 * 0.2) / (49 + 2) / ((50 + 2 * 0.8) / (50 + 2))
    assert np.exp(np.diff(likelihood.shared[:, 99])[0]) == pytest.approx(ratio, rel=0.01)


def test_the_discriminant_is_normal_with_a_mean_for_each_class_and_one_covariance():
    rng, truth = np.random.default_rng(0), np.arange(6000) % 3
    logits = rng.normal(size=(3, 6000)) + one_hot(truth) * np.array([3, 1, 1])[:, None]
    logits = (logits - logits.mean(axis=0)).astype(np.float32)
    fit, said = DiscriminantFit(logits[None]), np.empty_like(logits)
    learned = fit.update(one_hot(truth), said)
    seen = fit.scores[:2].T  # The third follows from these.
    means = np.array([seen[truth == label].mean(axis=0) for label in range(3)])
    spread = np.cov((seen - means[truth]).T)
    exact = np.array([stats.multivariate_normal.logpdf(seen, mean, spread) for mean in means])
    exact -= exact.mean(axis=0)
    assert np.abs(said - exact / exact.std()).mean() < 0.03
    assert np.abs(softmax(learned.logits(logits[None])) - softmax(said)).max() < 0.01


def test_the_discriminant_of_a_model_that_gives_labels_is_its_confusion_matrix():
    given_truth = np.array([[0.9, 0.05, 0.05], [0.6, 0.3, 0.1], [0.5, 0.05, 0.45]])
    rng, truth = np.random.default_rng(0), np.arange(9000) % 3
    label = rng.multinomial(1, given_truth[truth]).argmax(axis=1)
    logits = 2 * one_hot(label)[None] - np.float32(2 / 3)
    fit, said = discriminant_fit(logits), np.empty_like(logits[0])
    learned = fit.update(one_hot(truth), said)
    exact = np.log(given_truth[:, label])
    exact -= exact.mean(axis=0)
    assert np.abs(said - exact / exact.std()).mean() < 0.05
    assert np.abs(softmax(learned.logits(logits)) - softmax(said)).max() < 0.01
    logits[0, :, 0] = [1, 0, -1]
    assert not isinstance(discriminant_fit(logits), ConfusionFit)


@pytest.mark.parametrize(("count", "period"), [(4000, 4), (5999, 6), (2001, 2), (900, 3)])
def test_a_thinned_sample_meets_every_phase_of_ids_that_cycle(count, period):
    some = thinned(np.arange(count), 1000)
    assert min(count, 1000) / 2 < len(some) <= 1000
    assert (np.diff(some) > 0).all()
    np.testing.assert_allclose(np.bincount(some % period) / len(some), 1 / period, atol=0.02)


@pytest.mark.parametrize("coupled", [100, 0])
def test_newtons_steps_reach_the_posterior_mode_of_weights_and_intercepts(coupled, monkeypatch):
    monkeypatch.setattr("covote.aggregation.panel.regression.MAX_COUPLED_CLASSES", coupled)
    rng, truth = np.random.default_rng(0), one_hot(np.arange(30) % 3)
    sources, seen = (rng.normal(size=(2, 3, 30)) + truth).astype(np.float32), truth + 0.1
    mean, sd = np.array([0.2, 0.5, 0, 0, 0]), np.array([0.3, 0.4, 1, 1, 1])

    def cost(found):
        prior = special.softmax(np.tensordot(found[:2], sources, 1) + found[2:, None], axis=0)
        return (((found - mean) / sd) ** 2).sum() / 2 - np.log((prior * seen).sum(axis=0)).sum()

    found = Regression(sources, seen, mean, sd).find_mode(mean, 10)
    np.testing.assert_allclose(
        found, optimize.minimize(cost, mean).x, atol=0.01 if coupled else 0.05
    )


def test_gold_tempers_a_crowd_that_errs_together():
    crowd = simulate(1200, votes=1)
    # Three copies of one person look like three who always agree.
    votes = pd.concat(crowd.votes.assign(worker=name) for name in "abc").drop(columns="confidence")
    hidden, gold = crowd.truth[600:], crowd.gold(600)
    panel = Panel().fit(votes, gold=gold)
    right = (panel.labels_[hidden.index] == hidden).mean()
    assert panel.items_.probability[hidden.index].mean() == pytest.approx(right, abs=0.04)
