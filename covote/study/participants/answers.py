"""Stores answers. They are most of a study's writes, so they touch only the columns they need."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field
from sqlalchemy import Connection, Text, bindparam, func, select

from covote.study.database.schema import (
    ABSTENTIONS,
    SLIDER_TOP,
    TIMED_OUT,
    SeenBefore,
    Stage,
    participants,
    trials,
)
from covote.study.participant import Participant, reread, update_person
from covote.study.participants.admission import QUIET_SECONDS
from covote.study.participants.catching import apply_catch_rule
from covote.study.participants.people import by_token
from covote.study.participants.stages import Stages
from covote.study.refusals import MalformedError, OutOfTurnError, UnknownTokenError
from covote.study.settings.procedure import Procedure

MAX_MILLISECONDS = 2**31 - 1

Milliseconds = Annotated[int, Field(ge=0, le=MAX_MILLISECONDS)]
Measure = Annotated[float, Field(ge=0, le=MAX_MILLISECONDS)]
Slid = Annotated[int, Field(ge=0, le=SLIDER_TOP)]

_POSITION = select(
    *participants.c["id", "stage", "started_at", "answered", "holds_until", "seen_at"],
    *participants.c["group", "catches"],
).where(participants.c.token == bindparam("token"))
_THEIRS = trials.c.participant_id == bindparam("person"), trials.c.position == bindparam("trial")
_LABEL = select(trials.c.label).where(*_THEIRS)
_CHANGE = trials.update().where(*_THEIRS)
_STORE = _CHANGE.values(
    seen_before=func.coalesce(
        bindparam("known", type_=Text), trials.c.seen_before, SeenBefore.NO.value
    )
)
_ADVANCE = participants.update().where(participants.c.id == bindparam("person"))


class Answer(BaseModel):
    """Both times run from the moment that the picture, or the advice after it, was painted."""

    model_config = ConfigDict(strict=True, extra="forbid")

    trial: int = Field(ge=0, le=2**31 - 1)  # its number in the session
    label: str  # `TIMED_OUT` if the deadline passed
    confidence: Literal["low", "medium", "high"] | Slid | None = None
    choice_ms: Milliseconds
    rating_ms: Milliseconds
    away_ms: Milliseconds = 0
    repeated: bool = False  # the browser knows that it has shown this picture before
    size_px: Annotated[int, Field(ge=0, le=100_000)] | None = None
    device: Literal["desktop", "tablet", "phone"] | None = None
    exposure_ms: Measure | None = None
    exposure_frames: Milliseconds | None = None
    frame_ms: Measure | None = None


def store_answers(connection: Connection, stages: Stages, token: str, answers: list[Answer]) -> int:
    """Return how many trials are complete now. After advice, an answer is the final one."""
    if not (found := connection.execute(_POSITION, {"token": token}).all()):
        raise UnknownTokenError
    [(person_id, stage, started_at, before, holds_until, seen_at, group, caught)] = found
    now, total = stages.clock(), stages.total
    if stage not in (Stage.WORKING, Stage.FINISHED) or started_at is None:
        raise OutOfTurnError("The trials are not open.")
    if before == 0:
        stages.refuse_if_stale(connection)
    procedure, labels = stages.procedure(group), stages.labels(connection)
    rows = [_row(answer, procedure, labels, person_id, now) for answer in answers]
    catches, done = stages.catch_trials(person_id), before + len(caught or ())
    if not (new := _new_rows(rows, done, total and total + len(catches.pictures))):
        return int(done)
    right = [
        row["label"] == picture.label
        for row in new
        if (picture := catches.pictures.get(row["trial"]))
    ]
    done += len(new)
    new = [
        row | {"trial": catches.position(row["trial"])}
        for row in new
        if row["trial"] not in catches.pictures
    ]
    stored = before + len(new)
    if stages.team and connection.execute(_LABEL, _key(new[-1])).first() is None:
        raise OutOfTurnError("That picture has not been shown.")
    finals = [procedure.advice == "after" and _is_final(connection, row) for row in new]
    if now >= min(holds_until, seen_at + QUIET_SECONDS):  # their reserve may have lapsed
        stages.claim(connection, reread(connection, person_id))
    if (dealer := stages.dealer) and dealer.due(stored) > dealer.due(before):
        dealer.deal(connection, by_token(connection, token), dealer.due(stored))
    for row, is_final in zip(new, finals, strict=True):
        connection.execute(*((_CHANGE, _as_final(row)) if is_final else (_STORE, row)))
    until = now + stages.idle_seconds
    connection.execute(
        _ADVANCE, {"person": person_id, "answered": stored, "holds_until": until, "seen_at": now}
    )
    if right:
        session = stages.experiment.session
        apply_catch_rule(connection, reread(connection, person_id), session, now, right)
    if stored == total:
        person = update_person(connection, by_token(connection, token), finished_at=now)
        stages.move(connection, person, Stage.FINISHED)
    return int(done)


def store_first_answer(
    connection: Connection, stages: Stages, person: Participant, answer: Answer
) -> None:
    """The answer that comes before advice. It stands, though the trial is not complete."""
    procedure, now = stages.procedure(person.group), stages.clock()
    row = _row(answer, procedure, stages.labels(connection), person.id, now)
    catches = stages.catch_trials(person.id)
    if procedure.advice != "after" or answer.label == TIMED_OUT or answer.trial in catches.pictures:
        raise MalformedError("No advice follows this answer.")
    if not person.is_at_work or answer.trial > person.trials_done:
        raise OutOfTurnError("This trial is not open.")
    row["trial"] = catches.position(answer.trial)
    stages.refuse_if_stale(connection)
    if connection.scalar(_LABEL, _key(row)) is None:
        connection.execute(_STORE, row)
        stages.keep_at_work(connection, person)


def take_back(connection: Connection, stages: Stages, person: Participant, trial: int) -> int:
    """Delete a team member's last answer, if it is this trial's. Return how many remain."""
    if not (stages.team and person.is_at_work):
        raise OutOfTurnError("An answer cannot be taken back here.")
    if trial != person.answered - 1:  # sent again, or another tab has moved on
        return person.answered
    cleared = dict.fromkeys(["label", "confidence", "answered_at"])
    key = {"person": person.id, "trial": trial}
    connection.execute(_CHANGE, {**key, **cleared, "seen_before": SeenBefore.YES.value})
    stages.keep_at_work(connection, update_person(connection, person, answered=trial))
    return trial


def _row(
    answer: Answer, procedure: Procedure, labels: Mapping[str, str], person: int, now: float
) -> dict[str, Any]:
    timed_out = answer.label == TIMED_OUT and procedure.deadline_ms is not None
    if not (timed_out or answer.label in labels):
        raise MalformedError("A label is not one of the study's answers.")
    unrated = timed_out or (procedure.abstain and answer.label in ABSTENTIONS)
    wanted = "none" if unrated else procedure.confidence
    if wanted != {str: "levels", int: "slider"}.get(type(answer.confidence), "none"):
        raise MalformedError(f"An answer takes {'no' if wanted == 'none' else 'a'} confidence.")
    row = {"person": person, "answered_at": now, **vars(answer)}
    row["label"] = labels.get(answer.label, TIMED_OUT)
    row["confidence"] = None if answer.confidence is None else str(answer.confidence)
    row["known"] = SeenBefore.YES.value if row.pop("repeated") else None
    return row


def _key(row: dict[str, Any]) -> dict[str, int]:
    return {"person": row["person"], "trial": row["trial"]}


def _is_final(connection: Connection, row: dict[str, Any]) -> bool:
    """A missed deadline ends the trial with no advice. Any other answer needs a first one."""
    has_first = connection.scalar(_LABEL, _key(row)) is not None
    if has_first == (row["label"] == TIMED_OUT):
        raise OutOfTurnError("A first answer comes before the advice, and a second one after it.")
    return has_first


def _as_final(row: dict[str, Any]) -> dict[str, Any]:
    final = {"final_label": "label", "final_confidence": "confidence", "final_ms": "rating_ms"}
    return _key(row) | {column: row[name] for column, name in final.items()}


def _new_rows(rows: list[dict[str, Any]], stored: int, total: int | None) -> list[dict[str, Any]]:
    new: list[dict[str, Any]] = []
    for row in rows:
        if total is not None and row["trial"] >= total:
            raise MalformedError("There is no such trial.")
        if row["trial"] > (due := stored + len(new)):
            raise OutOfTurnError(f"Trial {due} has no answer yet.")
        if row["trial"] == due:
            new.append(row)
    return new
