import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import ndtr

from covote.aggregation import (
    classifier_accuracy,
    complementarity_zone,
    is_complementary,
    pair_accuracy,
)

PAPER = {"rho_hm": 0.33, "rho_hh": 0.62, "rho_mm": 0.71}
lifts, correlations = st.floats(0.05, 5), st.floats(-0.9, 0.95)


@given(lifts, lifts, correlations)
def test_two_classes_give_the_supplements_closed_forms(d_h, d_m, rho):
    assert classifier_accuracy(d_h, 2) == pytest.approx(ndtr(d_h / np.sqrt(2)))
    assert pair_accuracy(d_h, d_h, rho, 2) == pytest.approx(ndtr(d_h / np.sqrt(1 + rho)))
    squared = (d_h**2 + d_m**2 - 2 * d_h * d_m * rho) / (1 - rho)
    assert pair_accuracy(d_h, d_m, rho, 2) == pytest.approx(ndtr(np.sqrt(squared / 2 / (1 + rho))))


@given(lifts, lifts, correlations, correlations, correlations)
def test_complementarity_is_the_supplements_inequality(d_h, d_m, hm, hh, mm):
    ratio = d_h / d_m
    margin = (
        (ratio + 1 / ratio) / 2 - hm - (1 - hm**2) * max(ratio / (1 + hh), 1 / ratio / (1 + mm))
    )
    if abs(margin) > 1e-9:
        assert is_complementary(d_h, d_m, rho_hm=hm, rho_hh=hh, rho_mm=mm) == (margin > 0)


@pytest.mark.parametrize("classes", [3, 16])
def test_accuracies_match_an_ideal_observer_of_simulated_scores(classes):
    d, covariance = np.array([1.5, 2.2]), np.array([[1, 0.4], [0.4, 1]])
    scores = np.random.default_rng(0).multivariate_normal([0, 0], covariance, (40_000, classes))
    scores[:, 0] += d
    alone = (scores.argmax(axis=1) == 0).mean(axis=0)
    together = ((scores @ np.linalg.solve(covariance, d)).argmax(axis=1) == 0).mean()
    np.testing.assert_allclose(classifier_accuracy(d, classes), alone, atol=0.007)
    assert pair_accuracy(*d, 0.4, classes) == pytest.approx(together, abs=0.007)


@pytest.mark.parametrize("classes", [2, 16, 1000])
def test_no_discrimination_is_guessing(classes):
    assert classifier_accuracy(0, classes) == pytest.approx(1 / classes)


@given(st.floats(-0.2, 0.5), st.floats(0.55, 0.95), st.floats(0.55, 0.95))
def test_the_zones_edges_are_where_complementarity_ends(hm, hh, mm):
    rho = {"rho_hm": hm, "rho_hh": hh, "rho_mm": mm}
    zone = complementarity_zone(16, d_h=[0.5, 2], **rho)
    for edge, inward in ((zone.d_m_low, 1.001), (zone.d_m_high, 0.999)):
        assert is_complementary(zone.d_h, edge * inward, **rho).all()
        assert not is_complementary(zone.d_h, edge / inward, **rho).any()


def test_the_papers_zone_surrounds_equal_accuracy():
    zone = complementarity_zone(16, **PAPER)
    assert (len(zone), zone.d_h.min(), zone.d_h.max()) == (40, 0.1, 5)
    assert (zone.accuracy_m_low < zone.accuracy_h).all()
    assert (zone.accuracy_h < zone.accuracy_m_high).all()


def test_there_is_no_zone_when_the_hybrid_correlates_most():
    zone = complementarity_zone(16, rho_hm=0.7, rho_hh=0.5, rho_mm=0.5)
    assert zone[["d_m_low", "d_m_high", "accuracy_m_low"]].isna().all(axis=None)


def test_impossible_arguments_are_refused():
    with pytest.raises(ValueError, match="at least 2 classes"):
        classifier_accuracy(1, 1)
    with pytest.raises(ValueError, match="between -1 and 1"):
        pair_accuracy(1, 1, 1, 4)
