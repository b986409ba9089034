"""The crest of the posterior along δ, whose long, flat tail bends the other parameters with it."""

from dataclasses import dataclass, replace

import numpy as np

from covote.aggregation.pair.data import Array
from covote.aggregation.pair.density import Density

DELTA_NODES = np.array([-3.2, -2.5, -1.8, -0.8, 1.5])  # The logits of δ = 4, 8, 14, 31 and 82.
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


def steps_across(spread: Array, bent: list[int]) -> Array:
    """Return, as columns, independent steps of one standard deviation across the ridges."""
    rest = np.setdiff1d(np.arange(len(spread)), bent)
    given = np.linalg.inv(np.linalg.inv(spread)[np.ix_(rest, rest)])
    return np.asarray(np.eye(len(spread))[:, rest] @ np.linalg.cholesky(given))


def follow(density: Density, mode: Array, spread: Array, axes: Array, axis: int) -> Ridge:
    """Walk both ways from the mode along `axis`. `axes` are the steps across."""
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


def matched(density: Density, finer: Density, ridge: Ridge, mode: Array) -> Ridge:
    """Make the density rise and fall along the ridge as a finer estimate does.

    The error of integration is far from linear there, and decides how much weight the tail gets.
    """
    along, at = ridge.points[:, ridge.axis], mode[ridge.axis]
    nodes = DELTA_NODES[(along[0] < DELTA_NODES) & (along[-1] > DELTA_NODES)]
    if len(nodes := np.sort([at, *nodes[np.abs(nodes - at) > 0.3]])) < 3:
        return ridge
    points = np.array([np.interp(nodes, along, column) for column in ridge.points.T]).T
    tilt = density.match_along(finer, ridge.axis, points)
    return replace(ridge, heights=ridge.heights + [tilt.value(x) for x in ridge.points])


def measured(density: Density, ridge: Ridge, axes: Array) -> Ridge:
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
