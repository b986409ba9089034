"""Tells whether `study.db` is still the file that was opened.

SQLite goes on writing to a file that has been moved or deleted, where nobody will look.
"""

import secrets
import sqlite3
from contextlib import closing, suppress
from pathlib import Path
from urllib.parse import quote

from covote.core.errors import InputError


class FileIdentity:
    def __init__(self, path: Path) -> None:
        self._name, self._path = str(path), path.absolute()
        found = self._path.stat()
        self._inode, self._written_at = (found.st_dev, found.st_ino), found.st_mtime_ns
        self._serial = _serial_number(self._path)

    def refuse_if_replaced(self) -> None:
        with suppress(FileNotFoundError, NotADirectoryError):
            found = self._path.stat()
            # A copy over the file keeps its inode.
            if (found.st_dev, found.st_ino) == self._inode and (
                found.st_mtime_ns == self._written_at or _serial_number(self._path) == self._serial
            ):
                self._written_at = found.st_mtime_ns
                return
        raise InputError(
            f"{self._name} was moved or replaced while it was open, so nothing more is stored. "
            "Stop `covote serve`, put the whole folder of the study in place, and start it again."
        )


def renumber(copy: sqlite3.Connection) -> None:
    """Make a copy tell itself from its original."""
    copy.execute(f"PRAGMA user_version = {1 + secrets.randbelow(2**31 - 1)}")


def _serial_number(path: Path) -> int | None:
    """From the file itself, past any log. Closing a plain `open` would drop SQLite's locks."""
    address = f"file:{quote(bytes(path), safe='')}?immutable=1"
    with suppress(sqlite3.DatabaseError), closing(sqlite3.connect(address, uri=True)) as raw:
        raw.execute("PRAGMA writable_schema = ON")  # in mid-checkpoint, the file seems cut short
        return int(raw.execute("PRAGMA user_version").fetchone()[0])
    return None
