"""Brings a study's database to this release's format, or refuses it."""

import logging
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path

from alembic.script import ScriptDirectory
from sqlalchemy import Connection

from covote.core.errors import InputError
from covote.study.database import Database, formats, get_fact, set_fact
from covote.study.database.home import set_home

BACKUPS = "backups"

log = logging.getLogger(__name__)


def migrate(database: Database, revision: str = "head") -> None:
    """Run the missing migrations, all in one transaction."""
    with database.write() as connection:
        formats.run_migrations(connection, revision)
        set_fact(connection, "release", version("covote"))


def known_format(database: Database, folder: Path) -> str:
    with database.read() as connection:
        stored = formats.stored_format(connection)
        release = get_fact(connection, "release") if stored else ""
    if stored is None:
        raise InputError(f"{database.name} is empty or not a study's. Restore it from a backup.")
    if stored not in {script.revision for script in _scripts().walk_revisions()}:
        raise InputError(
            f"{folder} was written by a newer release: Covote {release}, format {stored}. "
            f"This one reads up to format {_scripts().get_current_head()}. Upgrade Covote."
        )
    return stored


def bring_up_to_date(database: Database, folder: Path, stored: str) -> None:
    if stored != _scripts().get_current_head():
        backup = back_up(database, folder, f"format-{stored}")
        with database.write() as connection:
            _mark_if_backup(connection, folder)
            set_home(connection, folder)
        migrate(database)
        log.warning("Upgraded the study's database. The old one is kept as %s.", backup)


def back_up(database: Database, folder: Path, occasion: str) -> Path:
    backup = folder / BACKUPS / f"study-{occasion}-{datetime.now(UTC):%Y%m%dT%H%M%SZ}.db"
    database.copy_to(backup)
    return backup


def _mark_if_backup(connection: Connection, folder: Path) -> None:
    """Release 0.1 gave its backups no mark, but SQLite counts a backup's tables as one change."""
    is_file = connection.dialect.name == "sqlite"
    if is_file and connection.exec_driver_sql("PRAGMA schema_version").scalar() == 1:
        made_at = (folder / "study.db").stat().st_mtime
        set_fact(connection, "backup", get_fact(connection, "backup") or str(made_at))


def _scripts() -> ScriptDirectory:
    return ScriptDirectory(str(formats.MIGRATIONS))
