"""Hamiltonian Monte Carlo on the integrated density, for posteriors that are far from normal."""

import numpy as np

from covote.aggregation.pair.data import Array
from covote.aggregation.pair.density import Density
from covote.aggregation.pair.diagnostics import effective_draws

WARM_UP = (40, 60, 40)
BATCH, MAX_DRAWS = 250, 20_000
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


def hamiltonian_sample(
    density: Density, mode: Array, spread: Array, wanted: float, rng: np.random.Generator
) -> Array:
    """Return (draw, coordinate), stopping once every coordinate has enough effective draws."""
    root = np.linalg.cholesky(spread).astype(float)
    chain = _Chain(density, mode, root, rng)
    for count in WARM_UP[:-1]:
        # Widen the coordinates that roam much further than the curvature at the mode suggests.
        roamed = np.sqrt(
            np.mean((chain.run(count, tune=True) - mode) ** 2, axis=0) / np.diag(spread)
        )
        chain.root = np.clip(roamed / 1.3, 1, 2.5)[:, None] * root
    chain.run(WARM_UP[-1], tune=True)
    points = chain.run(BATCH)
    while len(points) < MAX_DRAWS and effective_draws(points).min() < wanted:
        points = np.concatenate([points, chain.run(BATCH)])
    return points
