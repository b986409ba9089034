"""Where a study was served, so that a folder that was copied by hand knows itself for a copy."""

import sqlite3
from contextlib import closing, suppress
from pathlib import Path

from sqlalchemy import Connection

from covote.study.database import get_fact, set_fact


def set_home(connection: Connection, folder: Path) -> None:
    set_fact(connection, "home", folder.resolve().as_uri())


def adopt_home(connection: Connection, folder: Path) -> None:
    """This folder is the study's, unless the one that it was copied from still holds it."""
    home = other_home(connection, folder)
    if home is None or entries_at(connection, home) is None:
        set_home(connection, folder)


def other_home(connection: Connection, folder: Path) -> str | None:
    """As a file's address. Folders that use PostgreSQL share their data, so none is a copy."""
    home = get_fact(connection, "home")
    is_here = home in ("", folder.resolve().as_uri())
    return None if is_here or connection.dialect.name != "sqlite" else home


def entries_at(connection: Connection, home: str) -> set[tuple[int, float]] | None:
    """The number and time of each entry in that folder's ledger, if this study is still there."""
    address = f"{home}/study.db?mode=rw"  # which never makes the file
    with suppress(sqlite3.Error), closing(sqlite3.connect(address, uri=True)) as other:
        facts = dict(other.execute("SELECT name, value FROM facts"))
        if facts.get("secret") == get_fact(connection, "secret"):
            return set(other.execute("SELECT id, at FROM ledger"))
    return None
