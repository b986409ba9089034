"""Tries each way of asking on a pilot, scoring every item by a fit that was not told its class."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import betaincinv

from covote.adaptive.audit import predict_held_out
from covote.adaptive.planning.crowd import fill_up
from covote.adaptive.planning.pilot import Pilot
from covote.adaptive.replay import replay
from covote.adaptive.subsets import with_votes
from covote.aggregation.evidence import Evidence, Floats, Ints, turns
from covote.aggregation.panel.validation import deal_folds

PEOPLE, BALANCED, ADAPTIVE = "people alone", "balanced with the model", "adaptive"
FOLDS, GROWTH = 4, 0.3
# A small pilot is tried more often, or chance alone would put its curves in the wrong order.
MIN_REPEATS, MAX_REPEATS, TRIED_ITEMS = 3, 10, 1_000
TAILS = (0.05, 0.95)


@dataclass(frozen=True)
class Point:
    method: str
    votes_per_item: float
    accuracy: float
    low: float
    high: float


def forecast(
    pilot: Pilot,
    most_votes: int,
    rng: np.random.Generator,
    watch: Callable[[range], Iterable[int]] = iter,
) -> list[Point]:
    """Return each method's points, from its fewest votes an item up to `most_votes`."""
    counts = range(most_votes + 1)
    steps = _steps(most_votes)
    wanted: dict[str, Sequence[float]] = {PEOPLE: counts[1:], ADAPTIVE: steps}
    if pilot.sample.scores or pilot.sample.embeddings:
        wanted[BALANCED] = counts
    rights: dict[str, list[Floats]] = {method: [] for method in wanted}
    repeats = min(max(TRIED_ITEMS // len(pilot.sample.items), MIN_REPEATS), MAX_REPEATS)
    for _ in watch(range(repeats)):
        trial = Trial(pilot, most_votes, rng)
        rights[PEOPLE].append(trial.balanced(counts[1:], aided=False))
        rights[ADAPTIVE].append(trial.adaptive(steps))
        if BALANCED in rights:
            rights[BALANCED].append(trial.balanced(counts))
    return [
        summarise(method, votes, right, pilot.sample.image)
        for method in (PEOPLE, BALANCED, ADAPTIVE)
        if method in wanted
        for votes, right in zip(wanted[method], np.mean(rights[method], axis=0), strict=True)
    ]


class Trial:
    """One draw of folds, of the order of votes, and of the votes that the pilot lacks.

    Its methods say whether each item's label was right, as (number of votes, item).
    """

    def __init__(self, pilot: Pilot, most_votes: int, rng: np.random.Generator) -> None:
        filled = fill_up(pilot.sample, most_votes, pilot.accuracy, rng)
        real, everything = len(pilot.sample.votes), len(filled.votes)
        order = np.append(rng.permutation(real), np.arange(real, everything))
        turn = turns(filled.votes.item, order)
        self._recorded, self._turn = with_votes(filled, turn < most_votes), turn[turn < most_votes]
        shuffled = rng.permutation(filled.image.max() + 1)[filled.image]
        self._fold, self._rng = deal_folds(shuffled, filled.gold, FOLDS), rng

    def balanced(self, counts: Iterable[int], aided: bool = True) -> Floats:
        recorded = self._recorded if aided else replace(self._recorded, scores=[], embeddings=None)
        return np.array([self._right(with_votes(recorded, self._turn < count)) for count in counts])

    def adaptive(self, steps: Sequence[float]) -> Floats:
        rounds = list(replay(self._recorded, self._fold, self._rng, 0, GROWTH))
        rights = np.array([one.predicted.label == self._recorded.gold for one in rounds], float)
        spent = [one.bought.mean() for one in rounds]
        return np.array([np.interp(steps, spent, right) for right in rights.T]).T

    def _right(self, evidence: Evidence) -> Floats:
        label = predict_held_out(evidence, self._fold, np.zeros(len(evidence.votes), bool)).label
        return np.asarray(label == evidence.gold, float)


def summarise(method: str, votes: float, right: Floats, image: Ints) -> Point:
    """The interval allows for the pilot being a sample, in which an image's items fail together."""
    mean = float(right.mean())
    by_image = np.bincount(image, right - mean)
    repeats = max(float(by_image @ by_image) / (len(right) * mean * (1 - mean) + 1e-9), 1)
    size = len(right) / repeats
    low, high = betaincinv(size * mean + 0.5, size * (1 - mean) + 0.5, TAILS)
    return Point(method, votes, mean, min(float(low), mean), max(float(high), mean))


def _steps(most_votes: int) -> list[float]:
    """Close together at first, where an adaptive curve is steep."""
    early = [0.0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.8, 1.0, 1.25, 1.5, 1.75, 2.0, 2.5]
    return [step for step in early if step <= most_votes] + list(range(3, most_votes + 1))
