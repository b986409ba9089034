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
_STATUS = re.compile(r"(?!true|gold)(.*status|(.* )?(state|verdict|review|approval))")
_REJECTED = {"rejected", "reject", "spam", "survey preview"}
_REJECTION_MARK = re.compile(r"(is |was )?(rejected|tainted|cancell?ed|skipped|spam worker)")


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


def accepted_rows(table: Table, noun: str = "row") -> Table:
    """Leave out work that a column of statuses, or of yes and no, marks as rejected."""
    rejected = np.zeros(len(table.cells), bool)
    answers = {table.named.get("label", "").casefold()}
    for column in table.cells.columns:
        header = words(column)
        # MTurk's and Toloka's answers have prefixes, and "status" may be what was asked.
        if str(column).casefold() in answers or re.match("answer |output |input ", header):
            continue
        if _STATUS.fullmatch(header):
            rejected |= Names.of(table.cells[column]).where(lambda v: class_key(v) in _REJECTED)
        elif _REJECTION_MARK.fullmatch(header):
            rejected |= Names.of(table.cells[column]).where(lambda v: YES_OR_NO.get(class_key(v)))
        elif header == "reject":  # A requester writes their reason here.
            reasons = Names.of(table.cells[column])
            rejected |= reasons.where(lambda v: YES_OR_NO.get(class_key(v), True))
    return table.without(rejected, noun, "marked as rejected")
