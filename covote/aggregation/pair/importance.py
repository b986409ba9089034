"""Importance sampling from a normal approximation that bends along δ's long, flat tail."""

from dataclasses import dataclass

import numpy as np

from covote.aggregation.pair.data import Array
from covote.aggregation.pair.density import Density
from covote.aggregation.pair.diagnostics import pareto_smooth

FREEDOM = 20  # Of the Student t proposal, whose tails must outlast the posterior's.
BATCH = 100
FIRST_BATCHES, LAST_BATCHES = 10, 30  # What follows the last try is a far dearer Markov chain.
MAX_PARETO_K = 0.7
STEEPEST_STEP = 5.0  # A longer fall in log density is not a straight line between two nodes.
WIDEST = 6.0  # A ridge, in units of its width at the mode.
RIDGE_DEPTH = 9.0  # Follow a ridge until the log density has fallen by this much.


@dataclass(frozen=True)
class Ridge:
    """The best point for each value of one coordinate, with the log density there."""

    axis: int
    points: Array  # (node, coordinate), ascending along the axis.
    heights: Array
    widths: Array  # A matrix for each node, which stretches the spread across the ridge.

    def sample(self, uniform: Array) -> tuple[Array, Array, Array]:
        """Return points along the ridge, their widths, and the log density of drawing each."""
        nodes = self.points[:, self.axis]
        edges = np.interp(np.arange(8 * len(nodes) - 7) / 8, np.arange(len(nodes)), nodes)
        heights = np.interp((edges[1:] + edges[:-1]) / 2, nodes, self.heights)
        # Flattened a little, so that the proposal outlasts the posterior.
        density = np.exp(0.8 * (heights - heights.max()))
        mass = np.append(0, (density * np.diff(edges)).cumsum())
        along = np.interp(uniform * mass[-1], mass, edges)
        blend = np.stack([np.interp(along, nodes, own) for own in np.eye(len(nodes))], axis=1)
        chance = np.log(density[np.searchsorted(edges[1:-1], along)])
        return blend @ self.points, np.tensordot(blend, self.widths, 1), chance


def _settle(density: Density, point: Array, across: Array) -> tuple[Array, float]:
    """Climb across the ridge by Newton's steps, shortened where the curvature has changed."""
    height, gradient = density.value_and_gradient(point)
    reach = 1.0
    for _ in range(6):
        move = reach * across @ gradient
        if move @ gradient < 0.2:
            break
        moved_height, moved_gradient = density.value_and_gradient(point + move)
        if moved_height > height:
            point, height, gradient = point + move, moved_height, moved_gradient
        else:
            reach /= 3
    return point, height


def _follow(density: Density, mode: Array, spread: Array, axes: Array, axis: int) -> Ridge:
    """The columns of `axes` are independent steps of one standard deviation across the ridge."""
    nodes, across = [(mode, density.value(mode))], axes @ axes.T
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
    return Ridge(axis, points, heights, np.tile(np.eye(axes.shape[1]), (len(nodes), 1, 1)))


def _measured(density: Density, ridge: Ridge, axes: Array) -> Ridge:
    """Take each node's width from its own curvature, and climb again in steps of that size.

    With few items δ may be low, and there the cutpoints roam widely.
    """
    points, heights, widths = map(np.empty_like, (ridge.points, ridge.heights, ridge.widths))
    for at, point in enumerate(ridge.points):
        own, widths[at] = axes, ridge.widths[at]
        for _ in range(2):
            gradients = [
                density.gradient(point - step) - density.gradient(point + step) for step in own.T
            ]
            curvature = np.linalg.solve(widths[at], np.array(gradients) @ axes / 2)
            sizes, turns = np.linalg.eigh((curvature + curvature.T) / 2)
            widths[at] = turns / np.sqrt(np.maximum(sizes, WIDEST**-2)) @ turns.T
            own = axes @ widths[at]
            point, heights[at] = _settle(density, point, own @ own.T)
        points[at] = point
    return Ridge(ridge.axis, points, heights + np.linalg.slogdet(widths)[1], widths)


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


def importance_sample(
    density: Density, mode: Array, spread: Array, wanted: int, rng: np.random.Generator
) -> Weighted:
    """Take the ridges to be evenly wide, and measure their widths only if that fails."""
    bent = density.layout.delta_axes
    rest = np.setdiff1d(np.arange(len(mode)), bent)
    given = np.linalg.inv(np.linalg.inv(spread)[np.ix_(rest, rest)])
    axes = np.eye(len(mode))[:, rest] @ np.linalg.cholesky(given)
    ridges = [_follow(density, mode, spread, axes, axis) for axis in bent]
    sample = _weigh(density, mode, axes, ridges, wanted, FIRST_BATCHES, rng)
    if ridges and not sample.trusted(wanted):
        ridges = [_measured(density, ridge, axes) for ridge in ridges]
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
