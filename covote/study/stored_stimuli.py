"""Holds the stimuli to the digests that the design stored, so that no other picture is shown."""

import hashlib
import sys
import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from sqlalchemy import select

from covote.core.errors import InputError, some
from covote.study.database import Database
from covote.study.database.schema import items

MAX_FILES_A_LOOK = 500


def digest_of(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def item_digests(database: Database) -> dict[str, str]:
    with database.read() as connection:
        return dict(connection.execute(select(items.c.file, items.c.digest)).all())


class StoredStimuli:
    """Files are named relative to `folder`. One is read again only once it has changed."""

    def __init__(self, folder: Path, stored_digests: Callable[[], dict[str, str]]) -> None:
        self._folder, self._stored_digests = folder, stored_digests
        self._digests: dict[str, str] = {}
        self._verified: dict[str, tuple[int, ...]] = {}
        self._suspects: set[str] = set()
        self._unvisited: deque[str] = deque()
        self._looking = threading.Lock()

    def checked(self, file: str) -> Path:
        if not self._is_intact(file):
            self._load()  # the design may have gained the file, or taken up its change
            if not self._is_intact(file):
                raise InputError(self._fault(file))
        return self._folder / file

    def fault(self, thorough: bool = False) -> str:
        """Empty if none is known. Unless `thorough`, each call looks at only the next few files."""
        with self._looking:
            if thorough:
                self._unvisited.clear()
            if not self._unvisited or self._suspects:
                self._load()
            if not self._unvisited:
                self._unvisited.extend(self._digests)
            count = min(len(self._unvisited), sys.maxsize if thorough else MAX_FILES_A_LOOK)
            files = {*self._suspects.copy(), *(self._unvisited.popleft() for _ in range(count))}
            self._suspects &= self._digests.keys()
            changed = [
                file for file in files if file in self._digests and not self._is_intact(file)
            ]
            return self._fault(*sorted(changed)) if changed else ""

    def _is_intact(self, file: str) -> bool:
        with suppress(OSError):
            found = (path := self._folder / file).stat()
            version = found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns
            if self._verified.get(file) == version or digest_of(path) == self._digests.get(file):
                self._verified[file] = version
                self._suspects.discard(file)
                return True
        self._suspects.add(file)
        return False

    def _load(self) -> None:
        self._digests = self._stored_digests()

    def _fault(self, file: str, *others: str) -> str:
        more = f" The same goes for {some(others)}." if others else ""
        return (
            f"{self._folder / file} is missing, or is not the picture that the study began with. "
            f"Participants who come to it wait until you put the first one back.{more}"
        )
