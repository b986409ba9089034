"""The trials that a participant has been dealt. They never change, so they can be remembered."""

import threading
from collections.abc import Sequence
from functools import cache

from cachetools import TTLCache
from sqlalchemy import Connection, bindparam, select, text

from covote.study.allocation.slots import Participant
from covote.study.database import Database
from covote.study.database.prepared import Prepared
from covote.study.database.schema import items, participants, trials

AHEAD, PEOPLE, KEPT_SECONDS = 16, 4_000, 300

_FILES = Prepared(
    select(trials.c.position, items.c.file)
    .select_from(participants.join(trials).join(items))
    .where(participants.c.token == bindparam("token"))
    .where(trials.c.position.between(bindparam("first"), bindparam("last")))
)


def add_trials(
    connection: Connection,
    person: Participant,
    first: int,
    trial_list: Sequence[tuple[int, str | None]],
) -> None:
    """`hand` holds each trial's item, and why an adaptive study asks about it."""
    values: dict[str, object] = {}
    for at, (item, asked) in enumerate(trial_list):
        values[f"item{at}"], values[f"asked{at}"] = item, asked
    _insert(len(trial_list)).run(connection, person=person.id, first=first, **values)


@cache
def _insert(count: int) -> Prepared:
    """One statement, since the driver would yield to other threads at each row, lock in hand."""
    rows = ", ".join(f"(:person, :first + {at}, :item{at}, :asked{at})" for at in range(count))
    return Prepared(
        text(f"INSERT INTO trials (participant_id, position, item_id, asked) VALUES {rows}")
    )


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
                found = _FILES.run(connection, token=token, first=position, last=position + AHEAD)
                files = dict(found.fetchall())
            if files:
                with self._lock:
                    self._files[token] = files
        return files.get(position)
