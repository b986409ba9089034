"""How a simulated participant answers."""

import math
import random
from dataclasses import dataclass
from functools import cache
from statistics import NormalDist
from typing import Any

import numpy as np

from covote.study.database.schema import ABSTENTIONS, CONFIDENCES, SLIDER_TOP, TIMED_OUT
from covote.study.settings.procedure import Procedure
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
# Each class is this much less tempting than the next nearer one.
RIVAL_FALL = 0.7
RELIANCE = 0.3  # how often they take advice that differs from their own answer
INATTENTIVE = 0.1  # the share of people who guess at catch trials
USUAL_MS, FRAME_MS = 4000, 1000 / 60
# For filtering, by the right answer: how often they agree, disagree and do not know.
JUDGED = {AGREE: (0.8, 0.15, 0.05), DISAGREE: (0.3, 0.6, 0.1)}


@dataclass(frozen=True)
class Item:
    name: str
    condition: str
    truth: str
    rivals: tuple[str, ...] = ()  # the wrong classes that it is nearest to, in order


@dataclass(frozen=True)
class Conduct:
    accuracy: float | None = None  # by default, that of people at each noise level
    reliance: float = RELIANCE


@cache
def _outcomes(condition: str, accuracy: float | None) -> tuple[list[tuple[bool, str]], list[float]]:
    """Each (right, confidence) from worst to best, and their cumulative chances."""
    # Beyond the measured levels the nearest one serves; without noise, the mildest.
    omega = float(condition) if condition.isdecimal() else 0
    rated, right = (np.array([np.interp(omega, OMEGAS, row) for row in t]) for t in (RATED, RIGHT))
    chances = np.concatenate([rated * (1 - right), rated * right]) / rated.sum()
    if accuracy is not None:
        halves = chances.reshape(2, -1)
        shares = np.array([[1 - accuracy], [accuracy]])
        chances = (shares * halves / halves.sum(axis=1, keepdims=True)).ravel()
    kinds = [(is_right, level) for is_right in (False, True) for level in CONFIDENCES]
    return kinds, chances.cumsum().tolist()


def ease(item: Item, seed: int) -> float:
    """A standard normal that every simulated observer of the item shares."""
    return random.Random(f"ease {seed} {item.name}").gauss()


class Person:
    """People err on the same items, while each level keeps its measured rates."""

    def __init__(
        self, classes: list[str], seed: int, number: int, conduct: Conduct | None = None
    ) -> None:
        self._classes, self._seed, self._conduct = classes, seed, conduct or Conduct()
        self._rng = random.Random(f"person {seed} {number}")
        self._skill = self._rng.gauss()
        self._is_attentive = random.Random(f"attention {seed} {number}").random() >= INATTENTIVE

    def trials_done(self, trials: int, dropout: float) -> int:
        return self._rng.randrange(trials) if self._rng.random() < dropout else trials

    def answer(self, trial: int, item: Item) -> dict[str, Any]:
        # A stated accuracy holds for each person, since a few would not average out.
        skill = self._skill if self._conduct.accuracy is None else self._rng.gauss()
        quality = (
            math.sqrt(ITEM_VARIANCE) * ease(item, self._seed)
            + math.sqrt(PERSON_VARIANCE) * skill
            + math.sqrt(1 - ITEM_VARIANCE - PERSON_VARIANCE) * self._rng.gauss()
        )
        kinds, limits = _outcomes(item.condition, self._conduct.accuracy)
        rank = NormalDist().cdf(quality)
        right, confidence = kinds[sum(rank > limit for limit in limits[:-1])]
        choice_ms = round(USUAL_MS * math.exp(0.35 * (self._rng.gauss() - quality)))
        return {
            "trial": trial,
            "label": item.truth if right else self._mistake(item),
            "confidence": confidence,
            "choice_ms": choice_ms,
            "rating_ms": choice_ms + self._rng.randrange(500, 1500),
        }

    def following(self, procedure: Procedure, answer: dict[str, Any]) -> dict[str, Any]:
        """The answer as this procedure takes it. A short exposure makes nobody less accurate."""
        answer, level = dict(answer), answer.get("confidence")
        if exposure := procedure.exposure_ms:
            frames = max(round(exposure / FRAME_MS), 1)
            answer |= {"exposure_frames": frames, "exposure_ms": round(frames * FRAME_MS, 1)}
            answer["frame_ms"] = round(FRAME_MS, 1)
        if procedure.one_look:
            opens, deadline = (exposure or 0) + (procedure.mask_ms or 0), procedure.deadline_ms
            haste = min((deadline - opens) / (2.5 * USUAL_MS), 1) if deadline else 1
            for name in ("choice_ms", "rating_ms"):
                answer[name] = opens + round(haste * answer[name])
            if deadline and answer["choice_ms"] > deadline:
                answer |= {"label": TIMED_OUT, "choice_ms": deadline, "rating_ms": deadline}
        if procedure.confidence == "none" or answer["label"] in (TIMED_OUT, *ABSTENTIONS):
            answer |= {"confidence": None, "rating_ms": answer["choice_ms"]}
        elif procedure.confidence == "slider":
            share = (CONFIDENCES.index(str(level)) + self._rng.random()) / len(CONFIDENCES)
            answer["confidence"] = round(SLIDER_TOP * share)
        return answer | {"size_px": procedure.size_px}

    def advised(self, answer: dict[str, Any], advice: str) -> dict[str, Any]:
        """They take right and wrong advice alike, however sure they or the model were."""
        return answer | {"label": advice} if self._rng.random() < self._conduct.reliance else answer

    def answer_catch(self, trial: int, truth: str) -> dict[str, Any]:
        label = truth if self._is_attentive else self._rng.choice(self._classes)
        times = {"choice_ms": USUAL_MS, "rating_ms": USUAL_MS}
        return {"trial": trial, "label": label, "confidence": CONFIDENCES[-1], **times}

    def _mistake(self, item: Item) -> str:
        lured = self._rng.random() < LURE_RATE
        rng = random.Random(f"lure {self._seed} {item.name}") if lured else self._rng
        if item.rivals:
            pull = [RIVAL_FALL**rank for rank in range(len(item.rivals))]
            return rng.choices(item.rivals, pull)[0]
        return rng.choice([name for name in self._classes if name != item.truth])


class Judge(Person):
    """One who filters proposals."""

    def answer(self, trial: int, item: Item) -> dict[str, Any]:
        (label,) = self._rng.choices((AGREE, DISAGREE, UNSURE), JUDGED[item.truth])
        taken = round(9000 * math.exp(0.35 * self._rng.gauss()))
        return {"trial": trial, "label": label, "choice_ms": taken, "rating_ms": taken}
