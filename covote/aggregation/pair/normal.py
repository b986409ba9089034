"""The normal distribution that is nearest to a posterior with many parameters."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from covote.aggregation.pair.data import Array
from covote.aggregation.pair.density import Density

CORNERS = (8, 12, 16, 24, 30, 30)  # Pairs in each round. They grow, as a step may be mere noise.
MIN_ROUNDS, MAX_ROUNDS = 2, 40  # Even so many cost less than the Markov chain that would follow.
SETTLED = 0.5  # A last step below this, in standard deviations, ends the search.
STEEP = 1.5  # Less unexplained curvature than this, in units of the current one, may be noise.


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
    normal = NormalApproximation(mode, scales[:, None] * (turns * np.sqrt(sizes) @ turns.T), np.inf)
    for done, directions in enumerate(_rounds(len(mode), rng), 1):
        normal = _step(density, normal, directions)
        if done >= MIN_ROUNDS and normal.last_step < SETTLED:
            break
    return normal


def _rounds(size: int, rng: np.random.Generator) -> Iterator[Array]:
    # Skew lies mostly along single coordinates, and a corner of a cube probes them all at once.
    for count in CORNERS:
        yield rng.choice([-1.0, 1.0], (count, size))
    for _ in range(MAX_ROUNDS):  # Random axes give exact averages if the posterior is normal.
        yield np.linalg.qr(rng.normal(size=(size, size)))[0] * np.sqrt(size)


def _curvature(directions: Array, falls: Array) -> Array:
    """Estimate it from how far the gradient falls along each direction.

    A few corners show only its diagonal, and any steep direction that the diagonal leaves out.
    """
    count, size = directions.shape
    if count == size:
        return np.asarray((directions.T @ falls + falls.T @ directions) / (2 * count))
    diagonal = (directions * falls).mean(axis=0)
    _, sizes, axes = np.linalg.svd((falls - directions * diagonal) / np.sqrt(count), False)
    return np.asarray(np.diag(diagonal) + axes.T * np.where(sizes > STEEP, sizes, 0) @ axes)


def _step(density: Density, normal: NormalApproximation, directions: Array) -> NormalApproximation:
    ahead, behind = (
        np.array([density.gradient(x) for x in normal.mean + side @ normal.root.T]) @ normal.root
        for side in (directions, -directions)
    )
    sizes, turns = np.linalg.eigh(_curvature(directions, (behind - ahead) / 2))
    halfway = (1 + np.clip(sizes, 0.25, 8)) / 2  # Since the measure is noisy.
    # The mean heeds all of a steeper curvature, or it would overshoot from side to side.
    newton = (ahead + behind).mean(axis=0) / 2 @ turns / np.maximum(sizes, halfway)
    root = normal.root @ turns / np.sqrt(halfway)
    step = root @ np.clip(newton * np.sqrt(halfway), -1.5, 1.5)
    moved = float(np.max(np.abs(step) / np.linalg.norm(root, axis=1)))
    return NormalApproximation(normal.mean + step, root @ turns.T, moved)
