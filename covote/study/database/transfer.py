"""Copies a whole study from one engine to the other."""

from sqlalchemy import JSON, Connection, MetaData, func, select

from covote.study.database.formats import run_migrations, stored_format

BATCH = 5_000


def transfer(source: Connection, destination: Connection) -> None:
    """The destination is empty, and gets the source's format, also an older one."""
    run_migrations(destination, stored_format(source) or "head")
    ours, theirs = _tables(source), _tables(destination)
    for table in theirs.sorted_tables:
        rows = select(ours.tables[table.name]).execution_options(yield_per=BATCH)
        for batch in source.execute(rows).mappings().partitions():
            destination.execute(table.insert(), [dict(row) for row in batch])
        if destination.dialect.name == "postgresql" and "id" in table.c:
            # Rows that bring their own ids do not move the counter.
            counter = func.pg_get_serial_sequence(table.name, "id")
            destination.execute(select(func.setval(counter, func.max(table.c.id) + 1, False)))


def _tables(connection: Connection) -> MetaData:
    metadata = MetaData()
    metadata.reflect(connection, only=lambda name, _: name != "alembic_version")
    for table in metadata.tables.values():
        for column in table.c:
            if isinstance(column.type, JSON):
                column.type.none_as_null = True
    return metadata
