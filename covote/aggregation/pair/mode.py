"""The posterior's peak, and its curvature there."""

from dataclasses import dataclass
from math import isqrt

import numpy as np
from scipy.optimize import minimize

from covote.aggregation.pair.class_posterior import class_posterior
from covote.aggregation.pair.data import Array, PairData
from covote.aggregation.pair.density import Density
from covote.aggregation.pair.parameters import Layout, Parameters
from covote.aggregation.pair.priors import MEAN_SD
from covote.aggregation.pair.ridge import Ridge, follow, matched, steps_across
from covote.aggregation.theory import classifier_accuracy

CHEAP_BLOCKS = 4000
FINER = 24  # Times the draws, for the few evaluations that correct the working density.
FINEST = 96  # Likewise for two members with ratings, whose integration is several times noisier.


def first_guess(data: PairData) -> Array:
    """Match the moments of the gold items."""
    gold, guess = data.only(data.known), Parameters.fixed(data.classes)
    match = np.eye(data.classes)[gold.gold]
    residuals = []
    for row, scores in gold.observed.items():
        for means, weight in ((guess.a, match), (guess.b, 1 - match)):
            overall = (scores * weight).sum() / weight.sum()
            by_class = ((scores * weight).sum(axis=0) + overall) / (weight.sum(axis=0) + 1)
            means[row] = by_class if data.per_class else overall
        residuals.append((scores - np.where(match, guess.a[row], guess.b[row])).ravel())
        guess.sigma[row] = residuals[-1].std()
    guess.rho[:] = np.corrcoef(residuals)[0, 1] if len(residuals) == 2 else 0.4
    lifts = np.linspace(0, 5, 21)
    for row in gold.latent:
        member = gold.members[row]
        right = (np.sum(member.label == gold.gold) + 1) / (len(gold.gold) + 2)
        guess.a[row] = lift = np.interp(right, classifier_accuracy(lifts, data.classes), lifts)
        if member.levels:
            odds = np.exp(np.random.default_rng(0).normal(size=(200, data.classes)))
            odds[:, 0] *= np.exp(lift)
            used = np.bincount(member.level + 1, minlength=member.levels + 1)[1:] + 1
            shares = used.cumsum()[:-1] / used.sum()
            guess.edges[row, 1 : member.levels] = np.quantile(odds.max(1) / odds.sum(1), shares)
            guess.delta[row] = 8
    return Layout(data).pack(guess)


def rough_scales(density: Density, x: Array) -> Array:
    """Guess each coordinate's standard deviation, from one step for each block."""
    scales, gradient = np.empty_like(x), density.gradient(x)
    for block in density.layout.blocks:
        step = np.zeros_like(x)
        step[block.span] = 0.05 * (-1.0) ** np.arange(block.prior.size)
        curvature = (gradient - density.gradient(x + step))[block.span] / step[block.span]
        scales[block.span] = 1 / np.sqrt(max(float(np.median(np.abs(curvature))), 1))
    return scales


def find_mode(density: Density, start: Array, scales: Array, tolerance: float) -> Array:
    """Return the mode, where the slope is within `tolerance` per rough standard deviation."""
    level = density.value(start)

    def cost(step: Array) -> tuple[float, Array]:
        value, gradient = density.value_and_gradient(start + scales * step)
        return level - value, -scales * gradient

    found = minimize(
        cost,
        np.zeros_like(start),
        jac=True,
        method="L-BFGS-B",
        options={"gtol": tolerance, "ftol": 1e-7, "maxcor": 30, "maxfun": 500},
    )
    return np.asarray(start + scales * found.x)


@dataclass(frozen=True)
class Peak:
    density: Density  # Most accurate about the mode.
    mode: Array
    spread: Array  # The covariance, by the curvature at the mode.
    across: Array  # Steps across the ridges.
    ridges: list[Ridge]  # One for each δ.
    class_probs: Array  # (item, class), roughly.


def find_peak(data: PairData, rng: np.random.Generator, effort: int = 1) -> Peak:
    """Find the mode roughly, integrate afresh about it, and find it again.

    The working density is evaluated hundreds of times, so it takes only the root of the effort,
    unless the items are few. Then it is cheap, and with few draws it has ripples of its own.
    """
    x = first_guess(data)
    class_probs = class_posterior(data, [Layout(data).unpack(x)[0]], rng)
    density = Density(data, x, class_probs, 1, rng)
    scales = rough_scales(density, x)
    if data.latent:
        x = find_mode(density, x, scales, tolerance=0.15)
        class_probs = class_posterior(data, [density.layout.unpack(x)[0]], rng)
        working = max(isqrt(effort), min(effort, CHEAP_BLOCKS // len(data.gold)))
        density = Density(data, x, class_probs, working, rng)
        both_rated = all(member.levels for member in data.members)
        finer = Density(data, x, class_probs, effort * (FINEST if both_rated else FINER), rng)
        density.match(finer, x)
    mode, bent = find_mode(density, x, scales, tolerance=0.03), density.layout.delta_axes
    spread = covariance(density, mode, scales)
    across = steps_across(spread, bent)
    ridges = [
        matched(density, finer, follow(density, mode, spread, across, axis), mode) for axis in bent
    ]
    return Peak(density, mode, spread, across, ridges, class_probs)


def covariance(density: Density, mode: Array, scales: Array) -> Array:
    """Invert the curvature, taken from differences of the gradient. It is positive definite."""
    gradient = density.gradient(mode)
    steps = np.diag(scales / 4)
    curvature = (
        np.array([gradient - density.gradient(mode + step) for step in steps]) * 4 / scales[:, None]
    )
    sizes, axes = np.linalg.eigh((curvature + curvature.T) / 2)
    return np.asarray(axes / np.maximum(np.abs(sizes), MEAN_SD**-2) @ axes.T)
