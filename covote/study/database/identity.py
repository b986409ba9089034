"""Tells whether `study.db` is still the file that was opened.

SQLite goes on writing to a file that has been moved or deleted, where nobody will look. A copy
over the file keeps its inode, so the file's header has a serial number, which a backup changes,
and a count of commits, which is lower in a copy that was made by hand.
"""

import secrets
import sqlite3
from contextlib import closing, suppress
from pathlib import Path
from urllib.parse import quote

from sqlalchemy import Connection

from covote.core.errors import InputError


class FileIdentity:
    def __init__(self, path: Path) -> None:
        self._name, self._path = str(path), path.absolute()
        found = self._path.stat()
        self._inode, self._written_at = (found.st_dev, found.st_ino), found.st_mtime_ns
        self._serial, self._commits_in_file = _marks(self._path)
        self._commits = 0  # with those in the log

    def refuse_if_replaced(self) -> None:
        with suppress(FileNotFoundError, NotADirectoryError):
            least = self._commits_in_file  # before another thread can raise it
            found = self._path.stat()
            if (found.st_dev, found.st_ino) == self._inode:
                if found.st_mtime_ns == self._written_at:
                    return
                serial, commits = _marks(self._path)
                if serial == self._serial and commits >= least:
                    self._written_at, self._commits_in_file = found.st_mtime_ns, commits
                    return
        raise self._replaced()

    def count_commit(self, writer: Connection) -> None:
        """For the sole writer, within a transaction that has changed something."""
        commits = writer.exec_driver_sql("PRAGMA user_version").scalar_one()
        if commits < self._commits:
            self._inode = (-1, -1)  # so that readers are refused too
            raise self._replaced()
        self._commits = commits  # this commit may yet fail
        writer.exec_driver_sql(f"PRAGMA user_version = {commits + 1}")

    def _replaced(self) -> InputError:
        return InputError(
            f"{self._name} was moved or replaced while it was open, so nothing more is stored. "
            "Stop `covote serve`, put the whole folder of the study in place, and start it again."
        )


def renumber(copy: sqlite3.Connection) -> None:
    """Make a copy tell itself from its original."""
    copy.execute(f"PRAGMA application_id = {1 + secrets.randbelow(2**31 - 1)}")


def _marks(path: Path) -> tuple[int | None, int]:
    """From the file itself, past any log. Closing a plain `open` would drop SQLite's locks."""
    address = f"file:{quote(bytes(path), safe='')}?immutable=1"
    with suppress(sqlite3.DatabaseError), closing(sqlite3.connect(address, uri=True)) as raw:
        raw.execute("PRAGMA writable_schema = ON")  # in mid-checkpoint, the file seems cut short
        (serial,) = raw.execute("PRAGMA application_id").fetchone()
        return serial, raw.execute("PRAGMA user_version").fetchone()[0]
    return None, 0
