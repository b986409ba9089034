"""Statements that go straight to the driver, which halves what storing an answer costs."""

from typing import Any

from sqlalchemy import ClauseElement, Connection


class Prepared:
    """Every value is a named parameter, and a plain number or text. Rows come as tuples."""

    def __init__(self, statement: ClauseElement) -> None:
        self._statement = statement
        self._texts: dict[str, str] = {}

    def run(self, connection: Connection, **values: Any) -> Any:
        """Return the driver's cursor."""
        dialect = connection.dialect
        if dialect.name not in self._texts:
            self._texts[dialect.name] = str(self._statement.compile(dialect=dialect))
        driver: Any = connection.connection.driver_connection
        return driver.execute(self._texts[dialect.name], values)
