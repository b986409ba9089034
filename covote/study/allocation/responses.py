"""The answers that count, or will if their participants finish."""

from dataclasses import dataclass

import pandas as pd
from sqlalchemy import ColumnElement, Connection, and_, func, select

from covote.study.allocation.counting import COUNTS
from covote.study.budget import read_budget, reserved
from covote.study.database import LOCK_WAIT_SECONDS
from covote.study.database.frames import read_frame
from covote.study.database.schema import (
    CONFIDENCES,
    SLIDER_TOP,
    TIMED_OUT,
    UNDER_WAY,
    Stage,
    participants,
    trials,
)
from covote.study.participant import HOLDS_SLOT

_FINISHED = participants.c.stage == Stage.FINISHED
# Each third of a slider stands for a level.
LEVELS = {
    str(value): CONFIDENCES[value * len(CONFIDENCES) // (SLIDER_TOP + 1)]
    for value in range(SLIDER_TOP + 1)
} | {level: level for level in CONFIDENCES}


@dataclass(frozen=True)
class Tally:
    """Cheap to read, and differs whenever the answers do."""

    finishers: int
    finisher_ids: int  # their sum
    ids: int
    answers: int
    counted: tuple[float, ...]  # differs whenever the answers that count already do


def tally(connection: Connection, test_run: bool, now: float) -> Tally:
    totals = select(
        func.count().filter(_FINISHED),
        func.sum(participants.c.id).filter(_FINISHED),
        func.sum(participants.c.id),
        func.sum(participants.c.answered),
        func.sum(participants.c.id).filter(COUNTS),
        func.sum(participants.c.answered).filter(COUNTS),
        func.max(participants.c.holds_until).filter(COUNTS, participants.c.in_team),
    )
    row = connection.execute(totals.select_from(participants).where(_counting(test_run, now))).one()
    finishers, finisher_ids, ids, answers = (int(total or 0) for total in row[:4])
    counted = tuple(float(total or 0) for total in row[4:])
    return Tally(finishers, finisher_ids, ids, answers, counted)


def read_responses(connection: Connection, test_run: bool, now: float) -> pd.DataFrame:
    answered = (
        select(
            *trials.c["participant_id", "item_id", "label", "confidence", "asked"],
            (_FINISHED | participants.c.in_team).label("finished"),
        )
        .select_from(participants.join(trials))
        .where(_counting(test_run, now), trials.c.label != TIMED_OUT)
        .order_by(trials.c.participant_id, trials.c.position)
    )
    found = read_frame(answered, connection)
    return found.assign(confidence=found["confidence"].map(LEVELS))


def on_their_way(
    connection: Connection, test_run: bool, known: dict[int, int], since: float, now: float
) -> list[tuple[int, str]]:
    """The item and reason of each trial that is dealt, and was not known at the time `since`.

    `known` holds each participant's number of answers then.
    """
    lately = since - LOCK_WAIT_SECONDS  # An answer's time is taken before it is committed.
    dealt = (
        select(*trials.c["participant_id", "position", "item_id", "asked"])
        .select_from(participants.join(trials))
        .where(
            _counting(test_run, now),
            func.coalesce(participants.c.finished_at, now) > lately,
            func.coalesce(trials.c.answered_at, now) > lately,
            ~participants.c.in_team | (participants.c.holds_until > now),
        )
    )
    return [
        (item, asked)
        for person, position, item, asked in connection.execute(dealt)
        if position >= known.get(person, 0)
    ]


def promised(connection: Connection, test_run: bool) -> int:
    """The most that those who have ended are owed, in cents with fees."""
    ended = participants.c.test_run == test_run, participants.c.stage.not_in(UNDER_WAY)
    return reserved(connection, read_budget(connection), and_(*ended))


def _counting(test_run: bool, now: float) -> ColumnElement[bool]:
    at_work = (participants.c.stage == Stage.WORKING) & (participants.c.holds_until > now)
    return (participants.c.test_run == test_run) & (COUNTS | (at_work & HOLDS_SLOT))
