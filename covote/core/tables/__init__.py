"""Tables as people save them: CSV, workbooks, JSON or Parquet in, and spreadsheet-safe CSV out."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import pandas as pd

from covote.core.errors import InputError, some, suggestion
from covote.core.files import whole_file
from covote.core.tables.formulas import as_text
from covote.core.tables.headers import column_key
from covote.core.tables.sheets import read_sheet

__all__ = [
    "column_key",
    "find_column",
    "read_sheet",
    "read_table",
    "write_large_table",
    "write_table",
]


def read_table(path: Path, required: Sequence[str], optional: Sequence[str] = ()) -> pd.DataFrame:
    """Return every cell as stripped text, indexed by the row number that a user sees.

    The named columns are found in any letter case and take the names given; others are kept.
    """
    table = read_sheet(path, [*required, *optional])
    found = {name: find_column(table, name, str(path)) for name in (*required, *optional)}
    for name in required:
        if found[name] is None:
            raise InputError(
                f"{path} has no column {name!r}; its columns are {some(table.columns, 8)}."
                f"{suggestion(name, table.columns)} The header must name {', '.join(required)}."
            )
    return table.rename(columns={typed: name for name, typed in found.items() if typed})


def find_column(table: pd.DataFrame, name: str, source: str) -> str | None:
    """Return the column that spells `name` in any case, with or without separators."""
    matches = [column for column in table.columns if column_key(str(column)) == column_key(name)]
    if len(matches) > 1:
        raise InputError(f"{source} has the column {name!r} twice: {some(matches)}. Remove one.")
    return matches[0] if matches else None


def write_table(frame: pd.DataFrame, path: Path, *, private: bool = False) -> None:
    """Write a CSV whole or not at all, without the index. Text never becomes a formula."""
    safe = frame.apply(as_text) if len(frame) else frame
    header = as_text(pd.Series(frame.columns.map(str))).tolist()
    with whole_file(path, private=private) as draft:
        # With "\n" alone, Python before 3.13 leaves a cell that holds "\r" unquoted.
        safe.to_csv(draft, index=False, header=header, encoding="utf-8", lineterminator="\r\n")


def write_large_table(parts: Iterable[pd.DataFrame], path: Path) -> None:
    """Like `write_table`, for text and numbers that come in parts. It quotes all text."""
    import pyarrow as pa  # type: ignore[import-untyped]
    from pyarrow import csv

    with whole_file(path) as draft, draft.open("wb") as file:
        for number, part in enumerate(parts):
            header = as_text(pd.Series(part.columns.map(str))).tolist()
            table = pa.table([pa.array(as_text(column)) for _, column in part.items()], header)
            csv.write_csv(table, file, csv.WriteOptions(include_header=number == 0))
