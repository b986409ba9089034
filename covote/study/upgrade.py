"""Brings a study's database to this release's format, or refuses it."""

import logging
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection
from sqlalchemy.exc import DatabaseError

from covote.core.errors import InputError
from covote.study.database import Database, get_fact, set_fact

MIGRATIONS = Path(__file__).with_name("migrations")

log = logging.getLogger(__name__)


def migrate(database: Database, revision: str = "head") -> None:
    """Run the missing migrations, all in one transaction."""
    config = Config()
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    with database.write() as connection:
        config.attributes["connection"] = connection
        command.upgrade(config, revision)
        set_fact(connection, "release", version("covote"))


def bring_up_to_date(database: Database) -> None:
    scripts = ScriptDirectory(str(MIGRATIONS))
    try:
        with database.read() as connection:
            stored = _stored_format(connection)
            release = get_fact(connection, "release") if stored else ""
    except DatabaseError as error:
        raise InputError(f"{database.path} cannot be opened: {error.orig}.") from None
    if stored is None:
        raise InputError(f"{database.path} is empty or not a study's. Restore it from a backup.")
    if stored == scripts.get_current_head():
        return
    if stored not in {script.revision for script in scripts.walk_revisions()}:
        raise InputError(
            f"{database.path.parent} was written by a newer release: Covote {release}, format "
            f"{stored}. This one reads up to format {scripts.get_current_head()}. Upgrade Covote."
        )
    name = f"study-format-{stored}-{datetime.now(UTC):%Y%m%dT%H%M%SZ}.db"
    backup = database.path.parent / "backups" / name
    database.copy_to(backup)
    migrate(database)
    log.warning("Upgraded the study's database. The old one is kept as %s.", backup)


def _stored_format(connection: Connection) -> str | None:
    return MigrationContext.configure(connection).get_current_revision()
