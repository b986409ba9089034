"""The files of each participant's next trials, kept in memory. A dealt trial never changes."""

import threading

from cachetools import TTLCache
from sqlalchemy import bindparam, select

from covote.study.database import Database
from covote.study.database.prepared import Prepared
from covote.study.schema import items, participants, trials

AHEAD, PEOPLE, KEPT_SECONDS = 16, 4_000, 300

_FILES = Prepared(
    select(trials.c.position, items.c.file)
    .select_from(participants.join(trials).join(items))
    .where(participants.c.token == bindparam("token"))
    .where(trials.c.position.between(bindparam("first"), bindparam("last")))
)


class Upcoming:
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
