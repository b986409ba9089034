"""Scores whose classes stand in a column: a model's hard labels, or a row for each class."""

import re
from collections.abc import Set
from dataclasses import replace

import numpy as np
import pandas as pd

from covote.aggregation.limits import check_limit
from covote.aggregation.reading.agreement import combined
from covote.aggregation.reading.classes import Vocabulary
from covote.aggregation.reading.contents import are_fractions
from covote.aggregation.reading.headers import (
    is_unnamed,
    names_no_answers,
    names_truth,
    rank,
    words,
)
from covote.aggregation.reading.names import Names, repeated
from covote.aggregation.reading.no_answers import class_or_no_answer, missing_words
from covote.aggregation.reading.options import Scale
from covote.aggregation.reading.score_values import (
    ScoreRows,
    noted,
    read_numbers,
    refuse_cells,
    scaled,
)
from covote.aggregation.reading.table import Table
from covote.core.errors import InputError, some
from covote.core.spelling import class_key

MAX_INSPECTED_ROWS = 200


def label_column(table: Table, columns: list[str], known: Vocabulary, is_long: bool) -> str | None:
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
            len(known) == 2
            and are_fractions(values)
            and read_numbers(pd.Series(values)).min() < 0.5
        )
        is_bookkeeping = names_no_answers(name) and not re.search("model|pred|prob", words(name))
        if (has_labels or has_scores) and not is_bookkeeping:
            raise InputError(
                f"{table.source}: {label} may be the truth, and {name} the model's output. Name "
                "the column of the model's labels 'prediction', or that of its scores after "
                f"their class, as in 'p_{known.names[-1]}'."
            )


def from_labels(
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
    numbers = read_numbers(table.cells[rest[0]]) if is_long else np.ones(len(row))
    refuse_cells(table, rest, [~np.isfinite(numbers) & given] if is_long else [])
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
        return scaled(noted(rows, f"read {rest[0]} as the score for each {column}"), scale)
    return noted(replace(rows, are_labels=True), f"read {column} as the model's label")
