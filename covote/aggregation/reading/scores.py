"""A table of models' scores: which columns are classes, and whether their numbers are sound."""

import re
from collections.abc import Iterable, Set
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa  # type: ignore[import-untyped]
from pandas.api.types import is_numeric_dtype

from covote.aggregation.evidence import NONE, Floats
from covote.aggregation.reading.names import Names, as_name
from covote.aggregation.reading.table import Table
from covote.core.errors import InputError, some
from covote.core.spelling import class_key

SUM_TOLERANCE = 0.02  # Rounded probabilities add up to about 1.
_UNNAMED = re.compile(r"column \d+|Unnamed: \d+")


@dataclass(frozen=True)
class ScoreRows:
    table: Table
    item: Names
    model: Names
    condition: Names
    image: Names
    classes: list[str]
    values: list[Floats]  # A column for each class.
    notes: list[str]


def score_rows(table: Table, known: Set[str], logits: bool) -> ScoreRows:
    """Check a table of scores. `known` holds the keys of the classes seen in votes and gold."""
    cells = table.cells
    if cells.empty:
        raise InputError(f"{table.source} has no rows. Give a row of scores for each item.")
    # A class may well be called "model", "file" or "image".
    others = [name for name in cells.columns if class_key(as_name(name)) not in known]
    heads = Table(cells.iloc[:0][others], table.source)
    roles = {"item": heads.find("item") or table.require("item")}
    for role in ("model", "condition", "image"):
        if (column := heads.find(role)) is not None and column != roles["item"]:
            roles[role] = column
    item, model, condition, image = (
        Names.of(cells[roles[role]]) if role in roles else Names.blank(len(cells))
        for role in ("item", "model", "condition", "image")
    )
    if "model" not in roles:
        model = Names(np.zeros(len(cells), np.intp), [table.stem])
    for role, names in (("item", item), ("model", model)):
        table.refuse_damaged_cells(names, role)
        if len(blank := np.flatnonzero(names.codes == NONE)):
            raise InputError(
                f"{table.row(blank[0])}: the {role} is blank. Fill it in, or remove the row."
            )

    numbers = {name: _numbers(cells[name]) for name in cells.columns if name not in roles.values()}
    classes = _class_columns(numbers, others, logits)
    if len(classes) < 2 or (known and set(classes) <= set(others)):
        raise InputError(
            f"{table.source} needs a column of scores for each class, but has {some(numbers, 8)}, "
            f"while the labels are {some(sorted(known))}. Name its columns after the labels, "
            "or check that it belongs with these votes."
        )
    keys = pd.Index([class_key(as_name(name)) for name in classes])
    if keys.has_duplicates:
        twice = keys[keys.duplicated()][0]
        raise InputError(f"{table.source} has two columns for the class {twice!r}. Remove one.")
    chosen = set(classes)
    ignored = [name for name in numbers if name not in chosen]
    values = [numbers[name] for name in classes]
    _check_values(table, classes, values, logits)
    notes = [f"{table.source}: ignored {some(ignored)}, not being classes."] if ignored else []
    unchosen = [name for name in others if name in chosen]
    if known and unchosen and not logits and not np.allclose(sum(values), 1, atol=SUM_TOLERANCE):
        notes.append(
            f"{table.source}: took {some(unchosen)} for classes that nobody chose. Remove any "
            "column that is not a class."
        )
    notes = [*table.notes, *notes]
    labels = [as_name(name) for name in classes]
    return ScoreRows(table, item, model, condition, image, labels, values, notes)


def _numbers(column: pd.Series) -> Floats:
    if is_numeric_dtype(column):
        plain = isinstance(column.dtype, np.dtype) and column.dtype.kind == "f"
        return column.to_numpy() if plain else column.to_numpy(float, na_value=np.nan)
    # A score has no thousands, so a comma in one can only be a decimal comma.
    text = column.astype(str).str.replace(",", ".", regex=False)
    try:  # Ten times faster, but it cannot skip a cell that is no number.
        return np.asarray(pa.array(text).cast(pa.float64()))
    except pa.ArrowInvalid:
        return pd.to_numeric(text, errors="coerce").to_numpy(float, na_value=np.nan)


@np.errstate(invalid="ignore")  # An infinite score is refused later.
def _class_columns(numbers: dict[str, Floats], others: list[str], logits: bool) -> list[str]:
    """Tell a class that nobody chose from a column of notes, row numbers or timings."""
    unchosen = [name for name in others if name in numbers]
    extra = {
        name
        for name in unchosen
        if _UNNAMED.fullmatch(str(name)) or not np.isfinite(numbers[name]).any()
    }
    unchosen = [name for name in unchosen if name not in extra]
    if unchosen and not logits:
        total = sum(column for name, column in numbers.items() if name not in extra)
        if not np.allclose(total, 1, atol=SUM_TOLERANCE):
            for suspects in (
                [name for name in unchosen if numbers[name].max() > 1],
                *zip(unchosen),
            ):
                rest = total - sum(numbers[name] for name in suspects)
                if np.allclose(rest, 1, atol=SUM_TOLERANCE):
                    extra.update(suspects)
                    break
    return [name for name in numbers if name not in extra]


def _check_values(table: Table, classes: list[str], values: list[Floats], logits: bool) -> None:
    def refuse(faulty: Iterable[np.ndarray], fault: str, remedy: str) -> None:
        if found := [(rows.argmax(), at) for at, rows in enumerate(faulty) if rows.any()]:
            row, column = min(found)
            typed = str(table.cells[classes[column]].iloc[row])
            raise InputError(
                f"{table.row(int(row))}: the score for {classes[column]!r} is {fault} "
                f"({typed!r}). {remedy}"
            )

    missing = (~np.isfinite(column) for column in values)
    refuse(missing, "missing or not a number", "Fill it in, or remove the row.")
    if logits:
        return
    negative = (column < 0 for column in values)
    refuse(negative, "negative", "Scores are probabilities: apply a softmax to logits first.")
    if len(empty := np.flatnonzero(sum(values) == 0)):
        raise InputError(f"{table.row(empty[0])}: every score is 0. Remove the row.")
