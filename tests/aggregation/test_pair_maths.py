"""The integrals, gradients and diagnostics, each against an independent calculation."""

from dataclasses import replace
from importlib import import_module

import arviz as az
import numpy as np
import pytest
from scipy import signal, special, stats

from covote.aggregation.evidence import NONE
from covote.aggregation.pair import simd
from covote.aggregation.pair.class_posterior import class_posterior
from covote.aggregation.pair.density import Density
from covote.aggregation.pair.diagnostics import effective_draws, pareto_smooth
from covote.aggregation.pair.latent import LatentAnswers
from covote.aggregation.pair.members import logit
from covote.aggregation.pair.observed import ObservedScores
from covote.aggregation.pair.parameters import Layout
from covote.aggregation.pair.simulate import simulate
from tests.aggregation.pairs import simulated_pair


@pytest.mark.parametrize("per_class", [False, True])
@pytest.mark.parametrize("kinds", ["rated rated", "unrated label", "rated bins"])
def test_integrated_probabilities_match_the_frequencies_of_simulated_answers(kinds, per_class):
    like, truth = simulated_pair(kinds, 1, classes=3, rho=0.6, per_class=per_class)
    many = simulate(like, truth, 200_000, np.random.default_rng(1))
    columns = [many.gold, *(x for member in many.members for x in (member.label, member.level + 1))]
    keys = np.ravel_multi_index(columns, [4] * 5)
    _, first, counts = np.unique(keys, return_index=True, return_counts=True)
    first, counts = first[counts > 200], counts[counts > 200]
    answers = LatentAnswers(
        many, first, many.gold[first], np.full(len(first), 300.0), np.random.default_rng(0)
    )
    answers.adapt(truth)
    expected = np.exp(answers.forward(truth)) * np.bincount(many.gold)[many.gold[first]]
    assert counts.sum() > 180_000
    assert np.abs((counts - expected) / np.sqrt(expected)).max() < 4.5


@pytest.mark.parametrize("classes", [2, 7, 16, 17, 70])
def test_two_peoples_answers_have_probabilities_that_sum_to_one(classes):
    like, truth = simulated_pair("unrated unrated", 1, classes=classes)
    # Both right, either right, the same error, and two errors, with how many ways each has.
    wrong = classes - 1
    ways = np.array([1, wrong, wrong, wrong, wrong * (wrong - 1)])
    data = like.only(np.zeros(5, int))
    data.members[0].label[:], data.members[1].label[:] = (
        [0, 0, 1, 1, 1],
        [0, 1, 0, 1, min(2, wrong)],
    )
    blocks, rng = np.full(5, 200.0), np.random.default_rng(0)
    answers = LatentAnswers(data, np.arange(5), np.zeros(5, int), blocks, rng)
    answers.adapt(truth)
    assert ways @ np.exp(answers.forward(truth)) == pytest.approx(1, abs=0.03)


def test_beliefs_of_a_person_with_a_model_are_calibrated():
    data, truth = simulated_pair("rated scores", 6000, rho=0.6, per_class=True)
    hidden = replace(data, gold=np.full(6000, NONE))
    class_probs = class_posterior(hidden, [truth], np.random.default_rng(0), blocks=2).ravel()
    happened, bins = (
        np.eye(4)[data.gold].ravel(),
        np.digitize(class_probs, [0.02, 0.2, 0.5, 0.8, 0.98]),
    )
    surplus = np.bincount(bins, happened - class_probs)
    assert np.abs(surplus / np.sqrt(np.bincount(bins, class_probs * (1 - class_probs)))).max() < 3


def test_two_models_scores_have_the_bivariate_normal_likelihood():
    data, truth = simulated_pair("scores scores", 30, per_class=True, hidden=10)
    covariance = np.outer(truth.sigma, truth.sigma) * [[1, 0.4], [0.4, 1]]
    scores, normal = np.stack(list(data.observed.values()), -1), stats.multivariate_normal
    means = [np.where(np.arange(4) == z, truth.a, truth.b).T for z in range(4)]
    exact = np.array([normal.logpdf(scores - mean, cov=covariance).sum(1) for mean in means]).T
    expected = exact[range(10, 30), data.gold[10:]].sum() + exact[:10, 2].sum()
    shared, by_class = ObservedScores(data).forward(truth)
    assert shared + by_class[:, 2].sum() - 120 * np.log(2 * np.pi) == pytest.approx(expected)


@pytest.mark.parametrize("per_class", [False, True])
@pytest.mark.parametrize("kinds", ["rated scores", "rated rated", "scores scores", "unrated bins"])
def test_the_gradient_is_that_of_the_density(kinds, per_class):
    data, truth = simulated_pair(kinds, 60, per_class=per_class, hidden=15)
    rng, x = np.random.default_rng(0), Layout(data).pack(truth)
    density = Density(data, x, class_posterior(data, [truth], rng), 1, rng)
    x = x + rng.normal(0, 0.1, len(x))
    steps = 3e-3 * np.eye(len(x))
    differences = [(density.value(x + step) - density.value(x - step)) / 6e-3 for step in steps]
    np.testing.assert_allclose(density.gradient(x), differences, rtol=0.01, atol=0.05)


def test_draws_from_the_prior_alone_follow_the_papers_priors():
    data, _ = simulated_pair("rated scores", 20)
    layout, rng = Layout(data), np.random.default_rng(0)
    laws = {
        "a_h": stats.norm(0, 10),
        "sigma_m": stats.uniform(0, 15),
        "rho": stats.uniform(-1, 2),
        "delta": stats.uniform(0, 100),
        "c": stats.beta(1, 2),  # The lower of two uniform values.
    }
    for block in (block for block in layout.blocks if block.name in laws):
        reach = 40 if block.name == "a_h" else 8
        drawn = [
            block.prior.forward(x) for x in rng.uniform(-reach, reach, (6000, block.prior.size))
        ]
        first, weights = np.array([(values[0], np.exp(density)) for values, density in drawn]).T
        below = [np.average(first < laws[block.name].ppf(q), weights=weights) for q in (0.2, 0.7)]
        np.testing.assert_allclose(below, [0.2, 0.7], atol=0.06)


def test_vectorised_exp_and_log_are_accurate():
    for x in np.linspace(-60, 60, 301, dtype=np.float32):
        assert simd.exp(x) == pytest.approx(np.exp(float(x)), rel=1e-5, abs=0)
        assert simd.log(np.exp(x)) == pytest.approx(x, abs=1e-5)


def test_logits_stay_finite_and_ordered_at_zero_and_one():
    values = logit(np.array([[1, 0, 0], [1, 1e-20, 1e-20], [0.5, 0.25, 0.25]]))
    assert np.isfinite(values).all()
    assert values[0, 0] > values[1, 0] == pytest.approx(np.log(0.5e20))
    np.testing.assert_allclose(values[2], np.log([1, 1 / 3, 1 / 3]))


def arviz_psis(log_ratios):
    if az.__version__.startswith("0."):  # the last that runs on Python 3.11
        return az.psislw(log_ratios)
    return import_module("arviz_stats.base").array_stats.psislw(-log_ratios)


def test_diagnostics_agree_with_arviz():
    rng = np.random.default_rng(0)
    log_ratios = rng.normal(0, 1.5, 1000)
    weights, k = pareto_smooth(log_ratios)
    log_weights, their_k = arviz_psis(log_ratios.copy())
    assert k == pytest.approx(float(their_k), abs=0.01)
    np.testing.assert_allclose(weights, np.exp(log_weights), rtol=0.02)
    chain = signal.lfilter([1], [1, -0.8], rng.normal(size=4000))
    assert effective_draws(chain[:, None])[0] == pytest.approx(az.ess(chain[None]), rel=0.1)


def test_an_unrated_answer_is_as_likely_as_all_its_ratings_together():
    one, truth = simulated_pair("rated scores", 1)
    four = one.only(np.zeros(4, int))
    four.members[0].level[:] = [0, 1, 2, NONE]
    answers = LatentAnswers(
        four, np.arange(4), four.gold, np.full(4, 300.0), np.random.default_rng(0)
    )
    answers.adapt(truth)
    *rated, unrated = np.exp(answers.forward(truth))
    assert sum(rated) == pytest.approx(unrated, rel=0.02)


def test_the_density_sums_unknown_classes_by_their_prior_whichever_are_sampled():
    data, truth = simulated_pair("unrated scores", 400, hidden=400)
    data = replace(data, class_prior=np.array([0.7, 0.1, 0.1, 0.1]))
    item, label = np.indices((400, 4)).reshape(2, -1)
    answers = LatentAnswers(data, item, label, np.full(1600, 4.0), np.random.default_rng(0))
    answers.adapt(truth)
    shared, by_class = ObservedScores(data).forward(truth)
    joint = by_class + answers.forward(truth).reshape(400, 4) + np.log(data.class_prior)
    x = Layout(data).pack(truth)
    exact = Layout(data).unpack(x)[1] + shared + special.logsumexp(joint, axis=1).sum()
    # A belief that puts the likeliest class first makes the sum sample the others.
    rough = np.where(joint == joint.max(axis=1, keepdims=True), 1, 1 / 320)
    density = Density(data, x, rough, 4, np.random.default_rng(0))
    assert density.value(x) == pytest.approx(exact, abs=12)


def test_a_member_alone_is_judged_by_its_own_parameters_and_the_class_prior():
    data, truth = simulated_pair("unrated scores", 20, hidden=20)
    prior, scores = np.array([0.7, 0.1, 0.1, 0.1]), data.observed[1]
    alone = replace(data, members=data.members[1:], class_prior=prior)
    means = np.where(np.eye(4), truth.a[1], truth.b[1])
    joint = stats.norm.logpdf(scores[:, None], means, truth.sigma[1]).sum(axis=2) + np.log(prior)
    class_probs = class_posterior(alone, [truth.alone(1)], np.random.default_rng(0))
    np.testing.assert_allclose(class_probs, special.softmax(joint, axis=1), atol=1e-9)
