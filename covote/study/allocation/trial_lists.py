"""The trials that a participant has been dealt. They never change, so they can be remembered."""

import threading
from collections.abc import Sequence

from cachetools import TTLCache
from sqlalchemy import Connection, bindparam, select

from covote.study.database import Database
from covote.study.database.schema import items, participants, trials
from covote.study.participant import Participant

AHEAD, PEOPLE, KEPT_SECONDS = 16, 4_000, 300

_FILES = (
    select(trials.c.position, items.c.file)
    .select_from(participants.join(trials).join(items))
    .where(participants.c.token == bindparam("token"))
    .where(trials.c.position.between(bindparam("first"), bindparam("last")))
)
# With RETURNING, SQLAlchemy sends many rows as one statement, which holds the lock for less long.
_INSERT = trials.insert().returning(trials.c.position)


def add_trials(
    connection: Connection,
    person: Participant,
    first: int,
    trial_list: Sequence[tuple[int, str | None]],
) -> None:
    """`hand` holds each trial's item, and why an adaptive study asks about it."""
    rows = [
        {"participant_id": person.id, "position": position, "item_id": item, "asked": asked}
        for position, (item, asked) in enumerate(trial_list, first)
    ]
    connection.execute(_INSERT, rows)


class Upcoming:
    """The files of each participant's next trials."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._files: TTLCache[str, dict[int, str]] = TTLCache(PEOPLE, KEPT_SECONDS)
        self._lock = threading.Lock()

    def file(self, token: str, position: int) -> str | None:
        with self._lock:
            files = self._files.get(token, {})
        if position not in files:
            with self._database.read() as connection:
                span = {"token": token, "first": position, "last": position + AHEAD}
                files = dict(connection.execute(_FILES, span).all())
            if files:
                with self._lock:
                    self._files[token] = files
        return files.get(position)
