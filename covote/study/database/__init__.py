"""Transactions on a study's data, which are in SQLite or PostgreSQL."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, Engine, bindparam, exc, select

from covote.core.errors import InputError
from covote.study.database.prepared import Prepared
from covote.study.database.schema import facts

LOCK_WAIT_SECONDS = 10
KEPT_CONNECTIONS = 8  # one for each of the server's threads

_FACT = Prepared(select(facts.c.value).where(facts.c.name == bindparam("name")))


class StorageError(InputError):
    """The database is locked, full or out of reach. Trying again may work."""


class Database(ABC):
    def __init__(self, engine: Engine, name: str) -> None:
        self._engine = engine
        self.name = name
        self._driver: Any = engine.dialect.loaded_dbapi
        # A prepared statement raises the driver's own errors.
        self._passing_faults = tuple(
            getattr(library, fault)
            for library in (exc, self._driver)
            for fault in ("OperationalError", "InterfaceError", "InternalError")
        )

    @abstractmethod
    def read(self) -> AbstractContextManager[Connection]:
        """One consistent view, which blocks nobody."""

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

    def close(self) -> None:
        self._engine.dispose()

    @contextmanager
    def _connection(self) -> Iterator[Connection]:
        try:
            with self._engine.connect() as connection:
                yield connection
        except self._passing_faults as error:
            raise self._unavailable(str(getattr(error, "orig", error)).partition("\n")[0]) from None
        except (exc.DatabaseError, self._driver.DatabaseError) as error:
            # SQLite reports a damaged file with this very class, and our own slips with subclasses.
            if type(cause := getattr(error, "orig", error)) is not self._driver.DatabaseError:
                raise
            raise InputError(
                f"{self.name} is damaged ({cause}). Restore it from a backup."
            ) from None

    def _unavailable(self, cause: str) -> StorageError:
        return StorageError(f"{self.name} cannot be used just now: {cause}.")

    @staticmethod
    def _taken(job: str) -> InputError:
        return InputError(f"Another command is {job} for this study. Let it end first.")


def get_fact(connection: Connection, name: str) -> str:
    """The stored value, or an empty text."""
    rows = _FACT.run(connection, name=name).fetchall()
    return str(rows[0][0]) if rows else ""


def set_fact(connection: Connection, name: str, value: str) -> None:
    connection.execute(facts.delete().where(facts.c.name == name))
    connection.execute(facts.insert().values(name=name, value=value))
