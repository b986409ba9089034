"""How good people are where each item has one vote, so that only the models can be compared with.

Disagreement alone does not say who is wrong. Two things do. Where a model is surest it is nearly
always right, so people's agreement with it there is a ceiling on their accuracy. And log scores
that are a mixture of Gaussians show by their shape how good the model is, which leaves the rest
of the disagreement to people. Real networks seldom fit that mixture, so it must earn its weight.
"""

from dataclasses import dataclass

import numpy as np

from covote.aggregation.evidence import Floats, Ints
from covote.aggregation.panel.softmax import log_odds, sigmoid, softmax

USUAL_ACCURACY, ACCURACY_SD = 0.76, 0.9  # The prior, on the log-odds scale.
MAX_VOTES = 2000
MAX_CEILING_VOTES = 500  # That argument is rough, so no number of votes counts for more.
CEILING_QUANTILE = 0.7
MIXTURE_PRIOR, MIXTURE_EXCESS, WIDER = 0.3, 0.4, 0.4
MIN_MARGIN_SPREAD = 0.1  # A model whose margins vary less, as a part of their mean, gives labels.
_EXPLAINED = np.linspace(0.02, 0.98, 33) ** 2  # The part of the scores' variance between classes.
_SHIFTS = np.linspace(-3.5, 4, 31)


@dataclass(frozen=True)
class LoneVotes:
    accuracy: float
    dependence: float  # From 0 to 1: how far people may err together with the models.


def judge_lone_votes(logits: Floats, label: Ints) -> LoneVotes:
    """`logits` (class, vote) are the models', for each vote's item."""
    classes, count = logits.shape
    chance, votes = 1 / classes, np.arange(count)
    agreement = max((float((logits.argmax(axis=0) == label).mean()) - chance) / (1 - chance), 0)
    margin = np.diff(np.partition(logits, -2, axis=0)[-2:], axis=0)
    if margin.std() <= MIN_MARGIN_SPREAD * margin.mean():
        # Nothing tells who is better, and trusting people wrongly loses only the model's gain.
        top = logits.argmax(axis=0)
        given, agreed = (np.bincount(top, some, classes) for some in (None, top == label))
        at_best = float(np.quantile(((agreed + 5 * agreed.sum() / count) / (given + 5))[top], 0.9))
        accuracy = max(chance + (1 - chance) * agreement**0.15, at_best**0.5, USUAL_ACCURACY)
        return LoneVotes(min(accuracy, 0.99), 0)

    shares = (np.bincount(label, minlength=classes) + 5) / (count + 5 * classes)
    centred = logits - logits.mean(axis=1, keepdims=True)
    centred /= np.sqrt(np.square(centred).sum() / count) + np.float32(1e-9)
    usual = log_odds((USUAL_ACCURACY - chance) / (1 - chance))
    beyond = sigmoid(usual + _SHIFTS).astype(np.float32)
    of_scores, of_votes = np.empty(len(_EXPLAINED)), np.empty((len(_EXPLAINED), len(beyond)))
    for row, explained in enumerate(_EXPLAINED):
        of_scores[row], posterior = _gaussian_mixture(centred, shares, explained)
        said = posterior[label, votes] / np.float32(chance) - 1
        of_votes[row] = np.log1p(beyond[:, None] * said).sum(axis=1, dtype=float)
    log_prior = -0.5 * (_SHIFTS / ACCURACY_SD) ** 2

    rough = of_votes.max(axis=0) * min(MAX_CEILING_VOTES / count, 1) + log_prior
    ceiling = float(np.interp(CEILING_QUANTILE, softmax(rough).cumsum(), beyond))

    joint = np.exp(of_votes - of_votes.max() + log_prior * WIDER)
    by_shape = softmax(of_scores) @ joint + 1e-300
    odds = MIXTURE_PRIOR * by_shape.sum() / ((1 - MIXTURE_PRIOR) * joint.mean(axis=0).sum())
    trust = float(odds / (1 + odds))
    both = np.logaddexp.reduce(of_scores[:, None] + of_votes) + log_prior * WIDER
    shift = float(softmax(both) @ _SHIFTS)
    guess = float(sigmoid(usual + max(shift - MIXTURE_EXCESS, 0)))
    guess = min(max(guess, agreement), ceiling)
    estimate = trust * float(sigmoid(usual + shift)) + (1 - trust) * guess
    return LoneVotes(chance + (1 - chance) * estimate, 1 - trust)


def _gaussian_mixture(centred: Floats, shares: Floats, explained: float) -> tuple[float, Floats]:
    """Return the log-likelihood of the scores, and the class posterior that they give.

    The true class's log score is raised by a constant, and all have the same independent noise.
    """
    classes, count = centred.shape
    rise = np.sqrt(explained / (1 - shares @ shares))
    variance = (1 - explained) / (classes - 1)
    distances = 1 - 2 * shares + shares @ shares
    offsets = np.log(shares) - rise**2 * distances / (2 * variance)
    logits = (centred - shares.astype(np.float32) @ centred) * np.float32(rise / variance)
    logits += offsets.astype(np.float32)[:, None]
    top = logits.max(axis=0)
    posterior = softmax(logits, overwrite=True)
    mixed = (top - np.log(posterior.max(axis=0))).sum(dtype=float)
    return float(mixed - count * (1 / variance + (classes - 1) * np.log(variance)) / 2), posterior
