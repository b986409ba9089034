"""Simulated votes on gold items, for as far as a pilot's own do not reach.

What further votes add depends on three shares. The item variance and the worker variance are the
parts of a vote's quality that are due to its item and to its worker, on a probit scale. The lure
rate is the share of errors that go to the item's one tempting class. Each is learnt from the
pilot's votes, and keeps its prior where they say nothing of it.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import log_softmax, logsumexp, ndtr, ndtri, softmax

from covote.adaptive.subsets import Mask
from covote.aggregation.evidence import Evidence, Floats, Ints, Votes, turns
from covote.aggregation.panel.dependence import LURE

# Beta priors, wide enough for the public sets of votes that we have tried.
ITEM_VARIANCE_PRIOR, WORKER_VARIANCE_PRIOR, LURE_RATE_PRIOR = (1.5, 2.0), (1.0, 6.0), (3.0, 2.0)
MAX_SKILL_SHARE = 0.8  # Of the variance that the item leaves.
EASE_FOR_BOTH = 0.5  # The assumed correlation between an item's ease for people and for models.
VOTES_A_WORKER = 50
_EFFECTS = np.linspace(-4, 4, 41)
_SHARES = np.linspace(0.01, 0.99, 50)


def fill_up(
    pilot: Evidence, votes: int, accuracy: float, rng: np.random.Generator, quantile: float = 0.5
) -> Evidence:
    """Add simulated votes until each item has so many. Every item is gold, and keeps its own.

    `quantile` picks the three shares from their posteriors. The higher it is, the less votes add.
    """
    real, items = pilot.votes, len(pilot.items)
    lacking = np.maximum(votes - np.bincount(real.item, minlength=items), 0)
    if not len(item := np.repeat(np.arange(items), lacking)):
        return pilot
    team = max(len(item) // VOTES_A_WORKER, votes)
    seat = (rng.integers(team, size=items)[item] + turns(item)) % team
    is_right, scores = real.label == pilot.gold[real.item], _mean_scores(pilot)
    by_item = _Tally.of(real.item, is_right, items, accuracy)
    by_worker = _Tally.of(real.worker, is_right, len(pilot.workers), accuracy)
    item_variance = by_item.variance(ITEM_VARIANCE_PRIOR, quantile)
    worker_variance = by_worker.variance(WORKER_VARIANCE_PRIOR, 1 - quantile)

    prior = _ease_given_scores(scores[np.arange(items), pilot.gold], rng)
    ease = _EFFECTS[_draw(prior + by_item.log_likelihood(item_variance), rng)]
    skill_share = min(worker_variance / (1 - item_variance), MAX_SKILL_SHARE)
    skill = _normal_scores(rng.permutation(team))
    chance = _chance(_chance(accuracy, item_variance, ease)[item], skill_share, skill[seat])
    mistake = _draw_mistakes(pilot, scores, item, quantile, rng)
    label = np.where(rng.random(len(item)) < chance, pilot.gold[item], mistake)
    return replace(
        pilot,
        workers=[*pilot.workers, *(f"simulated {number}" for number in range(team))],
        votes=Votes(
            np.append(real.item, item),
            np.append(real.worker, seat + len(pilot.workers)),
            np.append(real.label, label),
            np.append(real.confidence, np.full(len(item), np.nan)),
        ),
    )


def _mean_scores(pilot: Evidence) -> Floats:
    total = np.full((len(pilot.items), len(pilot.classes)), 1e-6)
    for scores in pilot.scores:
        total[scores.item] += scores.values
    return np.asarray(total / total.sum(axis=1, keepdims=True))


def _chance(mean: float | Floats, variance: float, effect: Floats) -> Floats:
    """Of a right vote, given a standard normal effect, over which it averages to `mean`."""
    shifted = (ndtri(mean) + variance**0.5 * effect) / (1 - variance) ** 0.5
    return np.asarray(ndtr(shifted).clip(1e-9, 1 - 1e-9))


@dataclass(frozen=True)
class _Tally:
    """The right and wrong votes of each item, or of each worker, as columns."""

    right: Floats
    wrong: Floats
    accuracy: float

    @classmethod
    def of(cls, owner: Ints, is_right: Mask, owners: int, accuracy: float) -> Self:
        right, wrong = (np.bincount(owner, some, owners)[:, None] for some in (is_right, ~is_right))
        return cls(right.astype(float), wrong.astype(float), accuracy)

    def log_likelihood(self, variance: float) -> Floats:
        """As (owner, effect)."""
        chance = _chance(self.accuracy, variance, _EFFECTS)
        return np.asarray(self.right * np.log(chance) + self.wrong * np.log1p(-chance))

    def variance(self, prior: tuple[float, float], quantile: float) -> float:
        return _posterior_quantile(
            lambda share: self.log_likelihood(share) - _EFFECTS**2 / 2, prior, quantile
        )


def _normal_scores(ranks: Ints) -> Floats:
    return np.asarray(ndtri((ranks + 0.5) / len(ranks)))


def _ease_given_scores(on_truth: Floats, rng: np.random.Generator) -> Floats:
    """The log prior, as (item, ease). Ties, as where there are no scores, fall at random."""
    for_models = _normal_scores(np.argsort(np.lexsort((rng.random(len(on_truth)), on_truth))))
    distance = _EFFECTS - EASE_FOR_BOTH * for_models[:, None]
    return np.asarray(-0.5 * distance**2 / (1 - EASE_FOR_BOTH**2))


def _draw_mistakes(
    pilot: Evidence, scores: Floats, item: Ints, quantile: float, rng: np.random.Generator
) -> Ints:
    """Draw the class that a wrong vote on each of `item` would name."""
    real, pull = pilot.votes, np.log(scores) * LURE
    pull[np.arange(len(pull)), pilot.gold] = -np.inf
    pull = log_softmax(pull, axis=1)
    errors = np.zeros_like(pull)
    np.add.at(errors, (real.item, real.label), real.label != pilot.gold[real.item])

    def of_lures(rate: float, rows: Ints | slice = slice(None)) -> Floats:
        """The log probability of each lure together with the item's errors, up to a constant."""
        own, counts = pull[rows], errors[rows]
        boost = np.log1p(rate / (1 - rate) / np.exp(own).clip(1e-30))
        return np.asarray(own + counts * boost + counts.sum(1, keepdims=True) * np.log1p(-rate))

    repeated = np.flatnonzero(errors.sum(axis=1) > 1)
    rate = _posterior_quantile(lambda share: of_lures(share, repeated), LURE_RATE_PRIOR, quantile)
    lure = _draw(of_lures(rate), rng)
    return np.where(rng.random(len(item)) < rate, lure[item], _draw(pull[item], rng))


def _posterior_quantile(
    log_joint: Callable[[float], Floats], prior: tuple[float, float], quantile: float
) -> float:
    """Of a share with a Beta prior. `log_joint` gives (row, value of its hidden variable)."""
    logs = (prior[0] - 1) * np.log(_SHARES) + (prior[1] - 1) * np.log1p(-_SHARES)
    weights = softmax(logs + [logsumexp(log_joint(share), axis=1).sum() for share in _SHARES])
    return float(np.interp(quantile, weights.cumsum() - weights / 2, _SHARES))


def _draw(log_weights: Floats, rng: np.random.Generator) -> Ints:
    """A column for each row."""
    return np.asarray((log_weights + rng.gumbel(size=log_weights.shape)).argmax(axis=1))
