"""Means and their differences, with 95% intervals that treat people and pictures as samples.

The variance is that between people plus that between pictures, less the trials' own, which both
contain. The quantile is Student's, with Satterthwaite's degrees of freedom.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import exp, isnan, nan, sqrt
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from covote.aggregation.evidence import Floats, Ints


class Estimate(NamedTuple):
    """The interval is NaN where it would rest on one person or one picture."""

    estimate: float
    low: float
    high: float

    def exponentiated(self) -> "Estimate":
        return Estimate(*(exp(min(value, 700)) for value in self))


@dataclass(frozen=True)
class Sample:
    values: Floats
    person: Ints
    image: Ints

    @classmethod
    def of(cls, trials: pd.DataFrame, column: str) -> Self:
        """Trials without a value are passed over."""
        values = trials[column].to_numpy(float)
        known = ~np.isnan(values)
        return cls(values[known], *(trials[name].to_numpy()[known] for name in ("worker", "image")))

    def __len__(self) -> int:
        return len(self.values)

    @property
    def mean(self) -> float:
        return float(self.values.mean())

    @property
    def sizes(self) -> dict[str, int]:
        people, images = len(pd.unique(self.person)), len(pd.unique(self.image))
        return {"trials": len(self), "people": people, "pictures": images}


Terms = Sequence[tuple[float, Sample]]  # A weighted sum of means.


def mean(sample: Sample) -> Estimate:
    return _around(sample.mean, *_spread([(1, sample)]))


def share(sample: Sample) -> Estimate:
    """Wilson's interval, for as many independent trials as would give the same variance."""
    (variance, freedom), rate = _spread([(1, sample)]), sample.mean
    if isnan(variance):
        return Estimate(rate, nan, nan)
    if 0 < rate < 1:
        count = rate * (1 - rate) / max(variance, rate * (1 - rate) / len(sample))
    else:  # Equal answers show no variance, and say nothing of how far trials repeat each other.
        count, freedom = max(sample.sizes["people"], sample.sizes["pictures"]), np.inf
    square = _quantile(freedom) ** 2
    centre = (rate * count + square / 2) / (count + square)
    half = sqrt(square * (rate * (1 - rate) * count + square / 4)) / (count + square)
    return Estimate(rate, min(max(centre - half, 0), rate), max(min(centre + half, 1), rate))


def difference(first: Sample, second: Sample) -> Estimate:
    """The samples may share people, pictures or trials."""
    return _around(first.mean - second.mean, *_spread([(1, first), (-1, second)]))


def share_difference(first: Sample, second: Sample) -> Estimate:
    variance, freedom = _spread([(1, first), (-1, second)])
    # One trial's worth, so that a few equal answers never look certain.
    variance += 1 / min(len(first), len(second)) ** 2
    lead, low, high = _around(first.mean - second.mean, variance, freedom)
    return Estimate(lead, max(low, -1), min(high, 1))


def share_ratio(first: Sample, second: Sample) -> Estimate:
    """The interval is symmetric in logarithms. The second share must not be 0."""
    if not first.mean:
        return Estimate(0, 0 * share(first).low, share(first).high / second.mean)
    spread = _spread([(1 / first.mean, first), (-1 / second.mean, second)])
    return _around(float(np.log(first.mean / second.mean)), *spread).exponentiated()


def from_variances(value: float, parts: Sequence[tuple[float, float]]) -> Estimate:
    """`parts` holds independent variances, each with its degrees of freedom."""
    variance = sum(part for part, _ in parts)
    return _around(value, variance, _satterthwaite(variance, parts))


def _around(value: float, variance: float, freedom: float) -> Estimate:
    half = _quantile(freedom) * sqrt(variance)
    return Estimate(value, value - half, value + half)


def _quantile(freedom: float) -> float:
    return float(stdtrit(min(freedom, 1e6), 0.975))


def _satterthwaite(variance: float, parts: Sequence[tuple[float, float]]) -> float:
    doubt = sum(part**2 / freedom for part, freedom in parts)
    return max(variance**2 / doubt, 1) if doubt else np.inf


def _spread(terms: Terms) -> tuple[float, float]:
    """Return the variance of the sum, and its degrees of freedom."""
    people, images = [one.person for _, one in terms], [one.image for _, one in terms]
    if any((codes == codes[0]).all() for codes in (*people, *images)):
        return nan, nan
    width = max(codes.max() for codes in images) + 1
    cells = [person * width + image for person, image in zip(people, images, strict=True)]
    own = _Clusters(terms, cells).variance
    few, many = sorted((_Clusters(terms, people), _Clusters(terms, images)), key=len)
    # Neither people nor pictures can make a mean more certain than it is without them.
    variance = max(few.variance + many.variance - own, few.variance, many.variance)
    return variance, _satterthwaite(variance, [*few.parts(own), *many.parts(own)])


class _Clusters:
    """What each person, or each picture, adds to the error of a sum of means."""

    def __init__(self, terms: Terms, keys: Sequence[Ints]) -> None:
        codes, names = pd.factorize(np.concatenate(keys))
        self._errors, self._sizes = np.zeros((2, len(names)))
        self._stratum = np.zeros(len(names), np.intp)  # A bit for each term that it is in.
        ends = np.cumsum([len(key) for key in keys])[:-1]
        for (weight, sample), own in zip(terms, np.split(codes, ends), strict=True):
            sizes = np.bincount(own, minlength=len(names))
            sums = np.bincount(own, sample.values - sample.mean, len(names))
            # A cluster draws the mean towards itself, and so its own residual is too small.
            self._errors += weight * sums / len(sample) / np.sqrt(1 - sizes / len(sample))
            self._sizes = np.maximum(self._sizes, sizes)
            self._stratum = 2 * self._stratum + (sizes > 0)
        self.variance = float(self._errors @ self._errors)

    def __len__(self) -> int:
        return len(self._errors)

    def parts(self, own: float) -> list[tuple[float, float]]:
        """Return each stratum's variance and degrees of freedom, given the trials' own variance.

        Where a few clusters hold most trials, there are in effect only a few clusters.
        """
        fellows = self._sizes @ self._sizes / self._sizes.sum() - 1
        alike = np.clip((self.variance / own - 1) / fellows, 0, 1) if own and fellows else 0
        expected = self._sizes * (1 + alike * (self._sizes - 1))
        parts = []
        for stratum in np.unique(self._stratum):
            errors, weights = (of[self._stratum == stratum] for of in (self._errors, expected))
            effective = weights.sum() ** 2 / (weights @ weights)
            parts.append((float(errors @ errors), max(float(effective) - 1, 1)))
        return parts
