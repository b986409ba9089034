"""Transactions on a study's data, which are in SQLite or PostgreSQL."""

import secrets
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from sqlalchemy import Connection, Engine, bindparam, exc, select

from covote.core.errors import InputError
from covote.study.database.identity import FileIdentity
from covote.study.database.schema import facts

LOCK_WAIT_SECONDS = 10
KEPT_CONNECTIONS = 8  # one for each of the server's threads
PROBE_BYTES = 64 * 1024

_KNOWN = "facts"  # those that a connection's one transaction has read, until it changes any
_FACT = select(facts.c.value).where(facts.c.name == bindparam("name"))


class StorageError(InputError):
    """The database is locked, full or out of reach. Trying again may work."""


class Database(ABC):
    def __init__(self, engine: Engine, name: str, identity: FileIdentity) -> None:
        self._engine = engine
        self.name = name
        self.identity = identity  # of `study.db`, which says where the data are

    @abstractmethod
    def read(self) -> AbstractContextManager[Connection]:
        """One consistent view. Keep it short: on a network drive, commits wait for it."""

    @abstractmethod
    def write(self) -> AbstractContextManager[Connection]:
        """The only writer in any process, so what it reads still holds when it commits."""

    @abstractmethod
    def exclusive_lock(self, job: str) -> AbstractContextManager[None]:
        """Held by a command that recruits or pays. It is freed if the process dies."""

    @abstractmethod
    def copy_to(self, target: Path) -> None:
        """Write a consistent copy as an SQLite file, even while the study runs."""

    @abstractmethod
    def scrub(self) -> None:
        """Remove what deleted rows have left in the files, as far as the engine allows."""

    def prove_writable(self) -> None:
        """Commit more than a participant's step does, and take it back."""
        for value in (secrets.token_hex(PROBE_BYTES // 2), None):
            with self.write() as connection:
                set_fact(connection, "probe", value)

    def close(self) -> None:
        self._engine.dispose()

    @contextmanager
    def _connection(self) -> Iterator[Connection]:
        self.identity.refuse_if_replaced()
        try:
            with self._engine.connect() as connection:
                connection.info[_KNOWN] = {}
                yield connection
        except (exc.OperationalError, exc.InterfaceError, exc.InternalError) as error:
            raise self._unavailable(str(error.orig).partition("\n")[0]) from None
        except exc.DatabaseError as error:
            # SQLite reports a damaged file with this very class, and our own slips with subclasses.
            if type(error) is not exc.DatabaseError:
                raise
            raise InputError(
                f"{self.name} is damaged ({error.orig}). Restore it from a backup."
            ) from None

    def _unavailable(self, cause: str) -> StorageError:
        return StorageError(f"{self.name} cannot be used just now: {cause}.")

    @staticmethod
    def _taken(job: str) -> InputError:
        return InputError(f"Another command is {job} for this study. Let it end first.")


def get_fact(connection: Connection, name: str) -> str:
    """The stored value, or an empty text."""
    known: dict[str, str] = connection.info.get(_KNOWN, {})
    if name not in known:
        known[name] = connection.scalar(_FACT, {"name": name}) or ""
    return known[name]


def set_fact(connection: Connection, name: str, value: str | None) -> None:
    connection.info.pop(_KNOWN, None)  # for good, since a savepoint may undo this
    connection.execute(facts.delete().where(facts.c.name == name))
    if value is not None:
        connection.execute(facts.insert().values(name=name, value=value))
