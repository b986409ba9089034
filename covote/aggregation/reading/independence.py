"""Keeps the votes that a model of people and networks may pool."""

import numpy as np

from covote.aggregation.evidence import NONE
from covote.aggregation.reading.names import Names
from covote.aggregation.reading.no_answers import without_missing
from covote.aggregation.reading.table import Table
from covote.aggregation.trials import BEFORE
from covote.core.errors import InputError
from covote.core.shell import quoted
from covote.core.spelling import class_key
from covote.core.tables import column_key, find_column

FREE_VIEWING = "free viewing"
_ADVISED = "given after seeing a model's advice, and so not independent of it"


def poolable_votes(table: Table, label: str) -> Table:
    """`label` is the column of the votes."""
    return _of_one_viewing(_unadvised(table, label))


def _unadvised(table: Table, label: str) -> Table:
    if (column := find_column(table.cells, "advice_when", table.source)) is None:
        return table
    advised = Names.of(table.cells[column]).where(lambda when: class_key(when) == BEFORE)
    if column_key(str(label)) == column_key("final_label") or (len(advised) and advised.all()):
        raise InputError(
            f"{table.source}: every vote was {_ADVISED}. `covote behaviour` analyses such votes."
        )
    return table.without(advised, "vote", _ADVISED)


def _of_one_viewing(table: Table) -> Table:
    """Free viewing is kept if there is any, and otherwise the viewing with the most votes."""
    if (column := find_column(table.cells, "viewing", table.source)) is None:
        return table
    viewing = without_missing(Names.of(table.cells[column]))
    beside = (find_column(table.cells, name, table.source) for name in ("group", "advice_when"))
    if not (viewing.distinct and any(beside)):  # Elsewhere it may mean anything.
        return table
    if (viewing.codes == NONE).any():
        kept = FREE_VIEWING
    else:
        kept = min(zip(-viewing.sizes(), viewing.distinct, strict=True))[1]
    for other in sorted(set(viewing.distinct) - {kept}):
        rows = Names.of(table.cells[column]).where(other.__eq__)
        table = table.without(
            rows, "vote", f"seen under {other!r}, which cannot be pooled with {kept!r}"
            + (f"; {_selection(table, column, other, rows)} reads them alone" * table.flags),
        )  # fmt: skip
    return table


def _selection(table: Table, column: str, viewing: str, rows: np.ndarray) -> str:
    group = find_column(table.cells, "group", table.source)
    groups = Names.of(table.cells[group][rows]).distinct if group else []
    test = f"{group}={groups[0]}" if len(groups) == 1 else f"{column}={viewing}"
    return f"--where {quoted(test)}"
