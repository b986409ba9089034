"""Both samplers, on data simulated from known parameters."""

import signal
from contextlib import suppress
from types import SimpleNamespace

import numpy as np
import pytest

from covote.aggregation import Pair
from covote.aggregation.complementarity.fits import run_fit
from covote.aggregation.pair import fast
from covote.aggregation.pair.density import Density
from covote.aggregation.pair.fast import sample_fast
from covote.aggregation.pair.latent import LatentAnswers
from covote.aggregation.pair.mode import find_peak
from covote.aggregation.pair.normal import nearest_normal
from covote.aggregation.pair.nuts import build_model, convergence, sample_nuts
from covote.aggregation.pair.observed import ObservedScores
from covote.aggregation.pair.parameters import Layout
from covote.aggregation.pair.posterior import PairPosterior
from tests.aggregation.pairs import simulated_pair, study

CLASSES = list("abcd")


def misses(posterior, truth):
    """How many posterior standard deviations each mean lies from the truth."""
    found = posterior.summary(CLASSES)
    known = PairPosterior(posterior.data, truth.flat[None, None], {}, []).summary(CLASSES)
    return ((found["mean"] - known["mean"]) / found.sd).abs()


@pytest.mark.parametrize(
    ("kinds", "per_class"),
    [
        ("rated scores", False),
        ("unrated scores", False),
        ("rated rated", False),
        ("scores scores", False),
        ("unrated label", False),
        ("rated bins", False),
        ("unrated scores", True),
        ("scores scores", True),
    ],
)
def test_known_parameters_are_recovered(kinds, per_class):
    # Two members with ratings of their own are the hardest to integrate, so that fit is smaller.
    hard = kinds == "rated bins"
    data, truth = simulated_pair(kinds, 250 if hard else 700, per_class=per_class, hidden=100)
    posterior = sample_fast(data, np.random.default_rng(0), quick=hard)
    assert misses(posterior, truth).max() < 3.3
    assert posterior.variables()["rho"].std() < 0.1
    assert not posterior.warnings


def test_the_normal_approximation_agrees_with_the_markov_chain():
    data, _ = simulated_pair("unrated scores", 320, classes=8, per_class=True)
    chain, normal = (sample_fast(data, np.random.default_rng(0), quick) for quick in (False, True))
    assert chain.diagnostics["method"] == "Hamiltonian Monte Carlo"
    assert normal.diagnostics["method"] == "normal approximation"
    chain, normal = (posterior.summary(list("abcdefgh")) for posterior in (chain, normal))
    assert ((chain["mean"] - normal["mean"]) / chain.sd).abs().max() < 0.4
    assert (chain.sd / normal.sd).between(0.7, 1.4).all()


@pytest.mark.parametrize("members", [("human", "net"), ("net", "other")])
def test_the_two_scores_of_two_classes_count_once(members):
    # As probabilities, two scores keep only their difference.
    votes, scores, gold = study(3000, classes=("no", "yes"), d=(1, 1), rho=(0.4, 0.4, 0.4))
    pair = Pair(members, confidence=False).fit(votes, scores, gold[:1500])
    found = pair.parameters_["mean"]
    assert found.filter(like="d_").to_numpy() == pytest.approx(1, abs=0.12)
    assert found["rho"] == pytest.approx(0.4, abs=0.08)
    labelled = pair.items_.loc[gold.item[1500:]]
    right = labelled.label.to_numpy() == gold.label[1500:]
    assert labelled.probability.mean() == pytest.approx(right.mean(), abs=0.025)
    assert not pair.warnings_


@pytest.mark.parametrize("classes", [2, 3])
def test_both_samplers_give_scores_the_same_density(classes):
    data, truth = simulated_pair("scores scores", 20, classes=classes)
    terms = build_model(data)["answers"].eval(Layout(data).named(truth.flat), mode="FAST_COMPILE")
    constant = 20 * (classes * np.log(2 * np.pi) + np.log(classes))
    assert terms.sum() + constant == pytest.approx(ObservedScores(data).forward(truth)[0])


def test_the_normal_approximation_does_not_overshoot_a_steep_posterior():
    visited = []

    def gradient(x):
        visited.append(x)
        return -30 * x

    start, rng = np.full(40, 0.3), np.random.default_rng(0)
    normal = nearest_normal(SimpleNamespace(gradient=gradient), start, np.eye(40), rng)
    assert normal.mean == pytest.approx(0, abs=1e-9)
    assert len(visited) < 2 * len(start)


def test_a_few_probes_find_a_steep_direction_between_the_coordinates():
    steep, visited = np.ones(60) / np.sqrt(60), []

    def gradient(x):
        visited.append(x)
        return -x - 20 * steep * (steep @ x)

    start, rng = np.full(60, 0.2), np.random.default_rng(0)
    normal = nearest_normal(SimpleNamespace(gradient=gradient), start, np.eye(60), rng)
    assert normal.mean == pytest.approx(0, abs=0.3)
    assert len(visited) < 2 * len(start)


def test_no_whole_chain_is_run_on_an_integration_that_is_too_rough(monkeypatch):
    finished = []

    def finish(chain, wanted):
        finished.append(wanted)
        return next(chain), {"effective_draws": wanted}

    monkeypatch.setattr(fast, "MAX_FOR_IMPORTANCE", 0)
    monkeypatch.setattr(fast, "_finish_chain", finish)
    monkeypatch.setattr(fast, "_integration_error", lambda data, peak, effort, *_: 1 / effort)
    posterior = sample_fast(simulated_pair("unrated scores", 40)[0], np.random.default_rng(0))
    assert posterior.diagnostics["integration_error"] == 1 / 4
    assert len(finished) == 1


def test_an_approximate_fit_gives_no_interval_for_a_persons_classes():
    data, _ = simulated_pair("unrated scores", 320, classes=8, per_class=True)
    parameters = run_fit("0", data)[1].parameters
    assert np.isnan(parameters["d_h[0]"]).tolist() == [False, True, True, True]
    assert np.isfinite([parameters["d_m[0]"], parameters["rho"]]).all()


def test_a_small_rated_study_needs_no_markov_chain():
    votes, scores, gold = study()
    pair = Pair(["human", "net"], seed=2).fit(votes, scores, gold[:150])
    assert pair.diagnostics_["method"] == "importance sampling"
    assert pair.parameters_.low["delta"] < 8 < pair.parameters_.high["delta"]


def test_a_fit_goes_on_until_its_integration_can_be_trusted(monkeypatch):
    monkeypatch.setattr("covote.aggregation.pair.fast.MAX_ERROR", 0.2)
    data, _ = simulated_pair("rated rated", 40, classes=8, hidden=10)
    posterior = sample_fast(data, np.random.default_rng(0), quick=True)
    assert posterior.diagnostics["integration_error"] <= 0.2
    assert not posterior.warnings


def test_two_peoples_density_is_right_all_along_delta():
    # The cutpoints move with δ here, and without the finer estimate the errors are 3 to 5.
    data, _ = simulated_pair("rated rated", 300, hidden=50)
    rng, errors = np.random.default_rng(0), []
    for _ in range(4):
        peak = find_peak(data, rng)
        [ridge], exact = peak.ridges, Density(data, peak.mode, peak.class_probs, 400, rng)
        points = ridge.points[ridge.heights > ridge.heights.max() - 5][::2]
        errors.append(np.ptp([peak.density.value(x) - exact.value(x) for x in points]))
    assert np.mean(errors) < 1.6


def test_each_members_accuracy_is_counted_on_the_gold():
    votes, scores, gold = study(people=1)
    members = Pair(["human", "net"], confidence=False).fit(votes, scores, gold[:100]).members_
    assert members.answers.tolist() == [100, 100]
    assert members.accuracy["human"] == (votes.label[:100] == gold.label[:100]).mean()


def test_fast_agrees_with_nuts(monkeypatch):
    monkeypatch.setattr("covote.aggregation.pair.nuts.CHAINS", 2)
    # Unrated, as NUTS takes minutes to cross the tail of δ. The next test covers ratings.
    data, _ = simulated_pair("unrated scores", 60, classes=3, hidden=6)
    fast = sample_fast(data, np.random.default_rng(0))
    nuts = sample_nuts(data, 150, np.random.default_rng(0))
    assert nuts.diverging.shape == (2, 150)
    assert any("effective sample size" in warning for warning in nuts.warnings)
    fast, nuts = (posterior.summary(list("abc")) for posterior in (fast, nuts))
    assert ((fast["mean"] - nuts["mean"]) / nuts.sd).abs().max() < 0.5
    assert (fast.sd / nuts.sd).between(0.65, 1.5).all()


@pytest.mark.parametrize(("kinds", "per_class"), [("rated rated", False), ("rated bins", True)])
def test_both_samplers_give_answers_the_same_probability(kinds, per_class):
    few, truth = simulated_pair(kinds, 5, classes=3, per_class=per_class)
    copies, rng = 4000, np.random.default_rng(0)
    model = build_model(few.only(np.arange(5).repeat(copies)))
    given = Layout(few).named(truth.flat)
    given |= {f"deviates_{row}": rng.normal(size=(5 * copies, 3)) for row in (0, 1)}
    terms = model["answers"].eval(given, mode="FAST_COMPILE")
    sampled = np.exp(terms).reshape(5, copies) / few.class_prior[few.gold, None]
    answers = LatentAnswers(few, np.arange(5), few.gold, np.full(5, 300.0), rng)
    answers.adapt(truth)
    error = sampled.mean(axis=1) - np.exp(answers.forward(truth))
    assert np.abs(error / sampled.std(axis=1)).max() < 4 / np.sqrt(copies)


def test_ctrl_c_ends_a_fit_although_pymc_swallows_it(monkeypatch):
    def sample(*_, **__):
        with suppress(KeyboardInterrupt):
            signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr("pymc.sample", sample)
    with pytest.raises(KeyboardInterrupt):
        sample_nuts(simulated_pair("scores scores", 20)[0], 10, np.random.default_rng(0))


def test_only_faulty_chains_are_warned_of():
    draws, smooth = np.random.default_rng(0).normal(size=(4, 500, 1)), np.zeros((4, 500), bool)
    assert convergence({"rho": draws}, smooth)[1] == []
    apart = draws + np.arange(4)[:, None, None]
    diverged, disagree, scarce = convergence({"rho": draws, "a_h": apart}, draws[..., 0] > 3)[1]
    assert "diverged" in diverged
    assert "R-hat" in disagree
    assert "for a_h" in scarce
