"""Statements that go straight to the driver, which is cheaper than going through SQLAlchemy."""

from typing import Any

from sqlalchemy import ClauseElement, Connection


class Prepared:
    """Every value is a named parameter, and a plain number or text. Rows come as tuples."""

    def __init__(self, statement: ClauseElement) -> None:
        self._statement = statement
        self._compiled: dict[str, tuple[str, dict[str, Any]]] = {}

    def run(self, connection: Connection, **values: Any) -> Any:
        """Return the driver's cursor."""
        dialect = connection.dialect
        if dialect.name not in self._compiled:
            compiled = self._statement.compile(dialect=dialect)
            constants = {name: one for name, one in compiled.params.items() if one is not None}
            self._compiled[dialect.name] = str(compiled), constants
        text, constants = self._compiled[dialect.name]
        driver: Any = connection.connection.driver_connection
        return driver.execute(text, constants | values)
