"""A wide table: a row for each item and a column for each worker."""

from collections import Counter

import numpy as np
import pandas as pd

from covote.aggregation.evidence import NONE
from covote.aggregation.limits import check_limit
from covote.aggregation.reading.names import Names, as_name, positions, union
from covote.aggregation.reading.table import HEADERS, Table, known_headers
from covote.core.errors import InputError, counted, some
from covote.core.spelling import class_key
from covote.core.tables import column_key

SHARED = 0.5  # Of a worker's cells, at least this share hold labels that others use too.
SUMMARIES = ("majority", "majority_vote", "consensus", "final", "final_label", "agreement")
REMARKS = ("note", "notes", "comment", "comments")


def wide_votes(table: Table) -> Table | None:
    """Return a row for each filled cell, or None unless the table is wide or was said to be."""
    if not table.wide and (table.named.keys() & {"worker", "label"} or table.find("worker")):
        return None
    item = table.find("item") or table.cells.columns[0]
    kept = {"item": item} | {
        role: column
        for role in ("condition", "image")
        if (column := table.find(role)) is not None and column != item
    }
    others = [name for name in table.cells.columns if name not in kept.values()]
    reserved = {*map(column_key, (*known_headers(list(HEADERS)), *SUMMARIES, *REMARKS))}
    answers = {
        name: Names.of(table.cells[name])
        for name in others
        if column_key(str(name)) not in reserved
    }
    if not table.wide:
        answers = _sharing_labels(answers)
        if len(answers) < 2 or not table.cells[item].is_unique:
            return None
    if not answers:
        raise InputError(f"{table.source} has no column for a worker beside {item!r}. Add them.")
    _refuse_unclear_gaps(table, answers)

    filled = [np.flatnonzero(names.codes != NONE) for names in answers.values()]
    check_limit("votes", sum(map(len, filled)))
    labels = positions(union(list(answers.values())))
    label = [
        names.coded(labels)[rows] for names, rows in zip(answers.values(), filled, strict=True)
    ]
    worker = np.repeat(np.arange(len(answers)), list(map(len, filled)))
    row = np.concatenate(filled)
    order = np.argsort(row, kind="stable")
    votes = pd.DataFrame({role: table.cells[column] for role, column in kept.items()})
    votes = votes.iloc[row[order]].assign(
        worker=pd.Categorical.from_codes(worker[order], pd.Index(list(answers))),
        label=pd.Categorical.from_codes(np.concatenate(label)[order], pd.Index(list(labels))),
    )
    notes = [
        f"{table.source}: read as a wide table, with {item} as item and "
        f"{counted(len(answers), 'column')} of workers ({some(answers)})."
    ]
    if ignored := [name for name in others if name not in answers]:
        notes.append(f"{table.source}: ignored {some(ignored)}, not being workers.")
    unanswered = np.setdiff1d(np.arange(len(table.cells)), row)
    listed = [name for name in map(as_name, table.cells[item].iloc[unanswered].dropna()) if name]
    return Table(votes, table.source, notes=notes, unvoted=listed)


def _sharing_labels(columns: dict[str, Names]) -> dict[str, Names]:
    """Tell workers from columns of remarks, dates or counts."""
    keys = {name: [class_key(label) for label in names.distinct] for name, names in columns.items()}
    users = Counter(key for own in keys.values() for key in set(own))
    workers = {}
    for name, names in columns.items():
        shared = np.array([users[key] > 1 for key in keys[name]], bool)
        given = names.codes[names.codes != NONE]
        if len(given) and shared[given].mean() >= SHARED:
            workers[name] = names
    return workers


def _refuse_unclear_gaps(table: Table, answers: dict[str, Names]) -> None:
    """R writes NA for a missing vote, and NA is also a name that a class may have."""
    if any((names.codes == NONE).any() for names in answers.values()):
        return
    for worker, names in answers.items():
        for gap in ("NA", "N/A", "NaN", "nan", "NULL"):
            if gap in names.distinct:
                row = int((names.codes == names.distinct.index(gap)).argmax())
                raise InputError(
                    f"{table.row(row)}: {gap!r} under {worker} could be a class or a missing vote. "
                    'Leave missing votes blank (in R, write.csv(na = "")), or rename the class.'
                )
