"""Participants' records: making, finding and changing them."""

import math
import secrets
import time
from collections import namedtuple
from statistics import median
from typing import Any

from sqlalchemy import Connection, bindparam, select

from covote.core.errors import InputError, suggestion
from covote.study.allocation.slots import Participant, settle_holder
from covote.study.database.schema import Stage, participants, slots
from covote.study.folder import Study
from covote.study.refusals import UnknownTokenError

# No 0, O, 1, I or L, since people copy codes by hand.
CODE_LETTERS = "23456789ABCDEFGHJKMNPQRSTUVWXYZ"

_BY_TOKEN = select(participants).where(participants.c.token == bindparam("token"))
_EVERYONE = (
    select(
        *(column for column in participants.c if column.name != "closing_answers"),
        slots.c.number.is_not(None).label("holds_slot"),
    )
    .outerjoin(slots, slots.c.holder_id == participants.c.id)
    .order_by(participants.c.id)
)
# Its fields are several times quicker to read than a Row's.
_Person = namedtuple("_Person", _EVERYONE.selected_columns.keys())  # type: ignore[misc]
_INSERT = participants.insert().returning(participants)
_UPDATE = participants.update().where(participants.c.id == bindparam("person"))


def add_person(
    connection: Connection, worker_hash: str, worker_id: str | None, test_run: bool, now: float
) -> Participant:
    new = {
        "test_run": test_run,
        "worker_id": worker_id,
        "worker_hash": worker_hash,
        "pseudonym": ("simulated-" if test_run else "p-") + secrets.token_hex(5),
        "token": secrets.token_urlsafe(24),
        "completion_code": "".join(secrets.choice(CODE_LETTERS) for _ in range(8)),
        "stage": Stage.ARRIVED,
        "holds_until": 0,
        "arrived_at": now,
    }
    return connection.execute(_INSERT, new).one()


def by_token(connection: Connection, token: str) -> Participant:
    person = connection.execute(_BY_TOKEN, {"token": token}).first()
    if person is None:
        raise UnknownTokenError
    return person


def everyone(connection: Connection, test_runs: bool) -> list[Any]:
    """In order of arrival, with `holds_slot` and without their closing answers."""
    rows = connection.execute(_EVERYONE.where(participants.c.test_run == test_runs))
    return list(map(_Person._make, rows.all()))


def by_pseudonym(connection: Connection, pseudonym: str) -> Participant:
    named = select(participants).where(participants.c.pseudonym == pseudonym)
    person = connection.execute(named).first()
    if person is None:
        hint = suggestion(pseudonym, connection.scalars(select(participants.c.pseudonym)))
        raise InputError(
            f"The study has no participant {pseudonym!r}.{hint} "
            "The export's participants.csv lists their pseudonyms."
        )
    return person


def outcome(person: Participant) -> Stage:
    """The stage that decides their pay. Withdrawing after the last trial forfeits none."""
    return Stage(person.stage) if person.finished_at is None else Stage.FINISHED


def median_minutes(study: Study) -> float:
    """How long real finishers took from consent to their last answer, or NaN."""
    taken = select(participants.c.finished_at - participants.c.consented_at).where(
        ~participants.c.test_run, participants.c.finished_at.is_not(None)
    )
    with study.database.read() as connection:
        seconds = list(connection.scalars(taken))
    return float(median(seconds)) / 60 if seconds else math.nan


def update_person(connection: Connection, person: Participant, **values: Any) -> None:
    connection.execute(_UPDATE, {"person": person.id, **values})


def set_exclusion(study: Study, pseudonym: str, reason: str | None) -> None:
    """Exclude a participant's votes and free their slot; with no reason, undo that."""
    with study.database.write() as connection:
        person = by_pseudonym(connection, pseudonym)
        update_person(connection, person, excluded_for=reason)
        settle_holder(connection, person, time.time())
