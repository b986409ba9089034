"""Class shares by prediction-powered inference, and prediction sets by conformal inference."""

import numpy as np
from numpy.typing import NDArray

from covote.aggregation.evidence import Floats, Ints
from covote.aggregation.panel.gold_check import design_effect
from covote.aggregation.panel.softmax import thinned
from covote.aggregation.panel.validation import HeldOut
from covote.aggregation.proportions import Z

# A class has few errors in the gold, so their variance is shrunk towards the posterior's own,
# which counts as if it had shown so many.
PRIOR_ERRORS = 3.0
MAX_CALIBRATING_ITEMS = 20_000


def class_shares(
    posterior: Floats, held_out: HeldOut | None, image: Ints
) -> tuple[Floats, Floats, Floats]:
    """Return each class's share of these items, and the ends of its 95% interval.

    The mean posterior (class, item) is corrected by its mean error on held-out gold. Without
    that, the interval holds only the posterior's own variance, and is too narrow.
    """
    classes, items = posterior.shape
    total = posterior.sum(axis=1, dtype=float)
    own_variance = np.maximum(total - np.einsum("ki,ki->k", posterior, posterior, dtype=float), 0)
    share, variance = total / items, own_variance / items**2
    if held_out:
        known, unknown = len(held_out.item), items - len(held_out.item)
        errors = np.eye(classes)[:, held_out.truth] - held_out.posterior
        share = share + errors.mean(axis=1) * unknown / items
        expected = (own_variance + 1) / (unknown + 1)
        prior_items = PRIOR_ERRORS / expected
        each = (known * errors.var(axis=1) + PRIOR_ERRORS) / (known + prior_items)
        each = np.maximum(each, (errors.var(axis=1) + expected) / 2)
        repeats = design_effect(held_out.right, image[held_out.item])
        variance = repeats * each / known * unknown / items
    half = Z * np.sqrt(variance)
    low, high = np.clip(share - half, 0, 1), np.clip(np.maximum(share, 0) + half, 0, 1)
    share = np.maximum(share, 0)
    return np.clip(share / share.sum(), low, high), low, high


def prediction_sets(
    probabilities: Floats, held_out: HeldOut | None, coverage: float
) -> NDArray[np.bool_]:
    """Return the classes (item, class) that are at least as probable as a threshold, or the top.

    The threshold is the conformal quantile of the held-out gold labels' probabilities. Without
    gold, it is the one at which the probabilities themselves promise the coverage.
    """
    top = probabilities.max(axis=1, keepdims=True)
    if held_out:
        # The top class is always in the set, so an item that it gets right needs no threshold.
        ranked = np.sort(np.where(held_out.right > 0, 1, held_out.truth_probability))
        misses = int((len(ranked) + 1) * (1 - coverage) + 1e-9)
        threshold = ranked[min(misses, len(ranked)) - 1] if misses else 0.0
    else:
        some = probabilities[thinned(np.flatnonzero(top[:, 0] < 1), MAX_CALIBRATING_ITEMS)]
        ranked = np.append(np.sort(np.sort(some, axis=1)[:, :-1], axis=None), 1)
        allowed = np.searchsorted(ranked.cumsum(), (1 - coverage) * len(some))
        threshold = ranked[min(int(allowed), len(ranked) - 1)]
    return np.asarray((probabilities >= np.minimum(threshold, top)) & (probabilities > 0))
