"""Hamiltonian Monte Carlo on the integrated density, for posteriors that are far from normal."""

from collections.abc import Iterator

import numpy as np

from covote.aggregation.pair.data import Array
from covote.aggregation.pair.density import Density

TUNING = 40
BATCH, MAX_DRAWS = 250, 20_000
REVISED_AT = (BATCH, 2 * BATCH, 4 * BATCH)
WIDEST = 5.0
ACCEPTANCE = 0.8
MAX_STEPS = 20


class _Chain:
    def __init__(self, density: Density, x: Array, root: Array, rng: np.random.Generator) -> None:
        self.density, self.x, self.root, self.rng = density, x, root, rng
        self.value, self.gradient = density.value_and_gradient(x)
        self.step = len(x) ** -0.25

    def move(self) -> float:
        """Make one transition, and return its chance of having been accepted."""
        step = self.step * self.rng.uniform(0.6, 1.2)
        x, value, gradient = self.x, self.value, self.gradient
        momentum = self.rng.normal(size=len(x))
        energy = momentum @ momentum / 2 - value
        for _ in range(min(MAX_STEPS, int(np.ceil(self.rng.uniform(1, 2.5) / step)))):
            momentum = momentum + step / 2 * (gradient @ self.root)
            x = x + step * (self.root @ momentum)
            value, gradient = self.density.value_and_gradient(x)
            momentum = momentum + step / 2 * (gradient @ self.root)
            error = momentum @ momentum / 2 - value - energy
            if not error < 1000:
                return 0.0
        chance = float(np.exp(-max(error, 0)))
        if self.rng.random() < chance:
            self.x, self.value, self.gradient = x, value, gradient
        return chance

    def run(self, count: int, tune: bool = False) -> Array:
        points = np.empty((count, len(self.x)))
        for at in range(count):
            chance = self.move()
            points[at] = self.x
            if tune:
                self.step *= np.exp(2 * (chance - ACCEPTANCE) / (at + 2) ** 0.75)
        return points

    def widen(self, points: Array, root: Array) -> None:
        """Stretch `root` in the directions in which the points roam much further than it says."""
        sizes, turns = np.linalg.eigh(np.cov(np.linalg.solve(root, points.T)))
        self.root = root @ turns * np.clip(np.sqrt(np.abs(sizes)) / 1.3, 1, WIDEST)
        self.run(TUNING, tune=True)


def hamiltonian_batches(
    density: Density, start: Array, root: Array, rng: np.random.Generator
) -> Iterator[Array]:
    """Yield all the draws so far, as (draw, coordinate), after each further batch.

    `root` is that of a first guess at the covariance. It is revised a few times, early on.
    """
    chain = _Chain(density, start, root, rng)
    chain.run(TUNING, tune=True)
    chain.widen(chain.run(BATCH // 2), root)
    points = chain.run(BATCH)
    yield points
    while len(points) < MAX_DRAWS:
        if len(points) in REVISED_AT:
            chain.widen(points, root)
        points = np.concatenate([points, chain.run(BATCH)])
        yield points
