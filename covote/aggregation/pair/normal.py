"""The normal distribution that is nearest to a posterior with many parameters."""

from dataclasses import dataclass

import numpy as np

from covote.aggregation.pair.data import Array
from covote.aggregation.pair.density import Density

CORNERS = (16, 24, 32, 48, 64, 96, 128, 128)  # In each round: a step may be no more than noise.
MIN_ROUNDS = 2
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

    Each step averages the gradient and the curvature over points where the posterior has its
    mass. So the mean leaves the mode where the posterior is skewed, as for a class that is rarely
    missed. That skew lies along single coordinates, and a few corners of a cube measure it along
    all of them at once.
    """
    scales = np.sqrt(np.diag(spread))
    sizes, turns = np.linalg.eigh(spread / np.outer(scales, scales))
    # Of all roots, the symmetric one keeps its axes nearest to the coordinates.
    mean, root = mode, scales[:, None] * (turns * np.sqrt(sizes) @ turns.T)
    for done, count in enumerate(CORNERS, 1):
        half = rng.choice([-1.0, 1.0], (count // 2, len(mode)))
        corners = np.concatenate([half, -half])
        gradients = np.array([density.gradient(mean + root @ corner) for corner in corners]) @ root
        curvature = -(corners * gradients).mean(axis=0)
        shrink = ((1 + np.clip(curvature, 0.25, 8)) / 2) ** -0.5  # Halfway, since it is noisy.
        root = root * shrink
        step = root @ np.clip(gradients.mean(axis=0) * shrink, -1.5, 1.5)
        mean, moved = mean + step, float(np.max(np.abs(step) / np.linalg.norm(root, axis=1)))
        if done >= MIN_ROUNDS and moved < SETTLED:
            break
    return NormalApproximation(mean, root, moved)
