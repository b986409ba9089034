"""Stores answers. They are most of a study's writes, so they touch only the columns they need."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field
from sqlalchemy import Connection, Text, bindparam, func, select

from covote.study.database.schema import SeenBefore, Stage, participants, trials
from covote.study.participant import reread, update_person
from covote.study.participants.admission import QUIET_SECONDS
from covote.study.participants.people import by_token
from covote.study.participants.stages import Stages
from covote.study.refusals import MalformedError, OutOfTurnError, UnknownTokenError

MAX_MILLISECONDS = 2**31 - 1

Milliseconds = Annotated[int, Field(ge=0, le=MAX_MILLISECONDS)]

_POSITION = select(
    *participants.c["id", "stage", "started_at", "answered", "holds_until", "seen_at"]
).where(participants.c.token == bindparam("token"))
_STORE = (
    trials.update()
    .where(trials.c.participant_id == bindparam("person"), trials.c.position == bindparam("trial"))
    .values(
        seen_before=func.coalesce(
            bindparam("known", type_=Text), trials.c.seen_before, SeenBefore.NO.value
        )
    )
)
_ADVANCE = participants.update().where(participants.c.id == bindparam("person"))


class Answer(BaseModel):
    """Both times run from the moment that the picture was painted."""

    model_config = ConfigDict(strict=True, extra="forbid")

    trial: int = Field(ge=0)
    label: str
    confidence: Literal["low", "medium", "high"] | None = None
    choice_ms: Milliseconds
    rating_ms: Milliseconds
    away_ms: Milliseconds = 0
    repeated: bool = False  # the browser knows that it has shown this picture before


def store_answers(
    connection: Connection, stages: Stages, total: int, token: str, answers: list[Answer]
) -> int:
    """Return how many of the `total` trials have an answer now."""
    if not (found := connection.execute(_POSITION, {"token": token}).all()):
        raise UnknownTokenError
    [(person_id, stage, started_at, before, holds_until, seen_at)], now = found, stages.clock()
    if stage not in (Stage.WORKING, Stage.FINISHED) or started_at is None:
        raise OutOfTurnError("The trials are not open.")
    if before == 0:
        stages.refuse_if_stale(connection)
    new = _new_answers(answers, before, total)
    stored: int = before + len(new)
    if not new:
        return stored
    if now >= min(holds_until, seen_at + QUIET_SECONDS):  # their reserve may have lapsed
        stages.claim(connection, reread(connection, person_id))
    if (dealer := stages.dealer) and dealer.due(stored) > dealer.due(before):
        dealer.deal(connection, by_token(connection, token), dealer.due(stored))
    for answer in new:
        row = {"person": person_id, "answered_at": now, **vars(answer)}
        row["known"] = SeenBefore.YES.value if row.pop("repeated") else None
        connection.execute(_STORE, row)
    until = now + stages.idle_seconds
    connection.execute(
        _ADVANCE, {"person": person_id, "answered": stored, "holds_until": until, "seen_at": now}
    )
    if stored == total:
        person = update_person(connection, by_token(connection, token), finished_at=now)
        stages.move(connection, person, Stage.FINISHED)
    return stored


def _new_answers(answers: list[Answer], stored: int, total: int) -> list[Answer]:
    new: list[Answer] = []
    for answer in answers:
        if answer.trial >= total:
            raise MalformedError("There is no such trial.")
        if answer.trial > (due := stored + len(new)):
            raise OutOfTurnError(f"Trial {due} has no answer yet.")
        if answer.trial == due:
            new.append(answer)
    return new
