"""A bound on people's accuracy for when nothing else gives one: lone votes, and no gold.

A model is nearly always right where it is surest. If people's agreement with it levels off there
at a low value, they are no better than that. A high value proves nothing, as those items are easy.
"""

import numpy as np

from covote.aggregation.evidence import NONE, Evidence, Floats
from covote.aggregation.panel.ballot import Ballot
from covote.aggregation.panel.softmax import log_odds, sigmoid, softmax

SHARPENINGS, SHARPEST = 14, 12.0  # How many are tried, and the largest spread of logits.
SHIFTS, SHIFT_SD = np.linspace(-3, 1.5, 31), 0.8  # Of the log-odds of accuracy beyond chance.
MOST_VOTES = 500  # The argument is rough, so no number of votes counts for more than these.
CREDIBILITY = 0.8
LEAST_CHECKS = 30


def anchored(evidence: Evidence) -> bool:
    """Say whether enough votes can be checked, against gold or another vote, to judge people."""
    item = evidence.votes.item
    checked = (np.bincount(item)[item] > 1) | (evidence.gold[item] != NONE)
    return int(checked.sum()) >= min(LEAST_CHECKS, len(item))


def accuracy_ceiling(ballot: Ballot, logits: Floats, guess: float) -> tuple[float, float]:
    """Return the guess at people's accuracy, lowered if the models' logits speak against it.

    The models then owe less of the disagreement, so a factor for their logits is returned too.
    """
    chance = 1 / ballot.classes
    if guess <= chance:
        return guess, 1.0
    beyond = sigmoid(log_odds(np.asarray((guess - chance) / (1 - chance))) + SHIFTS)
    factors = np.geomspace(1, max(SHARPEST / (float(logits.std()) + 0.01), 1), SHARPENINGS)
    fits = np.empty((len(factors), len(SHIFTS)))
    for fit, factor in zip(fits, factors, strict=True):
        said = ballot.pick(softmax(logits * np.float32(factor))) - np.float32(chance)
        fit[:] = [np.log1p(said * np.float32(share / chance)).sum(dtype=float) for share in beyond]
    fits *= min(MOST_VOTES / len(ballot), 1)
    log_posterior = fits.max(axis=0) - 0.5 * (SHIFTS / SHIFT_SD) ** 2
    upper = np.interp(CREDIBILITY, softmax(log_posterior).cumsum(), beyond)
    if (ceiling := chance + (1 - chance) * float(upper)) >= guess:
        return guess, 1.0
    return ceiling, float(factors[fits[:, np.searchsorted(beyond, upper)].argmax()])
