"""The probability of each class for each item, given parameters."""

from collections.abc import Sequence

import numpy as np

from covote.aggregation.pair.data import Array, PairData
from covote.aggregation.pair.latent import LatentAnswers
from covote.aggregation.pair.observed import ObservedScores
from covote.aggregation.pair.parameters import Parameters

PREDICTIVE_DRAWS = 16
NUMBERS_AT_ONCE = 500_000
POOLED_BLOCKS = 64  # Few cells serve every item when classes are alike, so each can have more.


def normalised(joint: Array) -> tuple[Array, Array]:
    """Return the softmax of each row of log weights, and the log of its sum."""
    top = joint.max(axis=1, keepdims=True)
    weights = np.exp(joint - top)
    total = weights.sum(axis=1, keepdims=True)
    return weights / total, (top + np.log(total))[:, 0]


def class_posterior(
    data: PairData, draws: Sequence[Parameters], rng: np.random.Generator, blocks: int = 1
) -> Array:
    """Return (item, class), averaged over draws of the parameters. Gold is certain."""
    posteriors = np.zeros((len(data.gold), data.classes))
    posteriors[data.known, data.gold[data.known]] = 1
    unknown = data.unknown
    step = max(1, NUMBERS_AT_ONCE // data.classes ** (2 if data.latent else 1))
    for start in range(0, len(unknown), step):
        items = unknown[start : start + step]
        posteriors[items] = _averaged(data.only(items), draws, rng, blocks)
    return posteriors


def _averaged(
    data: PairData, draws: Sequence[Parameters], rng: np.random.Generator, blocks: int
) -> Array:
    total = np.zeros((len(data.gold), data.classes))
    observed = ObservedScores(data) if data.observed else None
    latent = None
    if data.latent:
        item, truth = np.indices(total.shape).reshape(2, -1)
        alike = not (data.observed or data.per_class)
        each = blocks * (POOLED_BLOCKS / np.sqrt(total.size) / data.classes if alike else 1.0)
        latent = LatentAnswers(data, item, truth, np.full(total.size, each), rng)
        latent.adapt(draws[0], rounds=2)
    for parameters in draws:
        joint = np.zeros_like(total) + np.log(data.class_prior)
        if observed:
            joint += observed.forward(parameters)[1]
        if latent:
            joint += latent.forward(parameters).reshape(total.shape)
            latent.redraw()
        total += normalised(joint)[0]
    return total / len(draws)
