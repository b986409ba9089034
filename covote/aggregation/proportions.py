"""Intervals and tests for shares of correct answers."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import betaln, ndtri, stdtrit

from covote.aggregation.evidence import Floats, Ints

Z = float(ndtri(0.975))


def with_accuracy(table: pd.DataFrame) -> pd.DataFrame:
    """Add `accuracy` and Wilson's 95% interval to a table of `answers` and `correct`."""
    right, count = table["correct"], table["answers"]
    centre = (right + Z**2 / 2) / (count + Z**2)
    half = Z * np.sqrt(right * (count - right) / count + Z**2 / 4) / (count + Z**2)
    low, high = (centre - half).clip(lower=0), (centre + half).clip(upper=1)
    return table.assign(accuracy=right / count, low=low, high=high)


def log_bayes_factor(k1: ArrayLike, n1: ArrayLike, k2: ArrayLike, n2: ArrayLike) -> Floats:
    """The log odds that two binomials have different rates and not one, under uniform priors."""

    def evidence(k: ArrayLike, n: ArrayLike) -> Floats:
        return np.asarray(betaln(np.add(k, 1), np.subtract(n, k) + 1))

    return evidence(k1, n1) + evidence(k2, n2) - evidence(np.add(k1, k2), np.add(n1, n2))


def mean_lead(lead: Floats, image: Ints) -> tuple[float, float, float]:
    """Return the mean of differences by item, and its 95% interval. Images are the sample."""
    mean = float(lead.mean())
    by_image = np.bincount(np.unique(image, return_inverse=True)[1], lead - mean)
    freedom = max(len(by_image) - 1, 1)
    # Half an item that each side alone got right, so that a few differences never look certain.
    error = np.sqrt(by_image @ by_image * len(by_image) / freedom + 1) / len(lead)
    half = float(stdtrit(freedom, 0.975) * error)
    return mean, max(mean - half, -1), min(mean + half, 1)
