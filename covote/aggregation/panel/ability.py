"""Each worker's ability: a shift in the log-odds of a right answer, with its posterior on a grid.

The distribution of abilities is learned as well, so a crowd that is one third guessers comes to
expect them, and a worker with few votes is taken to be like the rest.
"""

from dataclasses import dataclass

import numpy as np

from covote.aggregation.evidence import Floats
from covote.aggregation.panel.ballot import Ballot
from covote.aggregation.panel.softmax import blocks, log_odds, sigmoid, softmax

STEP = 0.2
SHIFTS = np.arange(-45, 21) * STEP
USUAL_SD, UNUSUAL_SD, UNUSUAL_SHARE = 0.5, 2.5, 0.08
PRIOR_WORKERS = 20.0
NEAR_CHANCE = 0.25  # Of the way from chance to the crowd's accuracy.
_NODES = np.arange(-10.0, 11.0)  # Votes are binned by their log-odds of being right.
_LOG_RATIOS = np.log1p(np.expm1(SHIFTS)[:, None] * sigmoid(_NODES))


def _bell(sd: float) -> Floats:
    heights = np.exp(-0.5 * (SHIFTS / sd) ** 2)
    return np.asarray(heights / heights.sum())


PRIOR = (1 - UNUSUAL_SHARE) * _bell(USUAL_SD) + UNUSUAL_SHARE * _bell(UNUSUAL_SD)


@dataclass(frozen=True)
class Abilities:
    posterior: Floats  # (shift, worker)
    accuracies: Floats  # (shift,) the accuracy that each shift amounts to.
    mean: Floats  # (worker,)
    variance: Floats  # (worker,)
    at_chance: Floats  # (worker,) the probability that the votes say nothing.
    below_par: Floats  # (worker,) the probability of being near chance or under it.

    def quantile(self, share: float) -> Floats:
        """Return a quantile of each worker's accuracy."""
        cumulative = self.posterior.cumsum(axis=0)
        at = (cumulative < share).sum(axis=0), np.arange(cumulative.shape[1])
        shift = SHIFTS[at[0]] + STEP * (0.5 - (cumulative[at] - share) / self.posterior[at])
        return np.asarray(np.interp(shift, SHIFTS, self.accuracies))


def _histogram(ballot: Ballot, odds: Floats) -> Floats:
    """Share each vote between the two nodes around its odds, as (node, worker)."""
    counts, upper = np.zeros((2, ballot.workers * len(_NODES)))
    for block in blocks(len(ballot), 1):
        place = np.clip(odds[block] - np.float32(_NODES[0]), 0, len(_NODES) - 1.001)
        below = place.astype(np.intp)
        cell = ballot.worker[block] * len(_NODES) + below
        np.add.at(counts, cell, 1.0)
        np.add.at(upper, cell, place - below)
    counts -= upper
    counts[1:] += upper[:-1]  # The last node is never the lower one, so nothing crosses workers.
    return counts.reshape(ballot.workers, len(_NODES)).T


def learn_abilities(ballot: Ballot, odds: Floats, accuracy: float, shares: Floats) -> Abilities:
    """`odds` holds each vote's log-odds of being right, had an average worker cast it."""
    histogram = _histogram(ballot, odds)
    expected = np.log1p(np.expm1(SHIFTS) * accuracy)
    likelihood = softmax(_LOG_RATIOS @ histogram - expected[:, None] * ballot.per_worker)

    population = PRIOR
    for _ in range(2):
        members = population * (likelihood @ (1 / (population @ likelihood)))
        population = (members + PRIOR_WORKERS * PRIOR) / (ballot.workers + PRIOR_WORKERS)
    posterior = likelihood * population[:, None]
    posterior /= posterior.sum(axis=0)

    accuracies = sigmoid(log_odds(np.asarray(accuracy)) + SHIFTS)
    chance = ballot.by_worker(shares[ballot.label]) / ballot.per_worker
    margin = NEAR_CHANCE * (accuracy - chance)
    # A step of the grid counts by how much of it lies below the bound, so nothing jumps.
    below_par, contrary = (
        (posterior * np.clip((bound - SHIFTS[:, None]) / STEP + 0.5, 0, 1)).sum(axis=0)
        for bound in (
            log_odds(chance + side) - log_odds(np.asarray(accuracy))
            for side in (margin, -margin - (chance < 0.4))
        )
    )
    mean = SHIFTS @ posterior
    judged = margin > 0
    return Abilities(
        posterior=posterior,
        accuracies=accuracies,
        mean=mean,
        variance=SHIFTS**2 @ posterior - mean**2,
        at_chance=np.clip(below_par - contrary, 0, 1) * judged,
        below_par=below_par * judged,
    )
