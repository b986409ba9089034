"""Queries whose rows go to pandas."""

from typing import Any

import pandas as pd
from sqlalchemy import Connection, Select


def read_frame(
    query: Select[Any], connection: Connection, index: str | None = None
) -> pd.DataFrame:
    try:
        return pd.read_sql(query, connection, index_col=index)
    except pd.errors.DatabaseError as error:
        # pandas wraps SQLAlchemy's error, by which `Database` tells a busy file from a damaged one.
        raise error.__cause__ or error from None
