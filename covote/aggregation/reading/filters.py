"""Leaves out the rows of a table of votes that are not answers, or that nobody accepted."""

import re
from collections import defaultdict

import numpy as np
from numpy.typing import NDArray

from covote.aggregation.evidence import NONE
from covote.aggregation.reading.headers import words
from covote.aggregation.reading.names import Names
from covote.aggregation.reading.table import YES_OR_NO, Table, wildcards
from covote.core.errors import InputError, some
from covote.core.spelling import class_key

_CONDITION = re.compile(r"(?P<column>.+?)\s*(?P<test>!=|==?)\s*(?P<value>.*)", re.DOTALL)
_JUDGES = re.compile(
    r"(?!true|gold)(.*status|(.* )?(state|verdict|review|approval)|(is )?(approved|accepted))"
)
_REJECTED = {"rejected", "reject", "spam", "survey preview"}
_REJECTION_MARK = re.compile(r"(is |was )?(reject|rejected|tainted|cancell?ed|skipped|spam worker)")


def wanted_rows(table: Table) -> Table:
    """Apply `table.where`. A row must meet the test of each column, where `=` may list several."""
    wanted: dict[str, NDArray[np.bool_]] = defaultdict(lambda: np.zeros(len(table.cells), bool))
    barred = np.zeros(len(table.cells), bool)
    for typed in table.where:
        if not (condition := _CONDITION.fullmatch(typed.strip())):
            raise InputError(f"--where takes COLUMN=VALUE or COLUMN!=VALUE, not {typed!r}.")
        column = table.column(condition["column"], "for --where")
        rows = _rows_with(table, column, condition["value"])
        if condition["test"] == "!=":
            barred |= rows
        else:
            wanted[column] |= rows
    for rows in wanted.values():
        barred |= ~rows
    return table.without(barred, "row", "by --where")


def _rows_with(table: Table, column: str, value: str) -> NDArray[np.bool_]:
    names, pattern = Names.of(table.cells[column]), re.compile(wildcards(class_key(value)))
    if not value:
        return np.asarray(names.codes == NONE)
    rows = names.where(lambda name: pattern.fullmatch(class_key(name)))
    if not rows.any():
        raise InputError(
            f"{table.source} has no row where {column} is {value!r}. It holds "
            f"{some(map(repr, names.distinct), 8)}. Correct --where."
        )
    return rows


def tested_columns(table: Table) -> set[str]:
    """Return the columns on which the user has had their say with --where."""
    conditions = filter(None, (_CONDITION.fullmatch(typed.strip()) for typed in table.where))
    return {table.column(condition["column"], "for --where") for condition in conditions}


def accepted_rows(table: Table, is_batch: bool) -> Table:
    """Leave out work that a column of statuses, or of yes and no, marks as rejected."""
    exempt = {*tested_columns(table), *([] if is_batch else table.matching("label"))}
    # MTurk's and Toloka's answers have prefixes.
    headers = {
        column: header
        for column in table.cells.columns
        if column not in exempt and not re.match("answer |output |input ", header := words(column))
    }
    judging = [column for column, header in headers.items() if _JUDGES.fullmatch(header)]
    if not (is_batch or "label" in table.named or table.candidates("label")):
        # A verdict may be what was asked. Only a lone status beside some answer is surely not.
        statuses = [column for column in judging if headers[column].endswith("status")]
        judging = statuses if len(statuses) == 1 and len(table.cells.columns) > 3 else []
    rejected = np.zeros(len(table.cells), bool)
    for column, header in headers.items():
        if column in judging or _REJECTION_MARK.fullmatch(header):
            rejected |= _rejections(header, Names.of(table.cells[column]))
    return table.without(rejected, "assignment" if is_batch else "row", "marked as rejected")


def _rejections(header: str, cells: Names) -> NDArray[np.bool_]:
    def says(answer: bool, otherwise: bool | None = None) -> NDArray[np.bool_]:
        return cells.where(lambda cell: YES_OR_NO.get(class_key(cell), otherwise) is answer)

    if header == "reject":  # A requester writes their reason here.
        return says(True, otherwise=True)
    if _REJECTION_MARK.fullmatch(header):
        return says(True)
    if header.endswith(("approved", "accepted")):  # Before anyone has looked, none is approved.
        return says(False) & says(True).any()
    return cells.where(lambda cell: class_key(cell) in _REJECTED)
