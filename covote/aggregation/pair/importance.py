"""Importance sampling from a normal approximation that bends along δ's long, flat tail."""

from dataclasses import dataclass

import numpy as np

from covote.aggregation.pair.data import Array
from covote.aggregation.pair.density import Density
from covote.aggregation.pair.diagnostics import pareto_smooth
from covote.aggregation.pair.mode import Peak
from covote.aggregation.pair.ridge import Ridge, measured

FREEDOM = 20  # Of the Student t proposal, whose tails must outlast the posterior's.
BATCH = 100
FIRST_BATCHES, LAST_BATCHES = 10, 30  # What follows the last try is a far dearer Markov chain.
MAX_PARETO_K = 0.7


@dataclass(frozen=True)
class Weighted:
    points: Array
    weights: Array
    pareto_k: float

    @property
    def effective(self) -> float:
        return float(1 / (self.weights @ self.weights))

    def trusted(self, wanted: int) -> bool:
        return self.pareto_k < MAX_PARETO_K and self.effective >= wanted

    def resampled(self, count: int, rng: np.random.Generator) -> Array:
        """Return equally weighted points, by systematic resampling."""
        marks = (np.arange(count) + rng.random()) / count
        return self.points.take(rng.permutation(self.weights.cumsum()[:-1].searchsorted(marks)), 0)


def importance_sample(peak: Peak, wanted: int, rng: np.random.Generator) -> Weighted:
    """Take the ridges to be evenly wide, and measure their widths only if that fails."""
    density, mode, axes = peak.density, peak.mode, peak.across
    sample = _weigh(density, mode, axes, peak.ridges, wanted, FIRST_BATCHES, rng)
    if peak.ridges and not sample.trusted(wanted):
        ridges = [measured(density, ridge, axes) for ridge in peak.ridges]
        sample = _weigh(density, mode, axes, ridges, wanted, LAST_BATCHES, rng)
    return sample


def _weigh(
    density: Density,
    mode: Array,
    axes: Array,
    ridges: list[Ridge],
    wanted: int,
    batches: int,
    rng: np.random.Generator,
) -> Weighted:
    """Draw until the sample can be trusted, or it is clear that it will not be."""
    size = axes.shape[1]
    points, log_ratios = np.empty((0, len(mode))), np.empty(0)
    for batch in range(1, batches + 1):
        half = rng.normal(size=(BATCH // 2, size))
        half /= np.sqrt(rng.chisquare(FREEDOM, (BATCH // 2, 1)) / FREEDOM)
        deviates = np.concatenate([half, -half])
        proposal = -(FREEDOM + size) / 2 * np.log1p((deviates**2).sum(axis=1) / FREEDOM)
        new = np.tile(mode, (BATCH, 1))
        for ridge in ridges:
            along, widths, chance = ridge.sample(
                (rng.permutation(BATCH) + rng.random(BATCH)) / BATCH
            )
            new += along - mode
            deviates = (widths @ deviates[..., None])[..., 0]
            proposal += chance - np.linalg.slogdet(widths)[1]
        new += deviates @ axes.T
        points = np.concatenate([points, new])
        log_ratios = np.append(log_ratios, np.array([density.value(x) for x in new]) - proposal)
        sample = Weighted(points, *pareto_smooth(log_ratios))
        hopeless = batch >= 3 and sample.effective / batch < wanted / batches / 1.5
        if sample.trusted(wanted) or hopeless:
            break
    return sample
