"""The paper's priors, each as a map from unbounded numbers to a parameter's values.

Log densities include the Jacobian of the map, and leave out constants.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from covote.aggregation.pair.data import Array

MEAN_SD = 10.0
MAX_SIGMA = 15.0
MAX_DELTA = 100.0


class Prior(Protocol):
    @property
    def size(self) -> int:
        """How many unbounded numbers it takes."""

    def forward(self, x: Array) -> tuple[Array, float]:
        """Return the values and the log density."""

    def backward(self, x: Array, by_value: Array) -> Array:
        """Return the slope in x of the log density plus a function with slope `by_value`."""

    def inverse(self, values: Array) -> Array:
        """Return the x that gives these values, or ones near them that are allowed."""


@dataclass(frozen=True)
class Normal:
    size: int

    def forward(self, x: Array) -> tuple[Array, float]:
        return x, -float(x @ x) / (2 * MEAN_SD**2)

    def backward(self, x: Array, by_value: Array) -> Array:
        return by_value - x / MEAN_SD**2

    def inverse(self, values: Array) -> Array:
        return values


@dataclass(frozen=True)
class LatentMeans:
    """A latent member's a and then b for each class: all normal, given that b sums to zero.

    The data cannot bound a for a class that was never missed, nor b for one that was never chosen
    wrongly. Those tails are shortened in x, so that a sampler can cross them in a few steps.
    """

    classes: int

    @property
    def size(self) -> int:
        return 2 * self.classes - 1

    @cached_property
    def _basis(self) -> Array:
        """Orthonormal, from x to an a and a b that sums to zero, before stretching."""
        basis = np.eye(2 * self.classes, self.size)
        centring = np.eye(self.classes) - 1 / self.classes
        basis[self.classes :, self.classes :] = np.linalg.qr(centring[:, :-1])[0]
        return basis

    def _stretched(self, plain: Array) -> tuple[Array, Array, Array]:
        """Return the values before centring, with their first and second derivatives."""
        side, knee = np.repeat([[1, -1], [4, 1]], self.classes, axis=1)
        past = np.logaddexp(0, 3 * (side * plain - knee)) / 3
        rise = -np.expm1(-3 * past)
        bend = 6 * side * rise * (rise + 3 * past * (1 - rise))
        return plain + 3 * side * past**2, 1 + 6 * past * rise, bend

    def forward(self, x: Array) -> tuple[Array, float]:
        values, gradient, _ = self._stretched(self._basis @ x)
        values -= values[self.classes :].mean()
        jacobian = np.log(gradient).sum() + np.log(np.mean(1 / gradient[self.classes :]))
        return values, jacobian - (values @ values) / (2 * MEAN_SD**2)

    def backward(self, x: Array, by_value: Array) -> Array:
        values, gradient, bend = self._stretched(self._basis @ x)
        b = slice(self.classes, None)
        total = by_value - (values - values[b].mean()) / MEAN_SD**2
        total[b] -= total.sum() / self.classes
        by_slope = 1 / gradient
        by_slope[b] -= gradient[b] ** -2 / by_slope[b].sum()
        return np.asarray((total * gradient + by_slope * bend) @ self._basis)

    def inverse(self, values: Array) -> Array:
        plain = values.copy()
        for _ in range(20):  # Newton's method; exact only while b is little stretched.
            stretched, gradient, _ = self._stretched(plain)
            plain -= (stretched - values) / gradient
        return np.asarray(plain @ self._basis)


@dataclass(frozen=True)
class Uniform:
    low: float
    high: float
    size: int = 1

    def forward(self, x: Array) -> tuple[Array, float]:
        distance = abs(float(x[0]))
        density = -distance - 2 * math.log1p(math.exp(-distance))
        return np.array([self.low + (self.high - self.low) * _share(x)]), density

    def backward(self, x: Array, by_value: Array) -> Array:
        share = _share(x)
        return by_value * ((self.high - self.low) * share * (1 - share)) + (1 - 2 * share)

    def inverse(self, values: Array) -> Array:
        share = np.clip((values - self.low) / (self.high - self.low), 1e-5, 1 - 1e-3)
        return np.log(share / (1 - share))


def _share(x: Array) -> float:
    # Held off 0 and 1, so that a wild step of the optimiser divides by nothing.
    return 1 / (1 + math.exp(-min(max(float(x[0]), -20), 20)))


@dataclass(frozen=True)
class Ordered:
    """Sorted uniform values between 0 and 1, whose gaps are a softmax."""

    size: int

    def forward(self, x: Array) -> tuple[Array, float]:
        log_gaps = self._log_gaps(x)
        return np.exp(log_gaps[:-1]).cumsum(), log_gaps.sum()

    def backward(self, x: Array, by_value: Array) -> Array:
        gaps = np.exp(self._log_gaps(x)[:-1])
        by_gap = by_value[::-1].cumsum()[::-1]
        return np.asarray(gaps * (by_gap - gaps @ by_gap) + 1 - (self.size + 1) * gaps)

    def inverse(self, values: Array) -> Array:
        gaps = np.maximum(np.diff(values, prepend=0, append=1), 1e-3)
        return np.asarray(np.log(gaps[:-1] / gaps[-1]))

    @staticmethod
    def _log_gaps(x: Array) -> Array:
        padded = np.concatenate([x, [0]])
        return np.asarray(padded - np.logaddexp.reduce(padded))
