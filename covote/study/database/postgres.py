"""A study's data in a PostgreSQL database of its own, for several processes or hosts."""

import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, create_engine, event, func, make_url, select
from sqlalchemy.exc import OperationalError

from covote.core.errors import InputError
from covote.study import database
from covote.study.database.identity import FileIdentity
from covote.study.database.sqlite import SQLite, database_copy
from covote.study.database.transfer import transfer

# A host that vanishes in mid-transaction would otherwise keep the writers' lock for hours.
ABANDONED_SECONDS = 120

_TAKE_TURN = select(func.pg_advisory_xact_lock(0))


class Postgres(database.Database):
    def __init__(self, url: str, identity: FileIdentity) -> None:
        if not find_spec("psycopg"):
            raise InputError(
                "PostgreSQL needs the extra `postgres`. "
                'In Covote\'s folder, run `pip install ".[postgres]"`.'
            )
        engine = create_engine(
            make_url(url).set(drivername="postgresql+psycopg"),
            connect_args={"connect_timeout": database.LOCK_WAIT_SECONDS},
            # A writer must see what was committed while it waited for its turn.
            isolation_level="READ COMMITTED",
            pool_pre_ping=True,
            pool_size=database.KEPT_CONNECTIONS,
            max_overflow=-1,
            hide_parameters=True,
        )
        event.listen(engine, "connect", _configure)
        super().__init__(engine, url, identity)

    @contextmanager
    def read(self) -> Iterator[Connection]:
        with self._connection() as connection:
            connection.execution_options(isolation_level="REPEATABLE READ")
            with connection.begin():
                yield connection

    @contextmanager
    def write(self) -> Iterator[Connection]:
        with self._connection() as connection, connection.begin():
            connection.execute(_TAKE_TURN)
            yield connection

    @contextmanager
    def exclusive_lock(self, job: str) -> Iterator[None]:
        with self._connection() as connection:
            connection.detach()  # so that it really closes, which frees the lock
            try:
                with connection.begin():
                    connection.execute(select(func.pg_advisory_lock(zlib.crc32(job.encode()))))
            except OperationalError as error:
                if error.connection_invalidated:
                    raise
                raise self._taken(job) from None
            yield

    def copy_to(self, target: Path) -> None:
        with (
            database_copy(target) as draft,
            closing(SQLite(draft)) as copy,
            self.read() as source,
            copy.write() as destination,
        ):
            transfer(source, destination)

    def scrub(self) -> None:
        with self._connection() as connection:
            connection.execution_options(isolation_level="AUTOCOMMIT")
            connection.exec_driver_sql("VACUUM participants, trials")


def _configure(connection: Any, _record: Any) -> None:
    connection.execute(f"SET lock_timeout = {int(1000 * database.LOCK_WAIT_SECONDS)}")
    connection.execute(f"SET idle_in_transaction_session_timeout = {1000 * ABANDONED_SECONDS}")
    if connection.execute("SHOW synchronous_commit").fetchone() == ("off",):
        connection.execute("SET synchronous_commit = on")  # an acknowledged answer is on disk
    connection.commit()
