"""A table of models' scores: its layout, its scale, and whether its numbers are sound."""

import re
from collections.abc import Callable, Iterable, Set
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa  # type: ignore[import-untyped]
from pandas.api.types import is_numeric_dtype

from covote.aggregation.evidence import Floats
from covote.aggregation.limits import check_limit
from covote.aggregation.reading.agreement import combined
from covote.aggregation.reading.classes import Vocabulary
from covote.aggregation.reading.columns import item_column
from covote.aggregation.reading.contents import are_fractions
from covote.aggregation.reading.headers import (
    is_unnamed,
    names_no_answers,
    names_truth,
    rank,
    words,
)
from covote.aggregation.reading.names import Names, as_name, repeated
from covote.aggregation.reading.no_answers import class_or_no_answer, missing_words
from covote.aggregation.reading.options import Scale
from covote.aggregation.reading.score_columns import (
    SUM_TOLERANCE,
    are_logits,
    class_columns,
    class_names,
    prefixed_names,
)
from covote.aggregation.reading.table import Table
from covote.core.errors import InputError, some
from covote.core.spelling import class_key

MAX_INSPECTED_ROWS = 200
_PROBABILITY = re.compile(r"(y )?(p|proba?|probability|score|pred|prediction)")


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


def score_rows(
    table: Table,
    known: Vocabulary,
    items: Callable[[], Set[str]],
    abstentions: Set[str],
    scale: Scale,
) -> ScoreRows:
    """Check a table of scores. `known` holds the classes so far, and `items` gives the ids."""
    cells = table.cells
    if cells.empty:
        raise InputError(f"{table.source} has no rows. Give a row of scores for each item.")
    # A class may well be called "model", "file" or "image".
    others = [name for name in cells.columns if as_name(name) not in known or name == "item"]
    if not others:
        raise InputError(
            f"{table.source} has no column for the item, and rows are never matched by their "
            "position. Add a column named 'item' with the votes' ids."
        )
    heads = replace(table, cells=cells[others])
    roles = {"item": item_column(heads, items)}
    for role in ("model", "condition", "image"):
        if (column := heads.find(role)) is not None and column != roles["item"]:
            roles[role] = column
    item, model, condition, image = (
        table.names(roles[role], role) if role in roles else Names.blank(len(cells))
        for role in ("item", "model", "condition", "image")
    )
    if "model" not in roles:
        model = Names(np.zeros(len(cells), np.intp), [table.stem])
    table.refuse_blanks(item, "item")
    table.refuse_blanks(model, "model")
    rows = ScoreRows(table, item, model, condition, image, [], [])

    rest = [name for name in cells.columns if name not in roles.values()]
    offered = [name for name in rest if class_key(as_name(name)) not in abstentions]
    names = class_names(offered, known)
    if not any(name in known for name in names.values()):
        prefixed = prefixed_names(offered, known, lambda name: _numbers(cells[name]))
        names = prefixed or _positive_class(table, offered, known) or names
    if not any(name in known for name in names.values()):
        is_long = len(repeated(combined(item.codes, model.codes))) > 0
        if (label := _label_column(table, rest, known, is_long)) is not None:
            return _from_labels(rows, label, rest, known, abstentions, scale)
        if len(known):
            raise _no_classes(table, rest, known)
    numbers = {header: _numbers(cells[header]) for header in names}
    columns = class_columns(table, names, numbers, known)
    if ignored := [name for name in rest if name not in {*columns}]:
        rows = _noted(rows, f"ignored {some(ignored)}, not being classes")
    _refuse_cells(table, columns, (~np.isfinite(numbers[name]) for name in columns))
    classes, values = [names[name] for name in columns], [numbers[name] for name in columns]
    if len(columns) == 1 and len(known) == 2 and 0 <= values[0].min() <= values[0].max() <= 1:
        classes += [name for name in known.names if known.key(name) != known.key(classes[0])]
        values.append(1 - values[0])
        rows = _noted(rows, f"took what {columns[0]} leaves as the score for {classes[1]}")
    if len(classes) < 2:
        raise _no_classes(table, rest, known)
    if scale == "auto" and are_logits({name: names[name] for name in columns}):
        scale = "logits"
    return _scaled(replace(rows, classes=classes, values=values), scale)


def _positive_class(table: Table, columns: list[str], known: Vocabulary) -> dict[str, str]:
    """Where the classes are 0 and 1, a model's one probability is by custom that of 1."""
    named = [name for name in columns if not is_unnamed(name)]
    if len(named) != 1 or [known.key(name) for name in known.names] != ["0", "1"]:
        return {}
    values = Names.of(table.cells[named[0]].head(MAX_INSPECTED_ROWS)).distinct
    is_probability = _PROBABILITY.fullmatch(words(named[0])) and are_fractions(values)
    return {named[0]: known.names[1]} if is_probability else {}


def _no_classes(table: Table, columns: list[str], known: Vocabulary) -> InputError:
    return InputError(
        f"{table.source} needs a column of scores for each class, but has {some(columns, 8)}, "
        f"while the labels are {some(known.names)}. Name its columns after the labels, "
        "or check that it belongs with these votes."
    )


def _noted(rows: ScoreRows, note: str) -> ScoreRows:
    notes = [*rows.table.notes, f"{rows.table.source}: {note}."]
    return replace(rows, table=replace(rows.table, notes=notes))


def _label_column(table: Table, columns: list[str], known: Vocabulary, is_long: bool) -> str | None:
    """Return the column that holds a model's choice, in a table with no column for a class."""
    top = {name: Names.of(table.cells[name].head(MAX_INSPECTED_ROWS)).distinct for name in columns}
    # Beside several columns of fractions, these are the scores and a label may be the truth.
    if sum(are_fractions(values) and not names_no_answers(n) for n, values in top.items()) > 1:
        return None
    for role in ("prediction", "label"):
        if groups := replace(table, cells=table.cells[columns]).candidates(role):
            if role == "label" and not is_long:
                _refuse_truth(table, groups[0][0], top, known)
            return groups[0][0] if len(groups[0]) == 1 else None
    named = [name for name in columns if not is_unnamed(name)]
    lone = len(named) == 1 and rank(str(named[0]), "truth") is None
    return named[0] if lone and any(value in known for value in top[named[0]]) else None


def _refuse_truth(table: Table, label: str, top: dict[str, list[str]], known: Vocabulary) -> None:
    """Beside a model's output under some other name, `label` is the truth, which would leak."""
    for name, values in top.items():
        if name == label or is_unnamed(name) or names_truth(name) or rank(str(name), "truth") == 0:
            continue
        has_labels = len(values) > 1 and all(value in known for value in values)
        # Of two classes, the chosen one has a score of a half or more.
        has_scores = (
            len(known) == 2 and are_fractions(values) and _numbers(pd.Series(values)).min() < 0.5
        )
        is_bookkeeping = names_no_answers(name) and not re.search("model|pred|prob", words(name))
        if (has_labels or has_scores) and not is_bookkeeping:
            raise InputError(
                f"{table.source}: {label} may be the truth, and {name} the model's output. Name "
                "the column of the model's labels 'prediction', or that of its scores after "
                f"their class, as in 'p_{known.names[-1]}'."
            )


def _from_labels(
    rows: ScoreRows,
    column: str,
    columns: list[str],
    known: Vocabulary,
    abstentions: Set[str],
    scale: Scale,
) -> ScoreRows:
    """Read a row for each item with the model's label, or for each item and class with a score."""
    table = rows.table
    label = table.names(column, "label")
    given = label.where(lambda name: class_key(name) not in abstentions)
    spelled = {known.key(name): name for name in reversed(label.only(given).distinct)}
    classes = list(spelled.values())
    if missing := [n for n in missing_words([*known.names, *classes]) if n not in known]:
        raise class_or_no_answer(table, label, missing)
    if len(known) and not any(name in known for name in classes):
        raise InputError(
            f"{table.source}: {column} holds {some(classes)}, while the labels are "
            f"{some(known.names)}. Give the classes the same names."
        )
    check_limit("classes", len(classes), f"Does {column} hold the model's labels?")
    place = {
        name: at
        for at, key in enumerate(spelled)
        for name in label.distinct
        if known.key(name) == key
    }
    code, scored = label.coded(place), combined(rows.item.codes, rows.model.codes)
    rest = [name for name in columns if name != column and not is_unnamed(name)]
    if len(rest) > 1:
        top = table.cells.head(MAX_INSPECTED_ROWS)
        rest = [name for name in rest if are_fractions(Names.of(top[name]).distinct)]
    is_long = len(rest) == 1 and len(repeated(scored)) and not len(repeated(combined(scored, code)))
    row = scored if is_long else np.arange(len(scored))
    check_limit("probabilities (items × classes)", int(row.max() + 1) * len(classes))
    numbers = _numbers(table.cells[rest[0]]) if is_long else np.ones(len(row))
    _refuse_cells(table, rest, [~np.isfinite(numbers) & given] if is_long else [])
    values = np.zeros((len(classes), row.max() + 1))
    values[code[given], row[given]] = numbers[given]
    first = np.zeros(len(row), bool)
    first[np.flatnonzero(given)[np.unique(row[given], return_index=True)[1]]] = True
    table = replace(table.without(~given, "row", "with no label"), cells=table.cells[first])
    item, model, condition, image = (
        names.only(first) for names in (rows.item, rows.model, rows.condition, rows.image)
    )
    rows = ScoreRows(table, item, model, condition, image, classes, list(values[:, row[first]]))
    if is_long:
        return _scaled(_noted(rows, f"read {rest[0]} as the score for each {column}"), scale)
    return _noted(replace(rows, are_labels=True), f"read {column} as the model's label")


def _numbers(column: pd.Series) -> Floats:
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


def _refuse_cells(table: Table, columns: list[str], faulty: Iterable[np.ndarray]) -> None:
    if found := [(int(rows.argmax()), at) for at, rows in enumerate(faulty) if rows.any()]:
        row, at = min(found)
        raise InputError(
            f"{table.row(row)}: the score for {columns[at]!r} is missing or not a number "
            f"({str(table.cells[columns[at]].iloc[row])!r}). Fill it in, or remove the row."
        )


@np.errstate(over="ignore")
def _scaled(rows: ScoreRows, scale: Scale) -> ScoreRows:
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
    are_counts = all((column % 1 == 0).all() for column in values)
    if scale == "weights" or are_percent:
        return rows
    if most <= 1 or are_counts or (are_even and _span_widely(values)):
        return _noted(rows, f"divided each row by its sum. If these are logits, add {softmax}")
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


def _span_widely(values: list[Floats]) -> bool:
    """Logits that were shifted up have even sums too, but none of them is near 0."""
    return bool(np.median(np.minimum.reduce(values) / np.maximum.reduce(values)) < 0.05)
