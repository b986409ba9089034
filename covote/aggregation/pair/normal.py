"""The normal distribution that is nearest to a posterior with many parameters."""

from dataclasses import dataclass

import numpy as np

from covote.aggregation.pair.data import Array
from covote.aggregation.pair.density import Density

MIN_ROUNDS, MAX_ROUNDS = 2, 8
SETTLED = 0.5  # A last step below this, in standard deviations, ends the search.


@dataclass(frozen=True)
class NormalApproximation:
    mean: Array
    root: Array  # Of the covariance.
    last_step: float

    def sample(self, count: int, rng: np.random.Generator) -> Array:
        half = rng.normal(size=(count // 2, len(self.mean)))
        return np.asarray(self.mean + rng.permutation(np.concatenate([half, -half])) @ self.root.T)


def nearest_normal(
    density: Density, mode: Array, spread: Array, rng: np.random.Generator
) -> NormalApproximation:
    """Start from the curvature at the mode, and take variational Newton steps.

    Each step averages the slope and the curvature over points where the posterior has its mass.
    So the mean leaves the mode where the posterior is skewed, as for a class that is rarely missed.
    """
    size, mean, root = len(mode), mode, np.linalg.cholesky(spread).astype(float)
    for done in range(1, MAX_ROUNDS + 1):
        # Opposite ends of random axes, which give exact averages if the posterior is normal.
        axes = np.linalg.qr(rng.normal(size=(size, size)))[0] * np.sqrt(size)
        points = np.concatenate([axes, -axes])
        gradients = np.array([density.gradient(mean + root @ point) for point in points]) @ root
        curvature = -(points.T @ gradients + gradients.T @ points) / (2 * len(points))
        sizes, turns = np.linalg.eigh(curvature)
        shrink = turns / np.sqrt((1 + np.clip(sizes, 0.25, 8)) / 2)  # Halfway, since it is noisy.
        root = root @ shrink
        step = root @ np.clip(gradients.mean(axis=0) @ shrink, -1.5, 1.5)
        mean, moved = mean + step, float(np.max(np.abs(step) / np.linalg.norm(root, axis=1)))
        if done >= MIN_ROUNDS and moved < SETTLED:
            break
    return NormalApproximation(mean, root, moved)
