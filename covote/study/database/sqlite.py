"""A study's data in its own file."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from sqlalchemy import URL, Connection, create_engine, event

from covote.core.files import whole_file
from covote.study import database


class SQLite(database.Database):
    def __init__(self, path: Path) -> None:
        self._path, self._wait = path, database.LOCK_WAIT_SECONDS
        engine = create_engine(
            URL.create("sqlite", database=str(path)),
            # With no isolation level the driver leaves BEGIN to us.
            connect_args={"timeout": self._wait, "isolation_level": None},
            pool_size=database.KEPT_CONNECTIONS,
            max_overflow=-1,
            pool_use_lifo=True,  # a connection keeps its page cache until another one writes
            hide_parameters=True,
        )
        event.listen(engine, "connect", _configure)
        super().__init__(engine, str(path))
        # SQLite's waiters sleep and poll, so this process's threads queue here instead.
        self._writer = threading.Lock()

    @contextmanager
    def read(self) -> Iterator[Connection]:
        with self._connection() as connection, connection.begin():
            connection.exec_driver_sql("BEGIN")
            yield connection

    @contextmanager
    def write(self) -> Iterator[Connection]:
        if not self._writer.acquire(timeout=self._wait):
            raise self._unavailable("database is locked")
        try:
            with self._connection() as connection, connection.begin():
                connection.exec_driver_sql("BEGIN IMMEDIATE")
                yield connection
        finally:
            self._writer.release()

    @contextmanager
    def exclusive_lock(self, job: str) -> Iterator[None]:
        try:
            lock = FileLock(self._path.with_name(f".{job}.lock")).acquire(self._wait)
        except Timeout:
            raise self._taken(job) from None
        with lock:
            yield

    def copy_to(self, target: Path) -> None:
        with private_file(target) as draft, self.read() as connection:
            source: Any = connection.connection.driver_connection
            try:
                with closing(sqlite3.connect(draft)) as copy:
                    source.backup(copy)
            except sqlite3.OperationalError as error:
                raise database.StorageError(f"{target} cannot be written: {error}.") from None

    def scrub(self) -> None:
        with self._connection() as connection:
            connection.exec_driver_sql("VACUUM")
            if connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar():
                raise self._unavailable("a reader keeps its log from being emptied")


@contextmanager
def private_file(target: Path) -> Iterator[Path]:
    """A database holds secrets and recruiters' ids, so other accounts may not read it."""
    with whole_file(target) as draft:
        draft.touch(mode=0o600)
        yield draft


def _configure(connection: sqlite3.Connection, _record: Any) -> None:
    connection.execute("PRAGMA journal_mode = WAL")
    connection.execute("PRAGMA synchronous = FULL")  # a commit survives a power cut
    connection.execute("PRAGMA foreign_keys = ON")
