"""Importance sampling from a normal approximation that bends along δ's long, flat tail."""

from dataclasses import dataclass

import numpy as np

from covote.aggregation.pair.data import Array
from covote.aggregation.pair.density import Density
from covote.aggregation.pair.diagnostics import pareto_smooth

FREEDOM = 20  # Of the Student t proposal, whose tails must outlast the posterior's.
BATCH, MOST_BATCHES = 100, 10
MOST_PARETO_K = 0.7
STEEPEST_STEP = 5.0  # A longer fall in log density is not a straight line between two nodes.
RIDGE_DEPTH = 9.0  # Follow a ridge until the log density has fallen by this much.


@dataclass(frozen=True)
class Ridge:
    """The best point for each value of one coordinate, with the log density there."""

    axis: int
    points: Array  # (node, coordinate), ascending along the axis.
    heights: Array

    def sample(self, uniform: Array) -> tuple[Array, Array]:
        """Return points along the ridge, and the log density of drawing each."""
        nodes = self.points[:, self.axis]
        edges = np.interp(np.arange(8 * len(nodes) - 7) / 8, np.arange(len(nodes)), nodes)
        heights = np.interp((edges[1:] + edges[:-1]) / 2, nodes, self.heights)
        # Flattened a little, since the ridge's width changes along it and is not measured.
        density = np.exp(0.8 * (heights - heights.max()))
        mass = np.append(0, (density * np.diff(edges)).cumsum())
        along = np.interp(uniform * mass[-1], mass, edges)
        points = np.stack([np.interp(along, nodes, column) for column in self.points.T], axis=1)
        return points, np.log(density[np.searchsorted(edges[1:-1], along)])


def _settle(density: Density, point: Array, across: Array) -> tuple[Array, float]:
    """Climb across the ridge by Newton's steps, shortened where the curvature has changed."""
    height, slope = density.value_and_slope(point)
    reach = 1.0
    for _ in range(6):
        move = reach * across @ slope
        if move @ slope < 0.2:
            break
        moved_height, moved_slope = density.value_and_slope(point + move)
        if moved_height > height:
            point, height, slope = point + move, moved_height, moved_slope
        else:
            reach /= 3
    return point, height


def _follow(density: Density, mode: Array, spread: Array, across: Array, axis: int) -> Ridge:
    nodes = [(mode, density.value(mode))]
    for direction in (-1, 1):
        (x, last), heading = nodes[0], spread[axis] / spread[axis, axis]
        step = direction * min(0.6, 0.8 * np.sqrt(spread[axis, axis]))
        for _ in range(20):
            point, height = _settle(density, x + step * heading, across)
            if last - height > STEEPEST_STEP and abs(step) > 0.1:
                step /= 2
                continue
            nodes.append((point, height))
            if height < max(height for _, height in nodes) - RIDGE_DEPTH:
                break
            x, last, heading, step = point, height, (point - x) / step, step * 1.15
    nodes.sort(key=lambda node: node[0][axis])
    points, heights = (np.array(column) for column in zip(*nodes, strict=True))
    return Ridge(axis, points, heights)


@dataclass(frozen=True)
class Weighted:
    points: Array
    weights: Array
    pareto_k: float

    @property
    def effective(self) -> float:
        return float(1 / (self.weights @ self.weights))

    def trusted(self, wanted: int) -> bool:
        return self.pareto_k < MOST_PARETO_K and self.effective >= wanted

    def resampled(self, count: int, rng: np.random.Generator) -> Array:
        """Return equally weighted points, by systematic resampling."""
        marks = (np.arange(count) + rng.random()) / count
        return self.points[rng.permutation(np.searchsorted(self.weights.cumsum()[:-1], marks))]


def importance_sample(
    density: Density, mode: Array, spread: Array, wanted: int, rng: np.random.Generator
) -> Weighted:
    """Draw until the sample can be trusted, or it is clear that it will not be."""
    bent = [block.span.start for block in density.layout.blocks if block.name.startswith("delta")]
    rest = np.setdiff1d(np.arange(len(mode)), bent)
    across = np.zeros_like(spread)
    across[np.ix_(rest, rest)] = given = np.linalg.inv(np.linalg.inv(spread)[np.ix_(rest, rest)])
    ridges = [_follow(density, mode, spread, across, axis) for axis in bent]
    root = np.linalg.cholesky(given)
    points, log_ratios = np.empty((0, len(mode))), np.empty(0)
    for batch in range(1, MOST_BATCHES + 1):
        half = rng.normal(size=(BATCH // 2, len(rest)))
        half /= np.sqrt(rng.chisquare(FREEDOM, (BATCH // 2, 1)) / FREEDOM)
        deviates = np.concatenate([half, -half])
        proposal = -(FREEDOM + len(rest)) / 2 * np.log1p((deviates**2).sum(axis=1) / FREEDOM)
        new = np.tile(mode, (BATCH, 1))
        new[:, rest] += deviates @ root.T
        for ridge in ridges:
            along, chance = ridge.sample((rng.permutation(BATCH) + rng.random(BATCH)) / BATCH)
            new += along - mode
            proposal += chance
        points = np.concatenate([points, new])
        log_ratios = np.append(log_ratios, np.array([density.value(x) for x in new]) - proposal)
        sample = Weighted(points, *pareto_smooth(log_ratios))
        hopeless = batch >= 3 and sample.effective / batch < wanted / MOST_BATCHES / 1.5
        if sample.trusted(wanted) or hopeless:
            break
    return sample
