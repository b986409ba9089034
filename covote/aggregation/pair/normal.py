"""The normal distribution that is nearest to a posterior with many parameters."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from covote.aggregation.pair.data import Array
from covote.aggregation.pair.density import Density

CORNERS = (8, 12, 16, 24)  # Pairs in each round. They grow, as a step may be no more than noise.
MIN_ROUNDS, MAX_ROUNDS = 2, 40  # Even so many cost less than the Markov chain that would follow.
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
    missed. A few points are tried first, and if they do not settle, two for each coordinate.
    """
    scales = np.sqrt(np.diag(spread))
    sizes, turns = np.linalg.eigh(spread / np.outer(scales, scales))
    # Of all roots, the symmetric one keeps its axes nearest to the coordinates.
    start = NormalApproximation(mode, scales[:, None] * (turns * np.sqrt(sizes) @ turns.T), np.inf)
    for rounds in (_corners(len(mode), rng), _axes(len(mode), rng)):
        normal = start
        for done, directions in enumerate(rounds, 1):
            normal = _step(density, normal, directions)
            if done >= MIN_ROUNDS and normal.last_step < SETTLED:
                return normal
    return normal


def _corners(size: int, rng: np.random.Generator) -> Iterator[Array]:
    """Skew lies mostly along single coordinates, and a corner of a cube probes them all at once."""
    return (rng.choice([-1.0, 1.0], (count, size)) for count in CORNERS)


def _axes(size: int, rng: np.random.Generator) -> Iterator[Array]:
    """Random axes give exact averages if the posterior is normal."""
    for _ in range(MAX_ROUNDS):
        yield np.linalg.qr(rng.normal(size=(size, size)))[0] * np.sqrt(size)


def _step(density: Density, normal: NormalApproximation, directions: Array) -> NormalApproximation:
    points, root = np.concatenate([directions, -directions]), normal.root
    gradients = np.array([density.gradient(normal.mean + root @ point) for point in points]) @ root
    curvature = -(points.T @ gradients + gradients.T @ points) / (2 * len(points))
    if len(directions) < len(root):  # Too few to measure more than the diagonal.
        sizes, turns = np.diag(curvature), np.eye(len(root))
    else:
        sizes, turns = np.linalg.eigh(curvature)
    halfway = (1 + np.clip(sizes, 0.25, 8)) / 2  # Since the measure is noisy.
    # The mean heeds all of a steeper curvature, or it would overshoot from side to side.
    newton = gradients.mean(axis=0) @ turns / np.maximum(sizes, halfway)
    root = root @ turns / np.sqrt(halfway)
    step = root @ np.clip(newton * np.sqrt(halfway), -1.5, 1.5)
    moved = float(np.max(np.abs(step) / np.linalg.norm(root, axis=1)))
    return NormalApproximation(normal.mean + step, root, moved)
