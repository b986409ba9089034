"""A table of true labels."""

from collections.abc import Callable, Container, Sequence, Set
from dataclasses import dataclass, replace
from difflib import get_close_matches

import numpy as np
from numpy.typing import NDArray

from covote.aggregation.evidence import NONE
from covote.aggregation.reading.classes import Vocabulary
from covote.aggregation.reading.columns import item_column
from covote.aggregation.reading.contents import are_numbers
from covote.aggregation.reading.headers import is_unnamed, names_no_answers, names_truth
from covote.aggregation.reading.names import Names
from covote.aggregation.reading.no_answers import class_or_no_answer, missing_words
from covote.aggregation.reading.packed import read_answers
from covote.aggregation.reading.table import YES_OR_NO, Table
from covote.core.errors import InputError, some
from covote.core.spelling import class_key
from covote.core.tables import column_key, find_column

MIN_LIKENESS = 0.8  # Of a typo to the class that was meant, as difflib measures it.


@dataclass(frozen=True)
class GoldRows:
    table: Table
    item: Names
    label: Names
    chosen: NDArray[np.bool_]
    column: str  # Of the labels.


def gold_labels(table: Table) -> list[str]:
    """A table with no column for them is refused later, after any fault in the votes."""
    column = _named_truth(table)
    return read_answers(table, column).distinct if column else []


def _named_truth(table: Table) -> str | None:
    """Beside `label`, a column `gold` either marks rows with yes and no, or is the truth."""
    column = table.find("truth")
    if "truth" in table.named or column is None or column_key(str(column)) != "label":
        return column
    if (gold := find_column(table.cells, "gold", table.source)) is None:
        return column
    keys = set(map(class_key, Names.of(table.cells[gold]).distinct))
    labels = set(map(class_key, Names.of(table.cells[column]).distinct))
    return column if keys.issubset(YES_OR_NO) or keys.isdisjoint(labels) else gold


def _unnamed_truth(table: Table, item: str, classes: Container[str]) -> str:
    """Any header will do for the only column that holds the classes."""
    others = [name for name in table.cells.columns if name != item and not is_unnamed(name)]
    values = {name: Names.of(table.cells[name]).distinct for name in others}
    found = [n for n in others if 2 * sum(v in classes for v in values[n]) > len(values[n])]
    if len(found) == 1:
        is_telling = len(others) == 1 or not are_numbers(values[found[0]])
        if is_telling and (names_truth(found[0]) or not names_no_answers(found[0])):
            return found[0]
    raise table.lacking("truth", found)


def gold_rows(
    table: Table, abstentions: Set[str], items: Callable[[], Set[str]], classes: Container[str]
) -> GoldRows:
    """`items` gives the ids that the votes use, and `classes` holds their labels."""
    column = item_column(table, items)
    truth = _named_truth(table) or _unnamed_truth(table, column, classes)
    if (column, truth) != ("item", "label"):
        said = f"{table.source}: read {column} as item, {truth} as true label."
        table = replace(table, notes=[said, *table.notes])
    label = read_answers(table, truth)
    unknown = (label.codes == NONE) | label.where(lambda name: class_key(name) in abstentions)
    table = table.without(unknown, "row", "with no label")
    item = table.names(column, "item")
    table.refuse_blanks(item, "item")
    marks = table.find("chosen")
    chosen = table.yes_or_no(marks, blank=False) if marks else np.zeros(len(table.cells), bool)
    return GoldRows(table, item, label.only(~unknown), chosen, truth)


def classes_of_gold_alone(gold: GoldRows, offered: Vocabulary, is_complete: bool) -> list[str]:
    """Gold fixes a label for certain, so a class that nothing else has must be beyond doubt.

    `is_complete` says that the other tables are enough to have shown every class.
    """
    table, labels = gold.table, gold.label.distinct
    if not (alone := [label for label in labels if label not in offered]) or not len(offered):
        return []
    if missing := [label for label in missing_words([*offered.names, *alone]) if label in alone]:
        raise class_or_no_answer(table, gold.label, missing)
    if len(alone) == len(labels) > 1:
        raise InputError(
            f"{table.row(0)}: no label here is among the votes or scores. These are "
            f"{some(alone)}, and theirs {some(offered.names)}. Give the classes the same names."
        )
    for label in alone:
        meant = _nearest(label, offered.names)
        if meant or is_complete or are_numbers([label]):
            raise InputError(
                f"{table.row(gold.label.first_row(label))}: no vote or score has the class "
                f"{label!r}; theirs are {some(offered.names, 8)}."
                + (f" Did you mean {meant!r}?" if meant else "")
                + f" Correct it, or add {table.as_class(*alone[:10])}."
            )
    return [f"Only {table.source} has {some(alone)}. Is that a typo?"]


def _nearest(label: str, classes: Sequence[str]) -> str | None:
    names, key = {class_key(name): name for name in classes}, class_key(label)
    swapped = [other for other in names if sorted(other) == sorted(key)]
    near = swapped or get_close_matches(key, names, n=1, cutoff=MIN_LIKENESS)
    return names[near[0]] if near else None
