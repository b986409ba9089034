"""Finds the table in a file: its separator or sheet, its header, and the rows that hold data."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple
from zipfile import BadZipFile

import pandas as pd

from covote.core.errors import InputError, some
from covote.core.tables.formulas import as_typed

MOST_BYTES = 2 * 1024**3
MOST_ROWS = 20_000_000
SEPARATORS = ",;\t|"
HEADER_WITHIN_ROWS = 30


class _Header(NamedTuple):
    """A candidate header. The greater tuple is the likelier one."""

    known_names: int
    width: int
    row: int


def column_key(name: str) -> str:
    """Return what `WorkerId`, `worker_id` and `Worker ID` have in common."""
    return re.sub(r"[\s_\-]+", "", name).casefold()


def read_sheet(path: Path, expected: Iterable[str]) -> pd.DataFrame:
    """Return the table as stripped text, under the header that has most of the `expected` names.

    The index is the row number that a spreadsheet shows. A column without a name is `column N`.
    """
    if not path.is_file():
        fault = "is a folder, not a table" if path.is_dir() else "does not exist"
        raise InputError(f"{path} {fault}. Give a CSV, TSV, Excel or Parquet file.")
    if path.stat().st_size > MOST_BYTES:
        raise InputError(f"{path} is larger than the limit of 2 GB a table. Split it.")
    keys = {column_key(name) for name in expected}
    match path.suffix.lower():
        case ".parquet" | ".pq":
            names, cells = _parquet(path)
        case ".xlsx" | ".xlsm":
            names, cells = _excel(path, keys)
        case ".xls" | ".ods" | ".numbers" | ".json" | ".jsonl" | ".npy" | ".npz" | ".pkl":
            raise InputError(f"{path} is in a format that is not read. Save it as .xlsx or CSV.")
        case ".gz" | ".bz2" | ".xz" | ".zst" | ".zip":
            raise InputError(f"{path} is compressed. Unpack it first.")
        case _:
            names, cells = _delimited(path, keys)
    return _tidy(path, names, cells)


def _check_rows(path: Path, rows: int) -> None:
    if rows > MOST_ROWS:
        raise InputError(f"{path} has {rows:,} rows; the limit is {MOST_ROWS:,}. Split it.")


def _count_lines(path: Path) -> int:
    with path.open("rb") as file:
        return sum(block.count(b"\n") for block in iter(lambda: file.read(1 << 20), b""))


def _header(rows: Sequence[Sequence[str]], keys: set[str]) -> _Header:
    widths = [sum(bool(cell.strip()) for cell in row) for row in rows]
    known = [len({column_key(cell) for cell in row} & keys) for row in rows]
    # A title is narrower than the table; a header may lack only the name of an index column.
    full = max(max(widths) - 1, min(max(widths), 2))
    row = max(range(len(rows)), key=lambda at: (known[at], widths[at] >= full, -at))
    return _Header(known[row], widths[row], row)


def _delimited(path: Path, keys: set[str]) -> tuple[list[str], pd.DataFrame]:
    _check_rows(path, _count_lines(path) - 1)
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            lines = list(islice(file, 10 * HEADER_WITHIN_ROWS))
        if not "".join(lines).strip():
            raise InputError(f"{path} is empty. It needs a header and rows.")
        tops = {sep: _top_rows(lines, sep) for sep in SEPARATORS}
        headers = {sep: _header(rows, keys) for sep, rows in tops.items() if rows}
        if not headers:
            raise InputError(f"{path} does not start with a table. Save it as CSV.")
        separator = max(headers, key=lambda sep: headers[sep][:2])
        rows, at = tops[separator], headers[separator].row
        cells = pd.read_csv(
            path,
            sep=separator,
            encoding="utf-8-sig",
            header=None,
            names=range(max(map(len, rows))),
            dtype=str,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
        )
    except UnicodeDecodeError as error:
        raise InputError(f'{path} is not UTF-8 text. Save it as "CSV UTF-8".') from error
    except pd.errors.ParserError as error:
        cause = str(error).rpartition("error: ")[2].strip()
        raise InputError(
            f"{path} is malformed ({cause}). Look there for a stray separator or quotation mark."
        ) from error
    cells.index += 1
    return rows[at], cells.iloc[at + 1 :]


def _top_rows(lines: list[str], separator: str) -> list[list[str]]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    try:
        return list(islice(reader, HEADER_WITHIN_ROWS))
    except csv.Error:  # Under the wrong separator, a wide row is one cell past csv's size limit.
        return []


def _excel(path: Path, keys: set[str]) -> tuple[list[str], pd.DataFrame]:
    try:
        book = pd.read_excel(
            path, sheet_name=None, header=None, dtype=str, na_filter=False, engine="openpyxl"
        )
    except (BadZipFile, KeyError, ValueError, SyntaxError) as error:
        raise InputError(f"{path} is not an Excel workbook. Save it again as .xlsx.") from error
    # pandas reads an error cell such as #DIV/0! as missing, which must not pass for blank.
    sheets = {name: sheet.fillna("#ERROR") for name, sheet in book.items() if len(sheet)}
    if not sheets:
        raise InputError(f"{path} is empty. It needs a header and rows.")
    headers = {
        name: _header(sheet.head(HEADER_WITHIN_ROWS).to_numpy().tolist(), keys)
        for name, sheet in sheets.items()
    }
    most = max(header.known_names for header in headers.values())
    best = [name for name, header in headers.items() if header.known_names == most]
    if len(best) > 1:
        raise InputError(f"{path} has several sheets that could be meant: {some(best)}. Keep one.")
    cells, at = sheets[best[0]], headers[best[0]].row
    cells.index += 1
    return cells.iloc[at].tolist(), cells.iloc[at + 1 :]


def _parquet(path: Path) -> tuple[list[str], pd.DataFrame]:
    import pyarrow as pa  # type: ignore[import-untyped]
    from pyarrow import parquet

    try:
        with parquet.ParquetFile(path) as file:
            _check_rows(path, file.metadata.num_rows)
            table = file.read()
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{path} is not a Parquet file. Export it again.") from error
    flat = [at for at, field in enumerate(table.schema) if not pa.types.is_nested(field.type)]
    text = {at: table.column(at).cast(pa.string(), safe=False).fill_null("") for at in flat}
    cells = pd.DataFrame({at: column.to_pandas() for at, column in text.items()})
    cells.index += 1
    return [table.column_names[at] for at in flat], cells


def _tidy(path: Path, names: list[str], cells: pd.DataFrame) -> pd.DataFrame:
    names = as_typed(pd.Series(names, dtype=str).str.strip()).tolist()
    if twice := [name for name, times in Counter(names).items() if name and times > 1]:
        raise InputError(f"{path} has the column {twice[0]!r} twice. Remove or rename one.")
    columns, header = {}, []
    used = pd.Series(False, cells.index)
    for at, (_, raw) in enumerate(cells.items()):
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
            columns[names[at] or f"column {at + 1}"] = column
            header.append(names[at])
            used |= filled
    table = pd.DataFrame(columns, index=cells.index)
    used[_repeated_headers(path, table, header)] = False
    return table if used.all() else table[used]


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
