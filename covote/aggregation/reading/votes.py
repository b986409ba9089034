"""A table of votes, a row each, reduced to those that count."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from covote.aggregation.evidence import NONE, Floats
from covote.aggregation.limits import check_limit
from covote.aggregation.reading.confidence import read_confidence
from covote.aggregation.reading.names import Names, repeated
from covote.aggregation.reading.table import Table
from covote.core.errors import InputError
from covote.core.spelling import class_key

COUNTED = {"1": True, "true": True, "yes": True, "0": False, "false": False, "no": False}

CHOSEN = ("priority", "audit")  # In the column `asked` of an adaptive study's export.


@dataclass(frozen=True)
class VoteRows:
    table: Table  # Only its index is kept, for messages.
    item: Names
    worker: Names
    label: Names
    confidence: Floats
    condition: Names
    image: Names
    notes: list[str]
    adaptive: bool
    unanswered: list[str]  # The items of abstentions.


def vote_rows(table: Table, abstentions: Sequence[str]) -> VoteRows:
    """Check a table of votes. Of a worker's answers to one item, the first counts."""
    rows = len(table.cells)
    check_limit("votes", rows)
    columns = {role: table.require(role) for role in ("item", "worker", "label")}
    if len(set(columns.values())) < len(columns):
        raise InputError(f"{table.source}: item, worker and label need a column each. Name three.")
    for role in ("confidence", "condition", "image", "counted"):
        if (column := table.find(role)) is not None and column not in columns.values():
            columns[role] = column
    used = (role if role == name else f"{name} as {role}" for role, name in columns.items())
    notes = list(table.notes) or [f"{table.source}: read the columns {', '.join(used)}."]
    item, worker, label, condition, image = (
        Names.of(table.cells[columns[role]]) if role in columns else Names.blank(rows)
        for role in ("item", "worker", "label", "condition", "image")
    )
    for role, names in (("item", item), ("worker", worker), ("label", label)):
        table.refuse_damaged_cells(names, role)

    keep = yes_or_no(table, columns["counted"]) if "counted" in columns else np.ones(rows, bool)
    notes += table.left_out(np.flatnonzero(~keep), "vote", "marked as not counted")
    notes += table.left_out(np.flatnonzero(keep & (label.codes == NONE)), "row", "with no label")
    keep &= label.codes != NONE
    words = set(map(class_key, abstentions))
    codes = [code for code, name in enumerate(label.distinct) if class_key(name) in words]
    abstained = keep & np.isin(label.codes, codes)
    notes += table.left_out(np.flatnonzero(abstained), "abstention", "from the votes")
    keep &= ~abstained
    for role, names in (("item", item), ("worker", worker)):
        if len(blank := np.flatnonzero(keep & (names.codes == NONE))):
            raise InputError(
                f"{table.row(blank[0])}: the {role} is blank. Fill it in, or remove the row."
            )
    repeats = np.flatnonzero(keep)[
        repeated((item.codes * len(worker.distinct) + worker.codes)[keep])
    ]
    notes += table.left_out(repeats, "vote", "by a worker who had already answered that item")
    keep[repeats] = False

    kept = Table(table.cells if keep.all() else table.cells[keep], table.source)
    confidence = np.broadcast_to(np.nan, len(kept.cells))
    if "confidence" in columns:
        confidence = read_confidence(kept, columns["confidence"])
    return VoteRows(
        table=Table(kept.cells[[]], table.source),
        item=item.only(keep),
        worker=worker.only(keep),
        label=label.only(keep),
        confidence=confidence,
        condition=condition.only(keep),
        image=image.only(keep),
        notes=notes,
        adaptive="asked" in kept.cells and bool(kept.cells["asked"].isin(CHOSEN).any()),
        unanswered=item.only(abstained).distinct if abstained.any() else [],
    )


def yes_or_no(table: Table, column: str, blank: int = NONE) -> NDArray[np.bool_]:
    marks = Names.of(table.cells[column])
    known = [COUNTED.get(class_key(mark), NONE) for mark in marks.distinct]
    values = np.array([*known, blank])[marks.codes]
    if len(unread := np.flatnonzero(values == NONE)):
        raise InputError(
            f"{table.row(unread[0])}: {column} is {marks.at(unread[0])!r}. Make it 1 or 0."
        )
    return np.asarray(values == 1)
