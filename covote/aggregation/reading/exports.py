"""Covote's own export of a study, whose columns and labels are beyond doubt."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from covote.aggregation.reading.names import Names
from covote.aggregation.reading.table import YES_OR_NO, Table
from covote.core.no_answers import ABSTENTIONS, TIMEOUT
from covote.core.spelling import class_key

SIMULATED_VOTES = "The votes come from simulated participants."
_ROLES = ("item", "worker", "label")
_MARKS = ("counted", "reason", "answered_at")


def is_export(table: Table) -> bool:
    return not table.layout and all(name in table.cells for name in (*_ROLES, *_MARKS))


def own_votes(table: Table) -> Table:
    return replace(table, named={**{role: role for role in _ROLES}, **table.named})


def exported_classes(table: Table) -> list[str]:
    """The words on the study's buttons, however much they look like no answer."""
    labels = Names.of(table.cells["label"]).distinct if is_export(table) else []
    return [label for label in labels if label not in ABSTENTIONS]


def missed_deadlines(table: Table) -> NDArray[np.bool_]:
    if not is_export(table):
        return np.zeros(len(table.cells), bool)
    return Names.of(table.cells["reason"]).where(TIMEOUT.__eq__)


def is_simulated(table: Table) -> bool:
    marks = Names.of(table.cells["simulated"]).distinct if "simulated" in table.cells else []
    return any(YES_OR_NO.get(class_key(mark)) for mark in marks)
