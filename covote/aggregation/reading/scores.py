"""A table of models' scores, in any of its layouts."""

import re
from collections.abc import Callable, Set
from dataclasses import replace

import numpy as np

from covote.aggregation.reading.agreement import combined
from covote.aggregation.reading.classes import Vocabulary
from covote.aggregation.reading.columns import item_column
from covote.aggregation.reading.contents import are_fractions
from covote.aggregation.reading.headers import (
    is_unnamed,
    words,
)
from covote.aggregation.reading.names import Names, as_name, repeated
from covote.aggregation.reading.options import Scale
from covote.aggregation.reading.score_columns import (
    are_logits,
    class_columns,
    class_names,
    prefixed_names,
)
from covote.aggregation.reading.score_labels import MAX_INSPECTED_ROWS, from_labels, label_column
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

_PROBABILITY = re.compile(r"(y )?(p|proba?|probability|score|pred|prediction)")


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
        prefixed = prefixed_names(offered, known, lambda name: read_numbers(cells[name]))
        names = prefixed or _positive_class(table, offered, known) or names
    if not any(name in known for name in names.values()):
        is_long = len(repeated(combined(item.codes, model.codes))) > 0
        if (label := label_column(table, rest, known, is_long)) is not None:
            return from_labels(rows, label, rest, known, abstentions, scale)
        if len(known):
            raise _no_classes(table, rest, known)
    numbers = {header: read_numbers(cells[header]) for header in names}
    columns = class_columns(table, names, numbers, known)
    if ignored := [name for name in rest if name not in {*columns}]:
        rows = noted(rows, f"ignored {some(ignored)}, not being classes")
    refuse_cells(table, columns, (~np.isfinite(numbers[name]) for name in columns))
    classes, values = [names[name] for name in columns], [numbers[name] for name in columns]
    if len(columns) == 1 and len(known) == 2 and 0 <= values[0].min() <= values[0].max() <= 1:
        classes += [name for name in known.names if known.key(name) != known.key(classes[0])]
        values.append(1 - values[0])
        rows = noted(rows, f"took what {columns[0]} leaves as the score for {classes[1]}")
    if len(classes) < 2:
        raise _no_classes(table, rest, known)
    if scale == "auto" and are_logits({name: names[name] for name in columns}):
        scale = "logits"
    return scaled(replace(rows, classes=classes, values=values), scale)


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
