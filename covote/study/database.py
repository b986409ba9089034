"""Transactions on a study's SQLite file."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from sqlalchemy import URL, Connection, create_engine, event, select

from covote.core.errors import InputError
from covote.core.files import whole_file
from covote.study.schema import facts

LOCK_WAIT_SECONDS = 20


class Database:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._engine = create_engine(
            URL.create("sqlite", database=str(path)),
            # With no isolation level the driver leaves BEGIN to us.
            connect_args={"timeout": LOCK_WAIT_SECONDS, "isolation_level": None},
            max_overflow=-1,
        )
        event.listen(self._engine, "connect", _configure)
        # SQLite's waiters sleep and poll, so this process's threads queue here instead.
        self._writer = threading.Lock()

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """One consistent view, which blocks nobody."""
        with self._engine.begin() as connection:
            connection.exec_driver_sql("BEGIN")
            yield connection

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """The only writer in any process, so what it reads still holds when it commits."""
        with self._writer, self._engine.begin() as connection:
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    @contextmanager
    def sole(self, job: str) -> Iterator[None]:
        """Held by a command that recruits or pays. The system frees it if the process dies."""
        try:
            lock = FileLock(self.path.with_name(f".{job}.lock")).acquire(LOCK_WAIT_SECONDS)
        except Timeout:
            raise InputError(
                f"Another command is {job} for this study. Let it end first."
            ) from None
        with lock:
            yield

    def copy_to(self, target: Path) -> None:
        """Write a consistent copy, even while the study runs."""
        with (
            whole_file(target) as draft,
            closing(sqlite3.connect(self.path)) as source,
            closing(sqlite3.connect(draft)) as copy,
        ):
            source.backup(copy)

    def close(self) -> None:
        self._engine.dispose()


def _configure(connection: sqlite3.Connection, _record: Any) -> None:
    connection.execute("PRAGMA journal_mode = WAL")
    connection.execute("PRAGMA synchronous = FULL")  # a commit survives a power cut
    connection.execute("PRAGMA foreign_keys = ON")


def get_fact(connection: Connection, name: str) -> str:
    """The stored value, or an empty text."""
    return connection.scalar(select(facts.c.value).where(facts.c.name == name)) or ""


def set_fact(connection: Connection, name: str, value: str) -> None:
    connection.execute(facts.delete().where(facts.c.name == name))
    connection.execute(facts.insert().values(name=name, value=value))
