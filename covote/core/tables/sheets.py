"""A file's table as tidy text: its header, and the rows that hold data."""

import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from covote.core.errors import InputError, some
from covote.core.tables.formats import read_cells
from covote.core.tables.formulas import as_typed
from covote.core.tables.headers import column_key, reads_as_data

COMPARED_ROWS = 200  # With a header, to see whether it is one.
_MARKDOWN_RULE = re.compile(r"[\s:]*---[\s:-]*")


def read_sheet(path: Path, expected: Iterable[str]) -> pd.DataFrame:
    """Return the table as stripped text, under the header that has most of the `expected` names.

    The index is the row number that a spreadsheet shows. A column without a name is `column N`.
    """
    if not path.is_file():
        fault = "is a folder, not a table" if path.is_dir() else "does not exist"
        raise InputError(f"{path} {fault}. Give a CSV, TSV, Excel, JSON or Parquet file.")
    keys = {column_key(name) for name in expected}
    header, body = read_cells(path, keys)
    if keys.isdisjoint(map(column_key, header)) and reads_as_data(
        header, body.head(COMPARED_ROWS).to_numpy().tolist()
    ):
        raise InputError(
            f"{path} seems to be missing its header row: it starts with {some(header)}. "
            "Add a first row that names the columns."
        )
    if len(body) and _MARKDOWN_RULE.fullmatch("".join(body.iloc[0])):
        body = body.iloc[1:]
    return _tidy(path, header, body)


def _tidy(path: Path, names: list[str], cells: pd.DataFrame) -> pd.DataFrame:
    names = as_typed(pd.Series(names, dtype=str).str.strip()).tolist()
    names = _numbered_questions(names)
    if twice := [name for name, times in Counter(names).items() if name and times > 1]:
        raise InputError(f"{path} has the column {twice[0]!r} twice. Remove or rename one.")
    columns, header = {}, []
    used = pd.Series(False, cells.index)
    for at, (place, raw) in enumerate(cells.items()):
        column = raw.str.strip()
        # Dropping an equal copy at once halves the memory that a large table takes.
        column = as_typed(raw if column.equals(raw) else column)
        filled = column != ""
        if at >= len(names) and filled.any():
            raise InputError(
                f"{path}, row {filled.idxmax()}: more cells than the header has names. "
                "Put quotation marks around text that holds the separator."
            )
        if at < len(names) and (names[at] or filled.any()):
            columns[names[at] or f"column {int(str(place)) + 1}"] = column
            header.append(names[at])
            used |= filled
    table = pd.DataFrame(columns, index=cells.index)
    used[_repeated_headers(path, table, header)] = False
    return table if used.all() else table[used]


def _numbered_questions(names: list[str]) -> list[str]:
    """A form asks the same question under each picture, and its export has only the question."""
    times, seen, numbered = Counter(names), Counter[str](), []
    for name in names:
        seen[name] += 1
        is_asked_again = times[name] > 1 and ("?" in name or len(name.split()) > 3)
        numbered.append(f"{name} ({seen[name]})" if is_asked_again else name)
    return numbered


def _repeated_headers(path: Path, table: pd.DataFrame, header: list[str]) -> list[int]:
    """Return the rows where the header comes again, as it does in files joined end to end."""
    if len(header) < 2:
        return []
    for name in table.columns[:0:-1]:
        if (table := table[table[name].isin(header)]).empty:
            return []
    rows = []
    for row, first, *rest in table.itertuples():
        # A joined file brings its byte-order mark, after which quotation marks are plain text.
        cells = [first.strip('\ufeff"'), *rest]
        if cells == header:
            rows.append(row)
        elif sorted(cells) == sorted(header):
            raise InputError(
                f"{path}, row {row}: the header comes again, in another order. Give the joined "
                "files the same columns."
            )
    return rows
