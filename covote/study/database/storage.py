"""Finds a study's data: in `study.db`, or in PostgreSQL, to which they move on first use.

The move has three commits, and any may be the last before a crash: PostgreSQL gets the rows and
the mark `moving`; `study.db` loses its tables and gets the mark `moved`; `moving` is cleared.
"""

import logging
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from sqlalchemy import Connection, inspect

from covote.core.errors import InputError
from covote.study.database import Database, get_fact, set_fact
from covote.study.database.postgres import Postgres
from covote.study.database.privacy import close_to_others
from covote.study.database.schema import facts, metadata
from covote.study.database.sqlite import SQLite
from covote.study.database.transfer import transfer
from covote.study.database.upgrade import back_up, bring_up_to_date, known_format

log = logging.getLogger(__name__)


@contextmanager
def open_database(folder: Path, url: str | None) -> Iterator[Database]:
    close_to_others(folder)
    with closing(SQLite(folder / "study.db")) as local:
        stored = known_format(local, folder)
        with local.read() as connection:
            moved, secret = get_fact(connection, "moved"), get_fact(connection, "secret")
        if not moved:
            bring_up_to_date(local, folder, stored)
        if url is None:
            if moved:
                raise InputError(
                    f"The data of {folder} are in {moved}. Set `database` under [server] in "
                    "study.toml again. `covote backup` then makes a study that needs no PostgreSQL."
                )
            yield local
            return
        with closing(Postgres(url, local.identity)) as remote:
            if not moved:
                _move(local, remote, folder, secret)
            _confirm(remote, folder, secret)
            bring_up_to_date(remote, folder, known_format(remote, folder))
            yield remote


def _move(local: Database, remote: Database, folder: Path, secret: str) -> None:
    with local.write() as source:
        if get_fact(source, "moved"):
            return  # by a command that started at the same moment
        with remote.write() as destination:
            if inspect(destination).get_table_names():
                if not (_holds(destination, secret) and get_fact(destination, "moving")):
                    raise InputError(
                        f"{remote.name} is not empty. Give {folder} a database of its own."
                    )
                metadata.drop_all(destination)
                destination.exec_driver_sql("DROP TABLE alembic_version")
                destination.exec_driver_sql("DROP FUNCTION ledger_refuse")
            backup = back_up(local, folder, "before-postgresql")
            transfer(source, destination)
            set_fact(destination, "moving", "yes")
        # A server that still has this file open then fails, rather than storing answers in it.
        metadata.drop_all(source, [one for one in metadata.sorted_tables if one is not facts])
        source.execute(facts.delete().where(facts.c.name.not_in(["secret", "release"])))
        set_fact(source, "moved", remote.name)
    log.warning("Moved the study's data to %s. The old file is kept as %s.", remote.name, backup)
    local.scrub()


def _confirm(remote: Database, folder: Path, secret: str) -> None:
    with remote.read() as connection:
        if not _holds(connection, secret):
            raise InputError(
                f"{remote.name} does not hold the data of {folder}. "
                "Check `database` under [server] in study.toml."
            )
        unconfirmed = get_fact(connection, "moving")
    if unconfirmed:
        with remote.write() as connection:
            set_fact(connection, "moving", None)


def _holds(connection: Connection, secret: str) -> bool:
    return inspect(connection).has_table("facts") and get_fact(connection, "secret") == secret
