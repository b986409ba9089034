"""A line for each participant, with flags that advise a look. They decide nothing."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from covote.monitoring.answers import NONE
from covote.study.allocation.counting import SURPLUS, why_uncounted
from covote.study.database.schema import UNDER_WAY, Stage
from covote.study.participant import Participant

MIN_ANSWERS = 10  # before any flag
MIN_PEERS = 3  # whose answers show how uneven the classes are
FAST_MS = 1_000
FAST_SHARE = 1 / 3  # of the usual participant's time
LOW_SHARE = 1 / 2  # of the usual participant's lead over guessing
RUN_CHANCE = 0.001  # that answers as evenly spread as the usual ones give so long a run
AWAY_SHARE, AWAY_MS = 1 / 4, 60_000

STANDINGS = {
    Stage.ARRIVED: "at consent",
    Stage.CONSENTED: "at the check",
    Stage.FAILED: "failed the check",
    Stage.WITHDRAWN: "withdrew",
}


class Line(NamedTuple):
    id: int
    pseudonym: str
    standing: str
    excluded: bool
    surplus: bool  # finished, but another's votes count for their slot
    answers: int
    right: int
    graded: int
    median_ms: float
    longest_run: int
    away_ms: int
    flags: list[str]


def standing(person: Participant, now: float) -> str:
    if person.erased_at:
        return "erased"
    if person.in_team and person.stage in UNDER_WAY:
        return "in the team"
    if person.is_idle(now):
        return "dropped out"
    return STANDINGS.get(person.stage, str(person.stage))


def roster(
    people: Sequence[Participant],
    answers: NDArray[np.void],
    truth: NDArray[np.int32],
    chance: float,
    now: float,
) -> list[Line]:
    """`truth` has the shape of `answers`, and is `NONE` where there is no answer or no gold."""
    given = answers["item"] != NONE
    counts, graded = given.sum(1), (truth != NONE).sum(1)
    right = ((truth != NONE) & (truth == answers["label"])).sum(1)
    median_ms = _medians(answers["ms"], given)
    runs, away = _longest_runs(answers["label"]), answers["away_ms"].sum(1, where=given)
    lead = right / graded.clip(1) - chance
    enough = counts >= MIN_ANSWERS
    is_graded = graded >= MIN_ANSWERS
    # Where one class holds most of the items, careful people give long runs too.
    commonest = (_longest_runs(np.sort(answers["label"], axis=1)) / counts.clip(1))[enough]
    repeat = max(chance, _usual(commonest)) if len(commonest) >= MIN_PEERS else chance
    raised = {
        "low accuracy": is_graded & (lead <= LOW_SHARE * _usual(lead[is_graded])),
        "fast": median_ms < max(FAST_MS, FAST_SHARE * _usual(median_ms[enough])),
        "long run": (runs >= MIN_ANSWERS) & (counts * repeat ** (runs - 1) < RUN_CHANCE),
        "often away": away > np.maximum(AWAY_MS, AWAY_SHARE * answers["ms"].sum(1, where=given)),
    }
    flags: list[list[str]] = [[] for _ in people]
    for flag, where in raised.items():
        for row in np.flatnonzero(enough & where):
            flags[row].append(flag)
    figures = (column.tolist() for column in (counts, right, graded, median_ms, runs, away))
    return [
        Line(
            person.id,
            person.pseudonym,
            standing(person, now),
            excluded := person.excluded_for is not None,
            why_uncounted(person.stage, excluded, person.holds_slot, person.in_team) == SURPLUS,
            *rest,
        )
        for person, *rest in zip(people, *figures, flags, strict=True)
    ]


def _usual(values: NDArray[np.float64]) -> float:
    return max(float(np.median(values)), 0) if len(values) else 0


def _medians(values: NDArray[np.int32], given: NDArray[np.bool_]) -> NDArray[np.float64]:
    ordered = np.sort(np.where(given, values, np.nan), axis=1)  # NaN comes last
    counts, rows = given.sum(1), np.arange(len(values))
    return np.asarray((ordered[rows, (counts - 1) // 2] + ordered[rows, counts // 2]) / 2)


def _longest_runs(labels: NDArray[np.int32]) -> NDArray[np.int64]:
    positions = np.arange(labels.shape[1])
    changes = np.diff(labels, axis=1, prepend=NONE) != 0
    starts = np.maximum.accumulate(np.where(changes, positions, 0), axis=1)
    return np.asarray((positions - starts + 1).max(1, where=labels != NONE, initial=0))
