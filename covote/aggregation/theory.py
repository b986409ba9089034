"""When a person and a model beat two people and two models: the theory of Steyvers et al. 2022.

A classifier's discrimination is d = (a − b) / σ. Everything here describes an observer who sees
all the scores, knows the parameters and takes the likeliest of equally common classes.
"""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.optimize import brentq
from scipy.special import log_ndtr

from covote.core.errors import InputError

Array = NDArray[np.float64]
_NODES = np.linspace(-9, 9, 181)
_WEIGHTS = np.exp(-(_NODES**2) / 2) / np.exp(-(_NODES**2) / 2).sum()


def classifier_accuracy(d: ArrayLike, classes: int) -> Array:
    """Return the accuracy of one classifier: ∫ Φ(x)^(classes − 1) φ(x − d) dx."""
    if classes < 2:
        raise InputError(f"Accuracy needs at least 2 classes, not {classes}.")
    beaten = log_ndtr(np.asarray(d, float)[..., None] + _NODES)
    accuracy: Array = np.exp((classes - 1) * beaten) @ _WEIGHTS
    return accuracy


def pair_discrimination(d1: ArrayLike, d2: ArrayLike, rho: ArrayLike) -> Array:
    """Return the paper's r: the d of one classifier that is as accurate as the pair."""
    first, second, correlation = (np.asarray(value, float) for value in (d1, d2, rho))
    if not np.all(np.abs(correlation) < 1):
        raise InputError(f"A correlation lies strictly between -1 and 1, unlike {correlation}.")
    return np.asarray(np.hypot(first, (second - correlation * first) / np.sqrt(1 - correlation**2)))


def pair_accuracy(d1: ArrayLike, d2: ArrayLike, rho: ArrayLike, classes: int) -> Array:
    """Return the accuracy of two classifiers whose scores have the correlation `rho`."""
    return classifier_accuracy(pair_discrimination(d1, d2, rho), classes)


def is_complementary(
    d_h: ArrayLike, d_m: ArrayLike, *, rho_hm: float, rho_hh: float, rho_mm: float
) -> NDArray[np.bool_]:
    """Say whether the hybrid beats both like pairs. The number of classes makes no difference."""
    people, models = pair_discrimination(d_h, d_h, rho_hh), pair_discrimination(d_m, d_m, rho_mm)
    return pair_discrimination(d_h, d_m, rho_hm) > np.maximum(people, models)


def complementarity_zone(
    classes: int, *, rho_hm: float, rho_hh: float, rho_mm: float, d_h: ArrayLike | None = None
) -> pd.DataFrame:
    """Return, for each person, the range of models with which the hybrid is the best pair.

    The columns are `d_h`, `d_m_low`, `d_m_high` and the accuracies `accuracy_h`, `accuracy_m_low`
    and `accuracy_m_high`. The bounds are NaN where there is no zone. By default `d_h` takes the
    paper's 40 values from 0.1 to 5.

    As in the paper, this is the band around equal ability. When `rho_hm` is high, a nearly useless
    partner also helps, by showing what noise to subtract; `is_complementary` counts that too.
    """
    people = np.linspace(0.1, 5, 40) if d_h is None else np.atleast_1d(np.asarray(d_h, float))
    # Every r is proportional to the d's, so one pair of roots in d_m / d_h serves all people.
    low, high = _ratios(rho_hm, rho_hh, rho_mm)
    zone = pd.DataFrame({"d_h": people, "d_m_low": low * people, "d_m_high": high * people})
    return zone.assign(
        **{
            f"accuracy_{name[2:]}": classifier_accuracy(zone[name], classes)
            for name in zone.columns
        }
    )


def _ratios(rho_hm: float, rho_hh: float, rho_mm: float) -> tuple[float, float]:
    """Return the bounds of d_m / d_h, or NaN."""

    def weakest_partner(rho_alike: float) -> float:
        """The d, in units of one's own, from which a stranger is a better partner than a twin."""

        def lead(ratio: float) -> float:
            twins = pair_discrimination(1, 1, rho_alike)
            return float(pair_discrimination(1, ratio, rho_hm) - twins)

        # The hybrid is worst at a ratio of rho_hm, and improves from there on.
        worst = max(rho_hm, 0)
        return worst if lead(worst) >= 0 else brentq(lead, worst, 1 - lead(worst) + 2)

    low, inverse_high = weakest_partner(rho_hh), weakest_partner(rho_mm)
    high = 1 / max(inverse_high, 1e-9)
    return (low, high) if low < high else (np.nan, np.nan)
