"""Labels that may stand for no answer. Only the user knows, so they are asked."""

import re
from collections.abc import Container, Sequence

import numpy as np

from covote.aggregation.reading.agreement import Agreement
from covote.aggregation.reading.contents import are_numbers
from covote.aggregation.reading.names import Names
from covote.aggregation.reading.table import Table
from covote.core.errors import InputError, counted, some
from covote.core.spelling import class_key

# As class keys. Programs write these for a missing value.
MISSING = {
    *("na", "n/a", "n.a", "<na>", "nan", "null", "nil", "undefined", "\\n", "(blank)", "missing"),
    *("-", "--", "---", "–", "—", ".", "?"),
}
UNANSWERED = re.compile(
    r"skip(ped)?|ignored?|no[ _-]?(answer|response|vote)|timed?[ _-]?out|unanswered"
)
SENTINELS = re.compile(r"-9+|-[789]{2,}|9{2,}")  # Statisticians' codes, beyond a scale's end.


def refuse_doubtful_labels(
    table: Table, item: Names, worker: Names, label: Names, classes: Container[str]
) -> None:
    """`classes` holds what the user, the scores or the gold name as a class."""
    doubtful = [name for name in missing_words(label.distinct) if name not in classes]
    doubtful = doubtful or [n for n in _fillers(table, item, worker, label) if n not in classes]
    if doubtful:
        raise class_or_no_answer(table, label, doubtful)
    if several := [name for name in _lists_of_labels(label.distinct) if name not in classes]:
        raise InputError(
            f"{table.row(label.first_row(several[0]))}: {some(map(repr, several), 3)} seems to "
            f"name several classes, and a vote names one. Add {table.as_abstention(*several[:10])} "
            f"to leave such answers out, or {table.as_class(*several[:10])} if it is one class."
        )


def _lists_of_labels(labels: Sequence[str]) -> list[str]:
    """Where a form lets people tick several boxes, it exports them as `cat, dog` or `cat|dog`."""
    keys = {label: class_key(label) for label in labels}
    known = set(keys.values())
    parts = {label: set(re.split(r" ?[,;|] ?", key)) for label, key in keys.items()}
    return [label for label, own in parts.items() if len(own) > 1 and own <= known]


def class_or_no_answer(table: Table, label: Names, doubtful: Sequence[str]) -> InputError:
    words = list({class_key(name): name for name in doubtful}.values())
    rows = label.where(set(doubtful).__contains__)
    return InputError(
        f"{table.row(int(rows.argmax()))}: {some(map(repr, words))} could be a class or no "
        f"answer ({counted(int(rows.sum()), 'time')}). Add {table.as_abstention(*words)} if it "
        f"is no answer, or {table.as_class(*words)} if it is a class."
    )


def without_missing(names: Names) -> Names:
    """For a column that is often blank, where R and others write NA."""
    kept = ["" if class_key(name) in MISSING else name for name in names.distinct]
    return Names(names.codes, kept).merged()


def missing_words(labels: Sequence[str]) -> list[str]:
    """Return the labels that are usual for no answer, unless the others make them a class."""
    keys = {label: class_key(label) for label in labels}
    whole = {int(key) for key in keys.values() if re.fullmatch(r"-?\d{1,9}", key)}

    def is_doubtful(label: str, key: str) -> bool:
        if key == "-":
            return "+" not in keys
        if label == "None":  # Python's, unless it stands beside Mild and Severe.
            return not any(other[0].isupper() for other in keys if other != label)
        if key == "-1":  # It is a class in -1 and 1, and on a scale about 0.
            return min(whole) == -1 and whole not in ({-1, 1}, {-1, 0, 1}) and len(keys) > 2
        if SENTINELS.fullmatch(key) and len(key) < 9:
            return all(abs(int(key) - other) > 5 for other in whole - {int(key)}) and (
                len(whole) < 20
            )
        return key in MISSING or bool(UNANSWERED.fullmatch(key))

    return [label for label, key in keys.items() if is_doubtful(label, key)]


def _fillers(table: Table, item: Names, worker: Names, label: Names) -> list[str]:
    """In a grid, a number marks the gaps if it fills most cells, or if nobody agrees on it."""
    if len(label.distinct) < 3 or not are_numbers(label.distinct):
        return []
    is_full = len(label.codes) == len(item.distinct) * len(worker.distinct)
    if not (table.is_grid and is_full):
        return []
    fillers = []
    for name, size in zip(label.distinct, label.sizes(), strict=True):
        if (key := class_key(name)) in ("-1", "0"):
            fills = 2 * size > len(label.codes)
            if not fills and key == "0":
                continue
            is_it = np.asarray(label.where(name.__eq__), np.intp)
            agreed = Agreement.within(item.codes, worker.codes, is_it).is_clear
            if not agreed or (fills and key == "-1"):
                fillers.append(name)
    return fillers
