"""Covote's own export of a study, whose columns and labels are beyond doubt."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from covote.aggregation.reading.names import Names
from covote.aggregation.reading.table import YES_OR_NO, Table
from covote.core.no_answers import ABSTENTIONS, TIMEOUT
from covote.core.spelling import class_key
from covote.core.tables import column_key, find_column

SIMULATED_VOTES = "The votes come from simulated participants."
_ROLES = ("item", "worker", "label")
_MARKS = ("counted", "reason", "answered_at")


def is_export(table: Table) -> bool:
    headers = {column_key(str(name)) for name in table.cells.columns}
    return not table.layout and headers.issuperset(map(column_key, (*_ROLES, *_MARKS)))


def own_votes(table: Table) -> Table:
    return replace(table, named={**{role: role for role in _ROLES}, **table.named})


def exported_classes(table: Table) -> list[str]:
    """The words on the study's buttons, however much they look like no answer."""
    labels = _column(table, "label").only(~missed_deadlines(table)).distinct
    return [label for label in labels if class_key(label) not in ABSTENTIONS]


def missed_deadlines(table: Table) -> NDArray[np.bool_]:
    if not is_export(table):
        return np.zeros(len(table.cells), bool)
    return _column(table, "reason").where(lambda reason: class_key(reason) == TIMEOUT)


def is_simulated(table: Table) -> bool:
    return any(YES_OR_NO.get(class_key(mark)) for mark in _column(table, "simulated").distinct)


def _column(table: Table, name: str) -> Names:
    found = find_column(table.cells, name, table.source)
    return Names.of(table.cells[found]) if found else Names.blank(len(table.cells))
