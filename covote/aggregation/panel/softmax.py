"""Softmax over classes, and Bayesian weights for the logits that go into one."""

import numpy as np

from covote.aggregation.evidence import Floats

FLOOR = -40.0  # No class is ruled out, and no product of two probabilities underflows to zero.
BLOCK_CELLS = 250_000  # Work on this many numbers at once stays in the processor's cache.
LONGEST_STEP = 0.6  # Of Newton's method, as the spread of the change in an item's logits.
SAFE_STEP, MOST_HALVINGS = 0.2, 6  # A step under this share of the weights goes unchecked.
MISSING_SHARE = 0.8  # From 0, a slow but sure EM step, to 1, a full Newton step.


def softmax(logits: Floats, *, overwrite: bool = False) -> Floats:
    """Return probabilities that sum to 1 down each column."""
    shares: Floats = np.subtract(logits, logits.max(axis=0), out=logits if overwrite else None)
    np.exp(np.maximum(shares, FLOOR, out=shares), out=shares)
    shares /= shares.sum(axis=0)
    return shares


def log_odds(probability: Floats) -> Floats:
    """Return the logit, kept finite at 0 and 1."""
    bounded = np.clip(probability, 1e-6, 1 - 1e-6)
    return np.log(bounded / (1 - bounded))


def sigmoid(odds: Floats) -> Floats:
    return np.asarray(1 / (1 + np.exp(-np.maximum(odds, FLOOR))))


def blocks(length: int, cells_each: int) -> list[slice]:
    """Cut a long axis into pieces whose temporaries are small."""
    step = max(BLOCK_CELLS // cells_each, 1)
    return [slice(start, start + step) for start in range(0, length, step)]


def weighted_sum(weights: Floats, sources: Floats) -> Floats:
    """Add up (source, class, item) logits."""
    total: Floats = weights.astype(np.float32) @ sources.reshape(len(sources), -1)
    return total.reshape(sources.shape[1:])


def improve_weights(
    weights: Floats,
    sources: Floats,
    offset: Floats,
    likelihood: Floats,
    prior_mean: Floats,
    prior_sd: Floats,
) -> tuple[Floats, float]:
    """Take one Newton step towards the posterior mode of the weights of some logits.

    An item's class has the prior softmax(offset + weights · sources), and what was observed of it
    has `likelihood` (class, item): one-hot for gold, broad for votes, flat for nothing.
    Returns the new weights, and by how much an item's logits asked to move.
    """
    count, classes, items = sources.shape
    precision = np.diag(prior_sd**-2.0)
    gradient = precision @ (prior_mean - weights)
    before, after = np.zeros((2, count, count))
    fit = 0.0
    for block in blocks(items, count * classes):
        part = np.ascontiguousarray(sources[:, :, block])
        prior = softmax(weighted_sum(weights, part) + offset)
        posterior = prior * likelihood[:, block]
        chances = posterior.sum(axis=0)
        posterior /= chances
        fit += float(np.log(chances).sum(dtype=float))
        for sign, shares, spread in ((-1, prior, before), (1, posterior, after)):
            weighted = part * shares
            means = weighted.sum(axis=1)
            gradient += sign * means.sum(axis=1)
            spread += weighted.reshape(count, -1) @ part.reshape(count, -1).T - means @ means.T
    # The curvature is `before - after`, which need not be positive away from the mode.
    sizes, axes = np.linalg.eigh(before - MISSING_SHARE * after)
    step = np.linalg.solve((axes * np.abs(sizes)) @ axes.T + precision, gradient)
    length = np.sqrt(abs(step @ before @ step) / max(items, 1))
    step /= max(1, length / LONGEST_STEP)
    # Sure items have no curvature, so Newton's method cannot see a step that would overturn them.
    if np.abs(step).sum() > SAFE_STEP * np.abs(weights).sum():
        start = fit - _penalty(weights, prior_mean, prior_sd)
        for _ in range(MOST_HALVINGS):
            fit = _log_likelihood(weights + step, sources, offset, likelihood)
            if fit - _penalty(weights + step, prior_mean, prior_sd) >= start:
                break
            step /= 2
    return weights + step, float(length)


def _log_likelihood(weights: Floats, sources: Floats, offset: Floats, likelihood: Floats) -> float:
    total = 0.0
    for block in blocks(sources.shape[2], sources.shape[1]):
        prior = softmax(weighted_sum(weights, sources[:, :, block]) + offset)
        total += float(np.log((prior * likelihood[:, block]).sum(axis=0)).sum(dtype=float))
    return total


def _penalty(weights: Floats, mean: Floats, sd: Floats) -> float:
    return float((((weights - mean) / sd) ** 2).sum() / 2)
