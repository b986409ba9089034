"""A table of embeddings: an item column, and a number for each feature."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from unicodedata import normalize

import numpy as np
import pandas as pd
import pyarrow as pa  # type: ignore[import-untyped]
from pandas.api.types import is_numeric_dtype
from pyarrow import parquet

from covote.aggregation.evidence import NONE, Embeddings, Evidence, Floats
from covote.aggregation.limits import check_limit
from covote.aggregation.reading.columns import item_column
from covote.aggregation.reading.files import read_scores
from covote.aggregation.reading.headers import is_unnamed, rank
from covote.aggregation.reading.names import Names, positions, repeated
from covote.aggregation.reading.options import ReadingOptions
from covote.aggregation.reading.score_values import read_numbers
from covote.aggregation.reading.table import Table
from covote.core.errors import InputError, counted, some
from covote.core.tables import column_key

# Numbers under these headers describe an item. As a feature, a label would leak.
NO_FEATURES = {"target", "id", "index", "condition", "simulated"}
MAX_VALUE = 1e15  # Its square still fits single precision.


@dataclass(frozen=True)
class EmbeddingRows:
    table: Table
    item: Names
    columns: list[str]
    notes: list[str]

    def values(self, rows: np.ndarray) -> Floats:
        """Return some rows as (row, column), without a second copy of the whole."""
        values = np.empty((len(rows), len(self.columns)), np.float32)
        for start in range(0, len(self.columns), 16):
            names = self.columns[start : start + 16]
            values[:, start : start + 16] = np.array([self._numbers(n, rows) for n in names]).T
        return values

    def _numbers(self, name: str, rows: np.ndarray) -> Floats:
        numbers = read_numbers(self.table.cells[name])
        if len(faulty := np.flatnonzero(~(np.abs(numbers) < MAX_VALUE))):
            raise InputError(
                f"{self.table.row(faulty[0])}: {name} is missing or not a usable number "
                f"({str(self.table.cells[name].iloc[faulty[0]])!r}). Fill it in, or remove the row."
            )
        return np.asarray(numbers[rows], np.float32)


def read_embeddings(path: Path, options: ReadingOptions) -> Table:
    """Parquet keeps its numbers, since as text they would take five times the memory."""
    if path.suffix.lower() not in (".parquet", ".pq") or not path.is_file():
        return read_scores(path, options)
    try:
        with parquet.ParquetFile(path) as file:
            shape = file.metadata.num_rows, file.metadata.num_columns
            check_limit("embedding values (items × columns)", shape[0] * shape[1])
            cells = file.read().to_pandas(ignore_metadata=True, split_blocks=True)
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{path} is not a Parquet file. Export it again.") from error
    cells = cells.rename(columns={"__index_level_0__": "index"}).set_axis(cells.index + 1)
    named = {"item": name} if (name := options.columns.get("item", "")) in cells else {}
    return Table(cells, str(path), named, flags=True)


def embedding_rows(table: Table, votes: Table | None = None) -> EmbeddingRows:
    """Check a table of embeddings. In doubt, its item column is the one with the votes' ids."""
    cells = table.cells
    if cells.empty:
        raise InputError(f"{table.source} has no rows. Give a row of numbers for each item.")
    check_limit("embedding values (items × columns)", cells.size)
    column = item_column(table, lambda: _ids(votes))
    item = table.names(column, "item")
    table.refuse_blanks(item, "item")
    if len(again := repeated(item.codes)):
        raise InputError(
            f"{table.row(again[0])}: {item.at(again[0])!r} already has an embedding. "
            "Keep one row for each item."
        )
    others = [name for name in cells.columns if name != column]
    columns = _without_codes(cells, [name for name in others if _is_feature(name, cells[name])])
    if not columns:
        raise InputError(
            f"{table.source} has no column of numbers; its columns are {some(cells.columns, 8)}. "
            "Give each feature a column of its own."
        )
    check_limit("embedding columns", len(columns), "Reduce them, for instance by PCA.")
    notes = [f"{table.source}: embeddings of {counted(len(columns), 'column')}."]
    if ignored := sorted({*others} - {*columns}, key=others.index):
        notes.append(f"{table.source}: ignored {some(ignored)}, not being features.")
    return EmbeddingRows(table, item, columns, notes)


def with_embeddings(evidence: Evidence, rows: EmbeddingRows | None) -> Evidence:
    """Add the embeddings of the evidence's items. Rows for any other item are left out."""
    if rows is None:
        return evidence
    item, table = (
        rows.item.coded(positions(normalize("NFC", name) for name in evidence.items)),
        rows.table,
    )
    order = np.argsort(item)[(item == NONE).sum() :]
    has_row = np.zeros(len(evidence.items), bool)
    has_row[item[order]] = True
    known = evidence.seen() | (evidence.gold != NONE)
    if not len(order) or (known.any() and not (known & has_row).any()):
        raise InputError(
            f"{table.row(0)}: no item here is among the votes. These look like "
            f"{rows.item.at(0)!r}, and the votes' like {evidence.items[known.argmax()]!r}. "
            "Give the items the same ids in both."
        )
    notes = [*rows.notes, *table.left_out(np.flatnonzero(item == NONE), "row", "for other items")]
    if not has_row.all():
        lacking, example = counted(int((~has_row).sum()), "item"), evidence.items[has_row.argmin()]
        notes.append(f"{table.source} has no embedding for {lacking}, such as {example!r}.")
    embeddings = Embeddings(item[order], rows.values(order), list(map(str, rows.columns)))
    return replace(evidence, embeddings=embeddings, notes=[*evidence.notes, *notes])


def embedded_items(rows: EmbeddingRows | None) -> Sequence[str]:
    return rows.item.distinct if rows else ()


def _ids(votes: Table | None) -> set[str]:
    groups = votes.candidates("item") if votes else []
    return {*Names.of(votes.cells[groups[0][0]]).distinct} if votes and groups else set()


def _without_codes(cells: pd.DataFrame, columns: list[str]) -> list[str]:
    """Beside a network's numbered features, whole numbers under another name are labels or ids."""
    others = [name for name in columns if not re.search(r"\d", str(name))]
    if 2 * len(others) >= len(columns):
        return columns
    codes = {name for name in others if not (read_numbers(cells[name]) % 1 > 0).any()}
    return [name for name in columns if name not in codes]


def _is_feature(name: object, cells: pd.Series) -> bool:
    """A column that is mostly numbers is a feature, so that a faulty cell is refused."""
    holds_labels = any(rank(str(name), role) is not None for role in ("truth", "prediction"))
    if is_unnamed(name) or holds_labels or column_key(str(name)) in NO_FEATURES:
        return False
    return is_numeric_dtype(cells) or bool(np.isfinite(read_numbers(cells.head(50))).mean() > 0.5)
