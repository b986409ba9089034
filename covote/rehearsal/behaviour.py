"""How a simulated participant answers."""

import math
import random
from dataclasses import dataclass
from functools import cache
from statistics import NormalDist
from typing import Any

import numpy as np

from covote.study.database.schema import CONFIDENCES
from covote.study.tasks.filtering import AGREE, DISAGREE, UNSURE

# From the ratings of ImageNet-16H (Steyvers et al. 2022), at these noise levels:
OMEGAS = (80, 95, 110, 125)
# the share of low, medium and high ratings,
RATED = ((0.09, 0.14, 0.25, 0.44), (0.16, 0.21, 0.23, 0.23), (0.75, 0.64, 0.52, 0.33))
# and how often each was right.
RIGHT = ((0.55, 0.47, 0.41, 0.33), (0.79, 0.83, 0.77, 0.70), (0.96, 0.95, 0.93, 0.87))

# Our assumptions: the parts of an answer's quality that are due to the item and to the person,
ITEM_VARIANCE, PERSON_VARIANCE = 0.45, 0.05
# and how often an error is the item's one tempting class.
LURE_RATE = 0.4
# For filtering, by the right answer: how often they agree, disagree and do not know.
JUDGED = {AGREE: (0.8, 0.15, 0.05), DISAGREE: (0.3, 0.6, 0.1)}


@dataclass(frozen=True)
class Item:
    name: str
    condition: str
    truth: str


@cache
def _outcomes(condition: str) -> tuple[list[tuple[bool, str]], list[float]]:
    """Each (right, confidence) from worst to best, and their cumulative chances."""
    # Beyond the measured levels the nearest one serves; without noise, the mildest.
    omega = float(condition) if condition.isdecimal() else 0
    rated, right = (np.array([np.interp(omega, OMEGAS, row) for row in t]) for t in (RATED, RIGHT))
    chances = np.concatenate([rated * (1 - right), rated * right]) / rated.sum()
    kinds = [(is_right, level) for is_right in (False, True) for level in CONFIDENCES]
    return kinds, chances.cumsum().tolist()


def ease(item: Item, seed: int) -> float:
    """A standard normal that every simulated observer of the item shares."""
    return random.Random(f"ease {seed} {item.name}").gauss()


class Person:
    """People err on the same items, while each level keeps its measured rates."""

    def __init__(self, classes: list[str], seed: int, number: int) -> None:
        self._classes, self._seed = classes, seed
        self._rng = random.Random(f"person {seed} {number}")
        self._skill = self._rng.gauss()

    def trials_done(self, trials: int, dropout: float) -> int:
        return self._rng.randrange(trials) if self._rng.random() < dropout else trials

    def answer(self, trial: int, item: Item) -> dict[str, Any]:
        quality = (
            math.sqrt(ITEM_VARIANCE) * ease(item, self._seed)
            + math.sqrt(PERSON_VARIANCE) * self._skill
            + math.sqrt(1 - ITEM_VARIANCE - PERSON_VARIANCE) * self._rng.gauss()
        )
        kinds, limits = _outcomes(item.condition)
        rank = NormalDist().cdf(quality)
        right, confidence = kinds[sum(rank > limit for limit in limits[:-1])]
        choice_ms = round(4000 * math.exp(0.35 * (self._rng.gauss() - quality)))
        return {
            "trial": trial,
            "label": item.truth if right else self._mistake(item),
            "confidence": confidence,
            "choice_ms": choice_ms,
            "rating_ms": choice_ms + self._rng.randrange(500, 1500),
        }

    def _mistake(self, item: Item) -> str:
        lured = self._rng.random() < LURE_RATE
        rng = random.Random(f"lure {self._seed} {item.name}") if lured else self._rng
        return rng.choice([name for name in self._classes if name != item.truth])


class Judge(Person):
    """One who filters proposals."""

    def answer(self, trial: int, item: Item) -> dict[str, Any]:
        (label,) = self._rng.choices((AGREE, DISAGREE, UNSURE), JUDGED[item.truth])
        taken = round(9000 * math.exp(0.35 * self._rng.gauss()))
        return {"trial": trial, "label": label, "choice_ms": taken, "rating_ms": taken}


PEOPLE = {"classification": Person, "filtering": Judge}
