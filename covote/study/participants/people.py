"""Makes participants' records, and finds them."""

import math
import secrets
from collections.abc import Iterable
from statistics import median

from sqlalchemy import Connection, bindparam, select

from covote.core.errors import InputError, suggestion
from covote.study.database.schema import Stage, participants
from covote.study.participant import Participant, people_where, read_people, reread
from covote.study.refusals import UnknownTokenError

# No 0, O, 1, I or L, since people copy codes by hand.
CODE_LETTERS = "23456789ABCDEFGHJKMNPQRSTUVWXYZ"

_BY_TOKEN = people_where(participants.c.token == bindparam("token"))
_BY_HASH = people_where(participants.c.worker_hash == bindparam("hash"))
_INSERT = participants.insert().returning(participants.c.id)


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
    return reread(connection, connection.execute(_INSERT, new).scalar_one())


def by_token(connection: Connection, token: str) -> Participant:
    for person in read_people(connection, _BY_TOKEN, token=token):
        return person
    raise UnknownTokenError


def by_worker_hash(connection: Connection, worker_hash: str) -> Participant | None:
    return next(iter(read_people(connection, _BY_HASH, hash=worker_hash)), None)


def by_pseudonym(connection: Connection, pseudonym: str) -> Participant:
    for person in read_people(connection, people_where(participants.c.pseudonym == pseudonym)):
        return person
    hint = suggestion(pseudonym, connection.scalars(select(participants.c.pseudonym)))
    raise InputError(
        f"The study has no participant {pseudonym!r}.{hint} "
        "The export's participants.csv lists their pseudonyms."
    )


def everyone(connection: Connection, test_runs: bool) -> list[Participant]:
    """In order of arrival."""
    return read_people(connection, people_where(participants.c.test_run == test_runs))


def median_minutes(people: Iterable[Participant]) -> float:
    """How long the finishers among them took, or NaN."""
    taken = [person.minutes for person in people if person.minutes is not None]
    return median(taken) if taken else math.nan
