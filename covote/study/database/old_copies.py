"""Erases a participant from the copies that an upgrade or a move has left in `backups/`."""

from pathlib import Path

from sqlalchemy import URL, Connection, MetaData, NullPool, create_engine, exc, null, select

from covote.study.database import StorageError
from covote.study.database.schema import Stage
from covote.study.database.upgrade import BACKUPS


def erase_from_copies(folder: Path, pseudonym: str, cleared: dict[str, object]) -> None:
    """`cleared` has the values that their record takes, for those columns that a copy has."""
    for path in sorted((folder / BACKUPS).glob("study-*.db")):
        engine = create_engine(URL.create("sqlite", database=str(path)), poolclass=NullPool)
        try:
            with engine.connect() as connection:
                _erase(connection, pseudonym, cleared)
                connection.commit()
                connection.exec_driver_sql("VACUUM")
        except exc.SQLAlchemyError:
            raise StorageError(
                f"{pseudonym} is erased from the study, but not from its old copy {path}, which "
                "cannot be written. Delete that file, and erase them again."
            ) from None


def _erase(connection: Connection, pseudonym: str, cleared: dict[str, object]) -> None:
    """A copy keeps its own format, so its tables are taken as they are found."""
    (found := MetaData()).reflect(connection, only=["participants", "trials", "shares"])
    people, trials, slots = (found.tables[name] for name in ("participants", "trials", "shares"))
    theirs = select(people.c.id).where(people.c.pseudonym == pseudonym).scalar_subquery()
    connection.execute(trials.delete().where(trials.c.participant_id == theirs))
    connection.execute(slots.update().where(slots.c.holder_id == theirs).values(holder_id=None))
    values = {
        name: null() if new is None else new for name, new in cleared.items() if name in people.c
    }
    record = people.update().where(people.c.pseudonym == pseudonym)
    connection.execute(record.values({**values, "stage": Stage.WITHDRAWN}))
