"""Softmax over classes, and the other small functions that every part of the model uses."""

import numpy as np
from scipy.constants import golden

from covote.aggregation.evidence import Floats, Ints

MIN_LOGIT = -40.0  # No class is ruled out, and no product of two probabilities underflows to zero.
BLOCK_CELLS = 250_000  # Work on this many numbers at once stays in the processor's cache.


def softmax(logits: Floats, *, overwrite: bool = False) -> Floats:
    """Return probabilities that sum to 1 down each column."""
    shares: Floats = np.subtract(logits, logits.max(axis=0), out=logits if overwrite else None)
    np.exp(np.maximum(shares, MIN_LOGIT, out=shares), out=shares)
    shares /= shares.sum(axis=0)
    return shares


def log_odds(probability: Floats | float) -> Floats:
    """Return the logit, kept finite at 0 and 1."""
    bounded = np.clip(probability, 1e-6, 1 - 1e-6)
    return np.asarray(np.log(bounded / (1 - bounded)))


def sigmoid(odds: Floats | float) -> Floats:
    return np.asarray(1 / (1 + np.exp(-np.maximum(odds, MIN_LOGIT))))


def clamp(posterior: Floats, gold: Ints) -> Floats:
    """Put all of each gold item's probability on its label, in place."""
    known = np.flatnonzero(gold >= 0)
    posterior[:, known] = 0
    posterior[gold[known], known] = 1
    return posterior


def blocks(length: int, cells_each: int) -> list[slice]:
    """Cut a long axis into pieces whose temporaries are small."""
    step = max(BLOCK_CELLS // cells_each, 1)
    return [slice(start, start + step) for start in range(0, length, step)]


def thinned(positions: Ints, most: int) -> Ints:
    """Return at most so many, in order, one from each of equal stretches.

    Its place in the stretch follows the golden ratio. A fixed stride could fall in step with ids
    that cycle through the classes, conditions or workers, and meet only some of those.
    """
    stride = max(-(-len(positions) // most), 1)
    starts = np.arange(0, len(positions), stride)
    shifts = np.arange(len(starts)) * golden % 1 * np.minimum(stride, len(positions) - starts)
    return np.asarray(positions[starts + shifts.astype(np.intp)])


def weighted_sum(weights: Floats, sources: Floats) -> Floats:
    """Add up (source, class, item) logits."""
    # With one source, `@` takes many times as long as `dot`.
    total: Floats = np.dot(weights.astype(np.float32), sources.reshape(len(sources), -1))
    return total.reshape(sources.shape[1:])
