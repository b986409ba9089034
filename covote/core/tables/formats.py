"""Takes the cells out of each kind of file, as text."""

import bz2
import csv
import gzip
import io
import json
import lzma
import zlib
from collections.abc import Iterable, Iterator, Sequence, Set
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import IO, Any, NamedTuple
from zipfile import BadZipFile, ZipFile

import pandas as pd

from covote.core.errors import InputError, some
from covote.core.tables.headers import HEADER_WITHIN_ROWS, find_header

MAX_BYTES = 2 * 1024**3
MAX_ROWS = 20_000_000
MAX_CELLS = 250_000_000
MAX_WORKBOOK_CELLS = 50_000_000
MAX_BINARY_ID_BYTES = 300  # A binary column with more in a row holds pictures, not text.
RECORDS_AT_ONCE = 100_000
SEPARATORS = ",;\t|"


class Cells(NamedTuple):
    header: list[str]
    body: pd.DataFrame  # Indexed by the row's number in the file. It may be wider than the header.


def read_cells(path: Path, keys: Set[str]) -> Cells:
    """`keys` are the column keys by which the header, its separator and its sheet are known."""
    _check_size(path, "bytes", path.stat().st_size, MAX_BYTES)
    match Path(unpacked_name(path)).suffix.lower():
        case ".parquet" | ".pq":
            return _parquet(path)
        case ".xlsx" | ".xlsm" | ".xls" | ".xlsb" | ".ods":
            return _workbook(path, keys)
        case ".json" | ".jsonl" | ".ndjson":
            return _json(path)
        case ".numbers" | ".npy" | ".npz" | ".pkl" | ".pt" | ".mat" | ".sav" | ".tar" | ".7z":
            raise InputError(f"{path} is in a format that is not read. Save it as .xlsx or CSV.")
        case _:
            return _delimited(path, keys)


def unpacked_name(path: Path) -> str:
    """Return `votes.csv` for `votes.csv.gz`."""
    return path.stem if path.suffix.lower() in _UNPACKERS else path.name


def _check_size(path: Path, what: str, number: int, limit: int) -> None:
    if number > limit:
        raise InputError(f"{path} has more than the limit of {limit:,} {what}. Split it.")


def _only_member(path: Path) -> IO[bytes]:
    with ZipFile(path) as archive:
        names = [name for name in archive.namelist() if not name.startswith("__MACOSX/")]
        if len(names) != 1:
            raise InputError(f"{path} holds {some(names) or 'nothing'}. Unpack the one table.")
        return archive.open(names[0])


_UNPACKERS: dict[str, Any] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zip": _only_member,
}
_DAMAGE = (OSError, EOFError, RuntimeError, BadZipFile, lzma.LZMAError, zlib.error)


@contextmanager
def _text(path: Path) -> Iterator[IO[str]]:
    unpack = _UNPACKERS.get(path.suffix.lower())
    damage = _DAMAGE if unpack else ()
    try:
        with unpack(path) if unpack else path.open("rb") as file:
            size = rows = 0
            while block := file.read(1 << 20):
                size, rows = size + len(block), rows + block.count(b"\n")
                _check_size(path, "bytes", size, MAX_BYTES)
                _check_size(path, "rows", rows - 1, MAX_ROWS)
            file.seek(0)
            yield io.TextIOWrapper(file, encoding="utf-8-sig", newline="")
    except UnicodeDecodeError as error:
        raise InputError(f'{path} is not UTF-8 text. Save it as "CSV UTF-8".') from error
    except damage as error:
        raise InputError(f"{path} cannot be unpacked ({error}). Fetch it again.") from error


def _delimited(path: Path, keys: Set[str]) -> Cells:
    with _text(path) as file:
        lines = list(islice(file, 10 * HEADER_WITHIN_ROWS))
        if not "".join(lines).strip():
            raise InputError(f"{path} is empty. It needs a header and rows.")
        tops = {sep: _top_rows(lines, sep) for sep in SEPARATORS}
        headers = {sep: find_header(rows, keys) for sep, rows in tops.items() if rows}
        if not headers:
            raise InputError(f"{path} does not start with a table. Save it as CSV.")
        separator = max(headers, key=lambda sep: (headers[sep].width > 1, *headers[sep][:2]))
        rows, at = tops[separator], headers[separator].row
        file.seek(0)
        try:
            cells = pd.read_csv(
                file,
                sep=separator,
                header=None,
                names=range(max(map(len, rows))),
                dtype=str,
                na_filter=False,
                skip_blank_lines=False,
                skipinitialspace=True,
            )
        except pd.errors.ParserError as error:
            cause = str(error).rpartition("error: ")[2].strip()
            raise InputError(
                f"{path} is malformed ({cause}). Look there for a stray separator or quotation "
                "mark."
            ) from error
    cells.index += 1
    header, below = rows[at], [row for row in rows[at + 1 :] if row]
    # R's write.table has no cell above its row names. Under commas, that may be a decimal comma.
    has_row_names = separator == "\t" and {*map(len, below)} == {len(header) + 1}
    if has_row_names and all(row[-1] for row in below):
        header = ["", *header]
    return Cells(header, cells.iloc[at + 1 :])


def _top_rows(lines: list[str], separator: str) -> list[list[str]]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    try:
        return list(islice(reader, HEADER_WITHIN_ROWS))
    except csv.Error:  # Under the wrong separator, a wide row is one cell past csv's size limit.
        return []


def _workbook(path: Path, keys: Set[str]) -> Cells:
    from python_calamine import CalamineError

    read = _excel_sheets if path.suffix.lower() in (".xlsx", ".xlsm") else _other_sheets
    try:
        filled = ((name, _filled_cells(path, rows)) for name, rows in read(path))
        sheets = {name: sheet for name, sheet in filled if len(sheet)}
    except InputError:
        raise
    except (BadZipFile, CalamineError, KeyError, ValueError, SyntaxError, zlib.error) as error:
        raise InputError(
            f"{path} cannot be read as a workbook ({error}). Save its table again as CSV."
        ) from error
    if not sheets:
        raise InputError(f"{path} is empty. It needs a header and rows.")
    headers = {
        name: find_header(sheet.head(HEADER_WITHIN_ROWS).to_numpy().tolist(), keys)
        for name, sheet in sheets.items()
    }
    most = max(header.known_names for header in headers.values())
    best = [name for name, header in headers.items() if header.known_names == most]
    if len(best) > 1:
        raise InputError(f"{path} has several sheets that could be meant: {some(best)}. Keep one.")
    cells, at = sheets[best[0]], headers[best[0]].row
    return Cells(cells.iloc[at].tolist(), cells.iloc[at + 1 :])


Sheets = Iterator[tuple[str, Iterable[Sequence[object]]]]


def _excel_sheets(path: Path) -> Sheets:
    """Calamine is faster, but it blanks a failed formula and fills in all up to a far cell."""
    from openpyxl import load_workbook  # type: ignore[import-untyped]

    with ZipFile(path) as archive:
        _check_size(path, "bytes", sum(part.file_size for part in archive.filelist), MAX_BYTES)
    with path.open("rb") as file:
        for sheet in load_workbook(file, read_only=True, data_only=True).worksheets:
            sheet.reset_dimensions()
            yield sheet.title, sheet.values


def _other_sheets(path: Path) -> Sheets:
    from python_calamine import CalamineWorkbook

    with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
        for name in book.sheet_names:
            sheet = book.get_sheet_by_name(name)
            _check_size(path, "cells", sheet.height * sheet.width, MAX_WORKBOOK_CELLS)
            yield name, sheet.iter_rows() if sheet.height else []


def _filled_cells(path: Path, rows: Iterable[Sequence[object]]) -> pd.DataFrame:
    """Empty rows and columns take no room, however far away a stray cell lies."""
    filled, seen = {}, 0
    for number, row in enumerate(rows, 1):
        seen += len(row) or 1
        _check_size(path, "cells", seen, MAX_WORKBOOK_CELLS)
        if cells := {at: _as_shown(cell) for at, cell in enumerate(row) if cell not in (None, "")}:
            filled[number] = cells
    columns = sorted(set().union(*filled.values()))
    _check_size(path, "cells", len(filled) * len(columns), MAX_WORKBOOK_CELLS)
    table = [[cells.get(at, "") for at in columns] for cells in filled.values()]
    return pd.DataFrame(table, list(filled), columns, dtype=str)


def _as_shown(cell: object) -> str:
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)


def _parquet(path: Path) -> Cells:
    import pyarrow as pa  # type: ignore[import-untyped]
    from pyarrow import parquet

    columns = {}
    try:
        with parquet.ParquetFile(path) as file:
            rows, fields = file.metadata.num_rows, file.schema_arrow
            _check_size(path, "rows", rows, MAX_ROWS)
            _check_size(path, "cells", rows * len(fields), MAX_CELLS)
            for field in fields:
                if pa.types.is_nested(field.type) or _holds_files(file, field):
                    continue
                column = file.read([field.name]).column(0)
                try:
                    text = column.cast(pa.large_string())
                except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
                    continue  # Bytes that are no text.
                columns[field.name] = text.fill_null("").to_pandas()
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{path} is not a Parquet file. Export it again.") from error
    return _records(pd.DataFrame(columns).rename(columns={"__index_level_0__": ""}))


def _holds_files(file: Any, field: Any) -> bool:
    if "binary" not in str(field.type):
        return False
    top = next(file.iter_batches(batch_size=8, columns=[field.name]), None)
    return top is not None and top.nbytes > MAX_BINARY_ID_BYTES * top.num_rows


def _json(path: Path) -> Cells:
    """A record is a row. Its objects spread over dotted columns, and its lists stay JSON."""
    with _text(path) as file:
        records = _json_records(path, file)
        parts: list[pd.DataFrame] = []
        names: set[str] = set()
        while chunk := list(islice(records, RECORDS_AT_ONCE)):
            if not all(isinstance(record, dict) for record in chunk):
                raise InputError(
                    f"{path} is not a list of records. Save it as CSV, or with an object for each "
                    'row, as pandas does with orient="records".'
                )
            rows = list(map(_flattened, chunk))
            names.update(*rows)
            cells = (len(parts) * RECORDS_AT_ONCE + len(rows)) * len(names)
            _check_size(path, "cells", cells, MAX_CELLS)
            parts.append(pd.DataFrame(rows, dtype=str))
    if not parts:
        raise InputError(f"{path} is empty. It needs a record for each row.")
    return _records(pd.concat(parts, ignore_index=True).fillna(""))


def _json_records(path: Path, file: IO[str]) -> Iterator[Any]:
    # Numbers stay as typed, since an id may have more digits than a float holds.
    decode = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=str).decode
    by_line = not unpacked_name(path).lower().endswith(".json")
    for number, text in enumerate(file if by_line else [file.read()]):
        try:
            value = decode(text) if text.strip() else []
        except (json.JSONDecodeError, RecursionError) as error:
            raise InputError(
                f"{path}, line {number + getattr(error, 'lineno', 1)}: this is not valid JSON "
                f"({getattr(error, 'msg', 'too deep')}). A file with a record on each line must "
                "end in .jsonl."
            ) from error
        if not by_line and isinstance(value, dict):  # as in {"data": [...]}
            lists = [member for member in value.values() if isinstance(member, list)]
            value = lists[0] if len(lists) == 1 else None
        yield from value if isinstance(value, list) else [value]


def _flattened(record: dict[str, Any], prefix: str = "") -> dict[str, str]:
    cells: dict[str, str] = {}
    for key, value in record.items():
        if isinstance(value, dict):
            cells |= _flattened(value, f"{prefix}{key}.")
        else:
            text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
            cells[prefix + key] = "" if value is None else text
    return cells


def _records(table: pd.DataFrame) -> Cells:
    table.index += 1
    return Cells(list(table.columns), table.set_axis(range(table.shape[1]), axis=1))
