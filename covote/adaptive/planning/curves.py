"""Tries each way of asking on a pilot, scoring every item by a fit that was not told its class."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import betaincinv, ndtri

from covote.adaptive.audit import predict_held_out
from covote.adaptive.planning.crowd import fill_up
from covote.adaptive.planning.pilot import Pilot
from covote.adaptive.replay import Round, replay
from covote.adaptive.subsets import with_votes
from covote.aggregation.evidence import Evidence, Floats, Ints, turns
from covote.aggregation.panel.validation import Watch, deal_folds

PEOPLE, BALANCED, ADAPTIVE = "people alone", "balanced with the model", "adaptive"
FOLDS, GROWTH = 4, 0.3
# A small pilot is tried more often, or chance alone would put its curves in the wrong order.
MIN_REPEATS, MAX_REPEATS, TRIED_ITEMS = 3, 10, 1_000
TAILS = (0.05, 0.95)
DECIMALS = 3  # As shown, so that no verdict turns on a digit that the reader cannot see.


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
    unlabelled: int,
    rng: np.random.Generator,
    watch: Watch = iter,
) -> list[Point]:
    """Return each method's points, from its fewest votes an item up to `most_votes`.

    They forecast the accuracy on a job with so many `unlabelled` items.
    """
    counts = range(most_votes + 1)
    steps = _steps(most_votes)
    wanted: dict[str, Sequence[float]] = {PEOPLE: counts[1:], ADAPTIVE: steps}
    if pilot.sample.scores or pilot.sample.embeddings:
        wanted[BALANCED] = counts
    rights: dict[str, list[Floats]] = {method: [] for method in wanted}
    for run in dry_runs(pilot, most_votes, rng, watch):
        rights[PEOPLE].append(run.balanced(counts[1:], aided=False))
        rights[ADAPTIVE].append(run.adaptive(steps))
        if BALANCED in rights:
            rights[BALANCED].append(run.balanced(counts))
    points = []
    for method in (method for method in (PEOPLE, BALANCED, ADAPTIVE) if method in wanted):
        for votes, right in zip(wanted[method], np.stack(rights[method], axis=1), strict=True):
            # An adaptive study may give any one item all the votes.
            is_simulated = pilot.lacks(most_votes if method == ADAPTIVE and votes else votes)
            found = summarise(right, pilot.sample.image, unlabelled, is_simulated)
            points.append(Point(method, votes, *found))
    return points


def dry_runs(
    pilot: Pilot, most_votes: int, rng: np.random.Generator, watch: Watch = iter
) -> Iterator["DryRun"]:
    """From the one in which simulated votes add most, to the one in which they add least."""
    repeats = min(max(TRIED_ITEMS // len(pilot.sample.items), MIN_REPEATS), MAX_REPEATS)
    for repeat in watch(range(repeats)):
        yield DryRun(pilot, most_votes, _quantiles(repeats)[repeat], rng)


def _quantiles(repeats: int) -> Floats:
    return (np.arange(repeats) + 0.5) / repeats


class DryRun:
    """One draw of folds, of the order of votes, and of the votes that the pilot lacks.

    Its methods say whether each item's label was right, as (number of votes, item).
    """

    def __init__(
        self, pilot: Pilot, most_votes: int, quantile: float, rng: np.random.Generator
    ) -> None:
        filled = fill_up(pilot.sample, most_votes, pilot.accuracy, rng, quantile)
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
        rounds = replay(self._recorded, self._fold, self._rng, 0, GROWTH)
        return right_at(steps, rounds, self._recorded.gold)

    def _right(self, evidence: Evidence) -> Floats:
        label = predict_held_out(evidence, self._fold, np.zeros(len(evidence.votes), bool)).label
        return np.asarray(label == evidence.gold, float)


def right_at(steps: Sequence[float], rounds: Iterable[Round], truth: Ints) -> Floats:
    """Whether each label was right, as (step, item), interpolated at so many votes an item."""
    spent, rights = [], []
    for one in rounds:
        spent.append(one.bought.mean())
        rights.append(one.predicted.label == truth)
        if spent[-1] >= steps[-1]:
            break
    return np.array([np.interp(steps, spent, right) for right in np.array(rights, float).T]).T


def summarise(
    rights: Floats, image: Ints, unlabelled: int, is_simulated: bool
) -> tuple[float, float, float]:
    """Return the accuracy and its 90% interval. `rights` is (dry run, item).

    The pilot and the job are both samples, in which an image's items fail together. Where votes
    were simulated, the interval also allows for not knowing how much such votes add.
    """
    right = rights.mean(axis=0)
    mean = float(right.mean())
    one_item, by_image = mean * (1 - mean) + 1e-9, np.bincount(image, right - mean)
    design_effect = max(float(by_image @ by_image) / (len(right) * one_item), 1)
    variance = one_item * design_effect * (1 / len(right) + 1 / unlabelled)
    if is_simulated and len(rights) > 1:
        # The slope of accuracy on a normal score is its standard deviation over the posterior.
        variance += np.polyfit(ndtri(_quantiles(len(rights))), rights.mean(axis=1), 1)[0] ** 2
    size = one_item / variance
    low, high = betaincinv(size * mean + 0.5, size * (1 - mean) + 0.5, TAILS).tolist()
    return round(mean, DECIMALS), round(min(low, mean), DECIMALS), round(max(high, mean), DECIMALS)


def _steps(most_votes: int) -> list[float]:
    """Close together at first, where an adaptive curve is steep."""
    early = [0.0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.8, 1.0, 1.25, 1.5, 1.75, 2.0, 2.5]
    return [step for step in early if step <= most_votes] + list(range(3, most_votes + 1))
