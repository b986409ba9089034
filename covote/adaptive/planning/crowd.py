"""Simulated votes on gold items, for as far as a pilot's own do not reach."""

from dataclasses import replace

import numpy as np
from scipy.special import ndtr, ndtri

from covote.aggregation.evidence import Evidence, Floats, Ints, Votes, turns
from covote.aggregation.panel.dependence import LURE

# Our assumptions: the part of a vote's quality that is due to the item,
ITEM_VARIANCE = 0.5
# the correlation between an item's ease for people and for the models,
EASE_FOR_BOTH = 0.5
# and how often an error is the item's one tempting class.
LURE_RATE = 0.4
VOTES_A_WORKER = 50
_EASES = np.linspace(-4, 4, 41)


def fill_up(pilot: Evidence, votes: int, accuracy: float, rng: np.random.Generator) -> Evidence:
    """Add simulated votes until each item has so many. Every item is gold, and keeps its own."""
    real, items = pilot.votes, len(pilot.items)
    scores = _mean_scores(pilot)
    chance = _draw_chance(pilot, scores, accuracy, rng)
    lacking = np.maximum(votes - np.bincount(real.item, minlength=items), 0)
    item = np.repeat(np.arange(items), lacking)

    pull = np.log(scores) * LURE
    pull[np.arange(items), pilot.gold] = -np.inf
    lure = (pull + rng.gumbel(size=pull.shape)).argmax(axis=1)
    wrong = rng.permutation(np.flatnonzero(real.label != pilot.gold[real.item]))
    lure[real.item[wrong]] = real.label[wrong]
    other = (pull[item] + rng.gumbel(size=(len(item), pull.shape[1]))).argmax(axis=1)
    mistake = np.where(rng.random(len(item)) < LURE_RATE, lure[item], other)
    label = np.where(rng.random(len(item)) < chance[item], pilot.gold[item], mistake)

    team = max(len(item) // VOTES_A_WORKER, votes)
    seat = (rng.integers(team, size=items)[item] + turns(item)) % team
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


def _draw_chance(
    pilot: Evidence, scores: Floats, accuracy: float, rng: np.random.Generator
) -> Floats:
    """Draw each item's chance of a right vote, given its scores and the votes that it has."""
    items, real = len(pilot.items), pilot.votes
    # Ties, as where there are no scores, fall at random.
    order: Ints = np.lexsort((rng.random(items), scores[np.arange(items), pilot.gold]))
    for_models = ndtri((np.argsort(order) + 0.5) / items)
    log_weights = -0.5 * (_EASES - EASE_FOR_BOTH * for_models[:, None]) ** 2
    log_weights /= 1 - EASE_FOR_BOTH**2
    chances = ndtr((ndtri(accuracy) + ITEM_VARIANCE**0.5 * _EASES) / (1 - ITEM_VARIANCE) ** 0.5)
    chances = chances.clip(1e-9, 1 - 1e-9)
    right = np.bincount(real.item, real.label == pilot.gold[real.item], items)[:, None]
    cast = np.bincount(real.item, minlength=items)[:, None]
    log_weights += right * np.log(chances) + (cast - right) * np.log1p(-chances)
    return np.asarray(chances[(log_weights + rng.gumbel(size=log_weights.shape)).argmax(axis=1)])
