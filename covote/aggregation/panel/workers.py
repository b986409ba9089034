"""What is reported of each worker: accuracy, its interval, and whether they seem to guess."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr, ndtri

from covote.aggregation.evidence import Floats
from covote.aggregation.panel.crowd import Crowd
from covote.aggregation.panel.softmax import log_odds, sigmoid
from covote.aggregation.panel.vote_index import VoteIndex

NEAR_CHANCE = 0.25  # Of the way from chance to the crowd's accuracy.
GUESSING_FROM = 0.8  # The posterior probability of being near chance that raises the flag.
OUTLIERS_SD = 2.0  # Of ability, for a worker who is not like the crowd.


@dataclass(frozen=True)
class WorkerAccuracy:
    """A normal posterior for the log-odds of each worker's accuracy."""

    mean: Floats
    sd: Floats
    guessing: NDArray[np.bool_]

    def quantile(self, share: float) -> Floats:
        return sigmoid(self.mean + ndtri(share) * self.sd)


def judge_workers(
    votes: VoteIndex, crowd: Crowd, posterior: Floats, ability_variance: float, level_sd: float
) -> WorkerAccuracy:
    """`level_sd` is the doubt, in log-odds, about how good the crowd as a whole is."""

    def total(values: Floats) -> Floats:
        return np.bincount(votes.worker, values, len(votes.profile_of)).astype(float)

    right = votes.pick(posterior)
    cast, hits = total(np.ones_like(right)), total(right)
    attention = crowd.attention[votes.profile_of]
    usual = (attention @ hits + 1.5) / (attention @ cast + 2)
    variance = attention * ability_variance + (1 - attention) * OUTLIERS_SD**2
    prior_votes = 1 / (variance * usual * (1 - usual))
    accuracy = (hits + prior_votes * usual) / (cast + prior_votes)
    # Louis's identity: doubt about the classes takes from the information.
    information = cast * accuracy * (1 - accuracy) - total(right * (1 - right))
    own_variance = 1 / (np.maximum(information, 0) + 1 / variance)

    shares = (posterior.sum(axis=1) + 1) / (votes.items + votes.classes)
    chance = total(shares[votes.label]) / cast
    usual_chance = (attention @ (chance * cast) + 1 / votes.classes) / (attention @ cast + 1)
    kappa = (usual - usual_chance) / (1 - usual_chance + 1e-9)
    bound = log_odds(chance + NEAR_CHANCE * kappa * (1 - chance))
    ease = crowd.by_condition[votes.condition]
    ease -= ease.sum() / max(len(ease), 1)
    mean = log_odds(accuracy) - total(ease) / (cast + prior_votes)
    near_chance = ndtr((bound - mean) / np.sqrt(own_variance))
    guessing = (near_chance >= GUESSING_FROM) & (kappa > 0)
    return WorkerAccuracy(mean, np.sqrt(own_variance + level_sd**2), guessing)
