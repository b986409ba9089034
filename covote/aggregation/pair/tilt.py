"""A smooth correction to a log density."""

from dataclasses import dataclass

import numpy as np

from covote.aggregation.evidence import Ints
from covote.aggregation.pair.data import Array


@dataclass(frozen=True)
class Tilt:
    """A sum of terms height × tanh(x[axis] − centre). Each levels off, lest it outweigh a tail."""

    axes: Ints
    centres: Array
    heights: Array

    @classmethod
    def with_gradient(cls, gradient: Array, at: Array) -> "Tilt":
        return cls(np.arange(len(at)), at, gradient)

    @classmethod
    def through(cls, axis: int, nodes: Array, values: Array) -> "Tilt":
        """Return a tilt that rises along one axis as the values do, from node to node."""
        centres = (nodes[1:] + nodes[:-1]) / 2
        rises = np.diff(np.tanh(nodes[:, None] - centres), axis=0)
        heights = np.linalg.solve(rises, np.diff(values)).astype(float)
        return cls(np.full(len(centres), axis), centres, heights)

    def value(self, x: Array) -> float:
        return float(np.tanh(x[self.axes] - self.centres) @ self.heights)

    def gradient(self, x: Array) -> Array:
        slopes = self.heights * (1 - np.tanh(x[self.axes] - self.centres) ** 2)
        return np.asarray(np.bincount(self.axes, slopes, len(x)), float)
