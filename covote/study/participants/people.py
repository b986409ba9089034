"""Makes participants' records, and finds them."""

import math
import secrets
from collections.abc import Iterable
from statistics import median

from sqlalchemy import Connection, bindparam, select

from covote.core.errors import InputError, suggestion
from covote.study.database.schema import Stage, participants
from covote.study.folder import Study
from covote.study.participant import Participant, people_where, read_people, reread
from covote.study.participants.identity import Identity
from covote.study.refusals import UnknownTokenError

# No 0, O, 1, I or L, since people copy codes by hand.
CODE_LETTERS = "23456789ABCDEFGHJKMNPQRSTUVWXYZ"

_BY_TOKEN = people_where(participants.c.token == bindparam("token"))
# Someone who was erased before ids were folded has only the hash of their own spelling.
_BY_HASH = people_where(
    participants.c.worker_hash.in_([bindparam("exact"), bindparam("folded")])
    | (participants.c.folded_hash == bindparam("folded"))
)
_INSERT = participants.insert().returning(participants.c.id)


def new_secrets() -> dict[str, str]:
    return {
        "token": secrets.token_urlsafe(24),
        "completion_code": "".join(secrets.choice(CODE_LETTERS) for _ in range(8)),
    }


def add_person(connection: Connection, identity: Identity, **values: object) -> Participant:
    new = {
        "test_run": identity.test_run,
        "worker_id": identity.worker_id,
        "worker_hash": identity.worker_hash,
        "folded_hash": identity.folded_hash,
        "pseudonym": ("simulated-" if identity.test_run else "p-") + secrets.token_hex(5),
        "holds_key": True,
        "stage": Stage.ARRIVED,
        "holds_until": 0,
        **new_secrets(),
        **values,
    }
    return reread(connection, connection.execute(_INSERT, new).scalar_one())


def by_token(connection: Connection, token: str) -> Participant:
    for person in read_people(connection, _BY_TOKEN, token=token):
        return person
    raise UnknownTokenError


def by_identity(connection: Connection, identity: Identity) -> Participant | None:
    """The exact spelling comes first: an earlier format kept `Bob` and `bob` as two people."""
    folded = identity.folded_hash if identity.is_typed else None
    found = read_people(connection, _BY_HASH, exact=identity.worker_hash, folded=folded)
    return min(found, key=lambda one: one.worker_hash != identity.worker_hash, default=None)


def by_worker_id(connection: Connection, study: Study, typed_id: str) -> Participant | None:
    """By the id in their link, be it a recruiter's or a visitor's."""
    recruit, visitor = (Identity.of(study, typed_id, recruited) for recruited in (True, False))
    return by_identity(connection, recruit) or by_identity(connection, visitor)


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
