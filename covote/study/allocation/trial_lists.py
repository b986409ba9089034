"""The trials that a participant has been dealt. They never change, so they can be remembered."""

import threading
from collections.abc import Sequence

from cachetools import LRUCache, TTLCache
from sqlalchemy import Connection, bindparam, select, text

from covote.study.database import Database
from covote.study.database.schema import SeenBefore, items, participants, trials
from covote.study.participant import Participant

AHEAD, PEOPLE, KEPT_SECONDS = 16, 4_000, 300
PRELOAD = 4  # how many pictures a browser loads ahead of the one on screen

_FILES = (
    select(trials.c.position, items.c.file)
    .select_from(participants.join(trials).join(items))
    .where(participants.c.token == bindparam("token"))
    .where(trials.c.position.between(bindparam("first"), bindparam("last")))
)
# With RETURNING, SQLAlchemy sends many rows as one statement, which holds the lock for less long.
_INSERT = trials.insert().returning(trials.c.position)
# psycopg is slow to parse a statement with hundreds of values, and quick to send an array.
_INSERT_ARRAYS = text(
    "INSERT INTO trials (participant_id, position, item_id, asked) "
    "SELECT :person, :first + place - 1, item, asked "
    "FROM unnest(CAST(:items AS integer[]), CAST(:asked AS text[])) "
    "WITH ORDINALITY AS dealt (item, asked, place)"
)


def add_trials(
    connection: Connection,
    person: Participant,
    first: int,
    trial_list: Sequence[tuple[int, str | None]],
) -> None:
    """`trial_list` holds each trial's item, and why an adaptive study asks about it."""
    if connection.dialect.name == "postgresql":
        arrays = {
            "items": [item for item, _ in trial_list],
            "asked": [why for _, why in trial_list],
        }
        connection.execute(_INSERT_ARRAYS, {"person": person.id, "first": first, **arrays})
        return
    rows = [
        {"participant_id": person.id, "position": position, "item_id": item, "asked": asked}
        for position, (item, asked) in enumerate(trial_list, first)
    ]
    connection.execute(_INSERT, rows)


def doubt_first_viewings(connection: Connection, person: Participant, fetched: int) -> None:
    """Mark the unanswered trials whose pictures a browser has loaded, or is likely to have."""
    reach = max(fetched, person.answered + 1 + PRELOAD if person.answered else 0)
    theirs = trials.update().where(trials.c.participant_id == person.id, trials.c.label.is_(None))
    connection.execute(theirs.where(trials.c.position < reach).values(seen_before=SeenBefore.MAYBE))


class Upcoming:
    """The files of each participant's next trials."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._files: TTLCache[str, dict[int, str]] = TTLCache(PEOPLE, KEPT_SECONDS)
        self._fetched: LRUCache[str, int] = LRUCache(PEOPLE)
        self._lock = threading.Lock()

    def file(self, token: str, position: int) -> str | None:
        with self._lock:
            known = self._files.get(token, {})
        if position not in known:
            with self._database.read() as connection:
                span = {"token": token, "first": position, "last": position + AHEAD}
                known = dict(connection.execute(_FILES, span).all())
            if position not in known:
                return None
            with self._lock:
                self._files[token] = known
        with self._lock:
            self._fetched[token] = max(self._fetched.get(token, 0), position + 1)
        return known[position]

    def fetched(self, token: str) -> int:
        """How far into their trials this process has served pictures."""
        with self._lock:
            return self._fetched.get(token, 0)
