"""A study's data in its own file.

On a local drive it has a write-ahead log (WAL), so that readers keep no writer waiting. That needs
memory shared among all who open the file, so any other drive gets a rollback journal.

Before SQLite 3.51.3, a checkpoint that begins during another connection's commit can lose pages of
the log (sqlite.org/wal.html, "The WAL-Reset Bug"). A checkpoint runs within a commit, but outside
SQLite's own writer lock. So writers also take a file lock, and hold it until the commit returns.
"""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from sqlalchemy import URL, Connection, create_engine, event

from covote.core.files import whole_file
from covote.study import database
from covote.study.database.drives import is_on_local_drive
from covote.study.database.identity import FileIdentity, renumber

POLL_SECONDS = 0.002  # short, to find the gaps between a busy server's commits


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
        journal = "WAL" if is_on_local_drive(path) else "DELETE"
        event.listen(engine, "connect", partial(_configure, journal))
        super().__init__(engine, str(path), FileIdentity(path))
        # Those who wait for a file sleep and poll, so this process's threads queue here instead.
        self._among_threads = threading.Lock()
        self._among_processes = FileLock(
            path.absolute().with_name(".writing.lock"), thread_local=False
        )

    @contextmanager
    def read(self) -> Iterator[Connection]:
        with self._connection() as connection, connection.begin():
            connection.exec_driver_sql("BEGIN")
            yield connection

    @contextmanager
    def write(self) -> Iterator[Connection]:
        with self._sole_writer() as connection, connection.begin():
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            writer: Any = connection.connection.driver_connection
            changes = writer.total_changes
            yield connection
            if writer.total_changes != changes:
                self.identity.count_commit(connection)
        self.identity.refuse_if_replaced()  # so that a commit to a lost file is not acknowledged

    @contextmanager
    def exclusive_lock(self, job: str) -> Iterator[None]:
        self.identity.refuse_if_replaced()
        try:
            lock = FileLock(self._path.with_name(f".{job}.lock")).acquire(self._wait)
        except Timeout:
            raise self._taken(job) from None
        with lock:
            yield

    def copy_to(self, target: Path) -> None:
        try:
            with (
                database_copy(target) as draft,
                self.read() as connection,
                closing(sqlite3.connect(draft)) as copy,
            ):
                source: Any = connection.connection.driver_connection
                source.backup(copy)
        except sqlite3.OperationalError as error:
            raise database.StorageError(f"{target} cannot be written: {error}.") from None

    def scrub(self) -> None:
        with self._sole_writer() as connection:
            connection.exec_driver_sql("VACUUM")
            if connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar():
                raise self._unavailable("a reader keeps its log from being emptied")

    @contextmanager
    def _sole_writer(self) -> Iterator[Connection]:
        if not self._among_threads.acquire(timeout=self._wait):
            raise self._unavailable("database is locked")
        with ExitStack() as stack:
            stack.callback(self._among_threads.release)
            connection = stack.enter_context(self._connection())
            try:
                stack.enter_context(self._among_processes.acquire(self._wait, POLL_SECONDS))
            except Timeout:
                raise self._unavailable("database is locked") from None
            yield connection


@contextmanager
def database_copy(target: Path) -> Iterator[Path]:
    """Yield an empty file to fill. It will hold ids, so no other account may read it."""
    with whole_file(target) as draft:
        draft.touch(mode=0o600)
        yield draft
        with closing(sqlite3.connect(draft)) as copy:
            copy.execute("PRAGMA journal_mode = DELETE")  # a copy may go to any drive
            renumber(copy)


def _configure(journal: str, connection: sqlite3.Connection, _record: Any) -> None:
    # With these two, a commit survives a power cut. On macOS, a plain fsync does not ensure that.
    connection.execute("PRAGMA fullfsync = ON")
    connection.execute("PRAGMA synchronous = EXTRA")
    connection.execute(f"PRAGMA journal_mode = {journal}")
    connection.execute("PRAGMA foreign_keys = ON")
