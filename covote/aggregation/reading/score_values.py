"""The numbers in a table of scores: whether they are sound, and on what scale."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa  # type: ignore[import-untyped]
from pandas.api.types import is_numeric_dtype

from covote.aggregation.evidence import Floats
from covote.aggregation.reading.names import Names
from covote.aggregation.reading.options import Scale
from covote.aggregation.reading.score_columns import SUM_TOLERANCE
from covote.aggregation.reading.table import Table
from covote.core.errors import InputError

FLAT_FROM = 0.4  # A row's middle score, as a share of its top one.
MIN_ROWS_TO_JUDGE, MAX_ROWS_JUDGED = 8, 5000


@dataclass(frozen=True)
class ScoreRows:
    table: Table
    item: Names
    model: Names
    condition: Names
    image: Names
    classes: list[str]
    values: list[Floats]  # A column for each class.
    are_logits: bool = False
    are_labels: bool = False  # A class that they lack then has a score of 0.


def noted(rows: ScoreRows, note: str) -> ScoreRows:
    notes = [*rows.table.notes, f"{rows.table.source}: {note}."]
    return replace(rows, table=replace(rows.table, notes=notes))


def read_numbers(column: pd.Series) -> Floats:
    if is_numeric_dtype(column):
        plain = isinstance(column.dtype, np.dtype) and column.dtype.kind == "f"
        return column.to_numpy() if plain else column.to_numpy(float, na_value=np.nan)
    # A score has no thousands, so a comma in one can only be a decimal comma.
    text = column.astype(str).str.replace(",", ".", regex=False)
    try:  # Ten times faster, but it cannot skip a cell that is no number.
        return np.asarray(pa.array(text).cast(pa.float64()))
    except pa.ArrowInvalid:
        bare = text.str.replace("−", "-").str.removesuffix("%").str.strip()
        numbers = pd.to_numeric(bare, errors="coerce").to_numpy(float, na_value=np.nan)
        return np.where(text.str.endswith("%", na=False), numbers / 100, numbers)


def refuse_cells(table: Table, columns: list[str], faulty: Iterable[np.ndarray]) -> None:
    if found := [(int(rows.argmax()), at) for at, rows in enumerate(faulty) if rows.any()]:
        row, at = min(found)
        raise InputError(
            f"{table.row(row)}: the score for {columns[at]!r} is missing or not a number "
            f"({str(table.cells[columns[at]].iloc[row])!r}). Fill it in, or remove the row."
        )


@np.errstate(over="ignore")
def scaled(rows: ScoreRows, scale: Scale) -> ScoreRows:
    """Say whether the scores are logits. Probabilities, percentages and counts show themselves."""
    table, values, sums = rows.table, rows.values, np.asarray(sum(rows.values))
    least, most = min(column.min() for column in values), max(column.max() for column in values)
    if least >= 0 and np.allclose(sums, 1, atol=SUM_TOLERANCE):
        return rows  # The flag is for another of the files.
    are_logs = most <= 0 and np.allclose(sum(map(np.exp, values)), 1, atol=SUM_TOLERANCE)
    if scale == "logits" or are_logs:
        return replace(rows, are_logits=True)
    flags, keywords = ("--logits", "--rescale"), ("scale='logits'", "scale='weights'")
    softmax, rescale = flags if table.flags else keywords
    if least < 0:
        row, at = min((int((v < 0).argmax()), at) for at, v in enumerate(values) if v.min() < 0)
        raise InputError(
            f"{table.row(row)}: the score for {rows.classes[at]!r} is negative "
            f"({values[at][row]:g}). If these are logits, add {softmax}, or apply a softmax first."
        )
    if len(empty := np.flatnonzero(sums == 0)):
        raise InputError(f"{table.row(empty[0])}: every score is 0. Remove the row.")
    are_even = len(sums) > 1 and np.allclose(sums, np.median(sums), rtol=SUM_TOLERANCE, atol=0)
    are_percent = np.allclose(sums, 100, rtol=SUM_TOLERANCE)
    are_counts = _are_counts(values, sums)
    if scale == "weights" or are_percent:
        return rows
    if (most <= 1 or are_counts) and not are_even and _are_flat(values, sums):
        raise InputError(
            f"{table.source}: the rows of scores have different sums, and hardly any rules a "
            f"class out, as with logits or similarities. Add {softmax} if they are such, or "
            f"{rescale} to divide each row by its sum."
        )
    if most <= 1 or are_counts or (are_even and _span_widely(values)):
        return noted(rows, f"divided each row by its sum. If these are logits, add {softmax}")
    row = int((np.maximum.reduce(values) > 1).argmax())
    if abs(np.median(sums) - 1) < SUM_TOLERANCE:
        raise InputError(
            f"{table.row(row)}: the scores sum to {sums[row]:.3g}, and most other rows to 1. "
            f"Correct the row, or remove it if it is a total. {rescale} divides it by its sum."
        )
    raise InputError(
        f"{table.row(row)}: the scores sum to {sums[row]:.3g}, so they are not probabilities. "
        f"Add {softmax} if they are logits, or {rescale} to divide each row by its sum."
    )


def _are_counts(values: list[Floats], sums: Floats) -> bool:
    """Quantised logits are whole numbers too, but their sums differ, and hardly any is 0."""
    if any((column % 1 != 0).any() for column in values):
        return False
    has_zeros = np.median(np.minimum.reduce(values)) == 0
    return bool(has_zeros or (len(sums) > 1 and (sums == sums[0]).all()))


def _are_flat(values: list[Floats], sums: Floats) -> bool:
    """Counts and probabilities, even of some classes only, often leave most classes far behind."""
    if len(sums) < MIN_ROWS_TO_JUDGE or len(values) < 2 or np.allclose(sums, 1, atol=0.1):
        return False
    rows = np.sort([column[:MAX_ROWS_JUDGED] for column in values], axis=0)
    middling = rows[(len(rows) - 1) // 2] / rows[-1]
    return bool(np.quantile(middling, 0.25) > FLAT_FROM)


def _span_widely(values: list[Floats]) -> bool:
    """Logits that were shifted up have even sums too, but none of them is near 0."""
    return bool(np.median(np.minimum.reduce(values) / np.maximum.reduce(values)) < 0.05)
