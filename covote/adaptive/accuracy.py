"""The posterior of the labels' accuracy: the model's own word, corrected by the audit."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, log_expit, ndtr, softmax

from covote.adaptive.audit import HeldOutPredictions
from covote.aggregation.evidence import NONE, Evidence, Floats, Ints
from covote.monitoring.outlook import MIN_AUDITED

CREDIBILITY = 0.95
# The model's log-odds are too high by an amount with a Student's t prior.
EXCESS = np.linspace(-3, 9, 401)
USUAL_EXCESS, EXCESS_SCALE, FREEDOM = 0.2, 0.25, 4
_LOG_PRIOR = -(FREEDOM + 1) / 2 * np.log1p(((EXCESS - USUAL_EXCESS) / EXCESS_SCALE) ** 2 / FREEDOM)
SUREST = 0.999
_ACCURACIES = np.linspace(0, 1, 1001)


@dataclass(frozen=True)
class Accuracy:
    mean: float
    low: float  # The accuracy is at least this, with the credibility above.
    high: float
    audited: int

    def meets(self, target: float | None) -> bool:
        return target is not None and self.audited >= MIN_AUDITED and self.low >= target


def estimate_accuracy(evidence: Evidence, fold: Ints, predicted: HeldOutPredictions) -> Accuracy:
    """Of the items without gold; if all have gold, of the audited ones."""
    audited = fold != NONE
    unknown = evidence.gold == NONE
    if not (wanted := unknown if unknown.any() else audited).any():
        return Accuracy(1.0, 1.0, 1.0, 0)
    stated = predicted.probability.clip(1 - SUREST, SUREST)
    odds = np.log(stated / (1 - stated)).round(1)  # so that few distinct values remain
    right = (predicted.label == evidence.gold)[audited]
    log_likelihood = _total(log_expit, odds[audited][right]) + _total(
        lambda shifted: log_expit(-shifted), odds[audited][~right]
    )
    expected = expit(odds[audited] - softmax(_LOG_PRIOR + log_likelihood) @ EXCESS)
    repeats = _design_effect(right - expected, evidence.image[audited], evidence.image[wanted])
    weights = softmax(_LOG_PRIOR + log_likelihood / repeats)

    judged = odds[wanted]
    means = _total(expit, judged) / len(judged)
    variances = _total(lambda shifted: expit(shifted) * expit(-shifted), judged) * repeats
    spreads = np.sqrt(variances) / len(judged)
    below = ndtr((_ACCURACIES[:, None] - means) / spreads) @ weights
    low, high = np.interp([1 - CREDIBILITY, CREDIBILITY], below, _ACCURACIES)
    return Accuracy(float(means @ weights), float(low), float(high), int(audited.sum()))


def _total(term: Callable[[Floats], Floats], odds: Floats) -> Floats:
    """Sum a term over items, for each excess."""
    values, counts = np.unique(odds, return_counts=True)
    return np.asarray(term(values - EXCESS[:, None]) @ counts)


def _design_effect(residual: Floats, audited: Ints, judged: Ints) -> float:
    """How many audited items are worth one independent check. Both lists hold items' images.

    An image's items fail together. That costs nothing if they are spread over both lists.
    """
    images = max(audited.max(initial=0), judged.max()) + 1
    checked, rest = (np.bincount(image, minlength=images) for image in (audited, judged))
    if not (pairs := int(checked @ (checked - 1))):
        return 1.0
    by_image, alone = np.bincount(audited, residual), float(residual @ residual) + 1e-9
    correlation = (by_image @ by_image - alone) / pairs / (alone / len(audited))
    imbalance = checked / len(audited) - rest / len(judged)
    clustering = imbalance @ imbalance / (1 / len(audited) + 1 / len(judged)) - 1
    return float(1 + np.clip(correlation, 0, 1) * max(float(clustering), 0))
