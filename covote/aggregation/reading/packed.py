"""Labels that a tool has packed into JSON, such as `{"choices": ["cat"]}`."""

import json
from ast import literal_eval

from covote.aggregation.reading.names import Names, as_name
from covote.aggregation.reading.table import Table
from covote.core.errors import InputError

# The members that hold an answer. Beside one of the first group, the second names the question.
ANSWER_KEYS = (
    {"choice", "choices", "answer", "classifications", "taxonomy", "rating", "result"},
    {"value", "label", "labels", "class"},
)


def is_packed(cell: str) -> bool:
    return cell[:1] + cell[-1:] in ("[]", "{}") and (len(cell) == 2 or '"' in cell or "'" in cell)


def read_answers(table: Table, column: str, role: str = "label") -> Names:
    """Return a column, with the one answer in place of each JSON text."""
    cells = Names.of(table.cells[column])
    if not any(map(is_packed, cells.distinct)):
        return table.checked(cells, role)
    labels = []
    for cell in cells.distinct:
        try:
            labels.append(only_answer(_unpacked(cell)) if is_packed(cell) else cell)
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            raise InputError(
                f"{table.row(cells.first_row(cell))}: the {role} is packed text that does not "
                f"hold just one answer ({cell[:80]}). Give the {role} a column of its own. "
                + table.remedy(role)
            ) from None
    return Names(cells.codes, labels).merged()


def _unpacked(cell: str) -> object:
    """pandas saves a list as Python spells it, with single quotation marks."""
    return literal_eval(cell) if cell.lstrip("[{").startswith("'") else json.loads(cell)


def only_answer(value: object) -> str:
    """Follow lists of one and the members that hold answers. Raise ValueError at a fork."""
    if isinstance(value, dict):
        members = next(filter(None, (value.keys() & keys for keys in ANSWER_KEYS)), value.keys())
        if len(value) > 1 and all(isinstance(ticked, bool) for ticked in value.values()):
            return only_answer([box for box, ticked in value.items() if ticked])
        return only_answer([value[member] for member in members])
    if isinstance(value, list):
        (value,) = value or [None]
        return only_answer(value)
    return "" if value is None else as_name(value)
