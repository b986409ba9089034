"""A table of votes, a row each, reduced to those that count."""

from collections.abc import Container, Set
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from covote.aggregation.evidence import NONE, Floats, Ints
from covote.aggregation.limits import check_limit
from covote.aggregation.reading.columns import MAX_REPEATS, vote_columns
from covote.aggregation.reading.confidence import read_confidence
from covote.aggregation.reading.contents import are_measurements
from covote.aggregation.reading.events import (
    refuse_events,
    refuse_mixed_questions,
    refuse_other_screens,
)
from covote.aggregation.reading.exports import missed_deadlines
from covote.aggregation.reading.independence import poolable_votes
from covote.aggregation.reading.names import Names, repeated
from covote.aggregation.reading.no_answers import MISSING, refuse_doubtful_labels
from covote.aggregation.reading.packed import read_answers
from covote.aggregation.reading.table import Table
from covote.core.errors import InputError, some
from covote.core.spelling import class_key

ASKED_ADAPTIVELY = ("priority", "audit")  # In the column `asked` of an adaptive study's export.


@dataclass(frozen=True)
class VoteRows:
    table: Table
    item: Names
    worker: Names
    label: Names
    confidence: Floats
    condition: Names
    image: Names
    columns: dict[str, str]  # By role.
    unanswered: pd.DataFrame  # The cells of abstentions and missed deadlines.

    def without(self, rows: NDArray[np.bool_], noun: str, why: str) -> "VoteRows":
        if not rows.any():
            return self
        keep = ~rows
        return VoteRows(
            self.table.without(rows, noun, why),
            self.item.only(keep),
            self.worker.only(keep),
            self.label.only(keep),
            self.confidence[keep],
            self.condition.only(keep),
            self.image.only(keep),
            self.columns,
            self.unanswered,
        )

    @property
    def is_adaptive(self) -> bool:
        cells = self.table.cells
        return "asked" in cells and bool(cells["asked"].isin(ASKED_ADAPTIVELY).any())


def vote_rows(
    table: Table, abstentions: Set[str], classes: Container[str], every_trial: bool = False
) -> VoteRows:
    """Check a table of votes. Of a worker's answers to one item, the first counts.

    `abstentions` are class keys. `classes` are known from elsewhere, and so beyond doubt.
    With `every_trial`, votes stay that may not be pooled.
    """
    check_limit("votes", len(table.cells))
    refuse_other_screens(table, abstentions, classes)
    columns = vote_columns(table)
    if len(table.cells) and not table.is_recast:
        used = (role if role == name else f"{name} as {role}" for role, name in columns.items())
        said = f"{table.source}: read the columns {', '.join(used)}."
        table = replace(table, notes=[said, *table.notes])
    late = missed_deadlines(table)
    missed = table.cells[late]
    answered = table.without(late, "trial", "with a missed deadline")
    table = replace(answered, notes=table.notes) if every_trial else answered
    if "counted" in columns:
        table = table.without(~table.yes_or_no(columns["counted"]), "vote", "marked as not counted")
    if len(missed):  # Only those of people who count.
        missed = missed[missed[columns["worker"]].isin(table.cells[columns["worker"]])]
    if not every_trial:
        table = poolable_votes(table, columns["label"])
    rows = len(table.cells)
    item, worker, condition, image = (
        table.names(columns[role], role) if role in columns else Names.blank(rows)
        for role in ("item", "worker", "condition", "image")
    )
    label, unrated = read_answers(table, columns["label"]), np.broadcast_to(np.nan, rows)
    votes = VoteRows(table, item, worker, label, unrated, condition, image, columns, missed)
    votes = votes.without(label.codes == NONE, "row", "with no label")
    votes = _without_abstentions(votes, abstentions, every_trial)
    _refuse_measurements(votes, classes)
    refuse_doubtful_labels(votes.table, votes.item, votes.worker, votes.label, classes)
    votes.table.refuse_blanks(votes.item, "item")
    votes.table.refuse_blanks(votes.worker, "worker")
    votes = _noting_similar_workers(_without_repeats(votes, classes))
    if "confidence" in columns:
        votes = replace(votes, confidence=read_confidence(votes.table, columns["confidence"]))
    return votes


def _without_abstentions(votes: VoteRows, abstentions: Set[str], are_trials: bool) -> VoteRows:
    """Their items stay, with no vote."""
    if not abstentions:
        return votes
    rows = votes.label.where(lambda name: class_key(name) in abstentions)
    table = replace(votes.table, unvoted=[*votes.table.unvoted, *votes.item.only(rows).distinct])
    rest = replace(votes, table=table).without(rows, "abstention", "from the votes")
    if not are_trials:
        return rest
    unanswered = pd.concat([votes.unanswered, table.cells[rows]])
    return replace(rest, table=replace(rest.table, notes=table.notes), unanswered=unanswered)


def _refuse_measurements(votes: VoteRows, classes: Container[str]) -> None:
    labels = [name for name in votes.label.distinct if name not in classes]
    if are_measurements(labels, len(votes.label.codes)):
        raise InputError(
            f"{votes.table.source}: the labels are {len(labels):,} different numbers such as "
            f"{labels[0]}, which are measurements and not classes. A model's probabilities "
            f"belong in the scores. {votes.table.remedy('label')}"
        )


def _noting_similar_workers(votes: VoteRows) -> VoteRows:
    """A name may have been typed in two ways, but a service's ids may differ just as little."""
    first: dict[str, str] = {}
    twins = [
        f"{first[key]!r} and {name!r}"
        for name in votes.worker.distinct
        if first.setdefault(key := class_key(name), name) != name
    ]
    if not twins:
        return votes
    note = (
        f"{votes.table.source}: {some(twins, 3)} are read as different workers. If they are one "
        "person, spell them alike."
    )
    return replace(votes, table=replace(votes.table, notes=[*votes.table.notes, note]))


def _without_repeats(votes: VoteRows, classes: Container[str]) -> VoteRows:
    trial = votes.item.codes * len(votes.worker.distinct) + votes.worker.codes
    if not len(repeats := repeated(trial)):
        return votes
    _refuse_missing_ids(votes, repeats)
    refuse_events(votes.table, trial, votes.label, repeats, classes)
    if len(repeats) > MAX_REPEATS * len(trial):
        refuse_mixed_questions(votes.table, votes.item, votes.worker, votes.label)
    again = np.zeros(len(trial), bool)
    again[repeats] = True
    return votes.without(again, "vote", "by a worker who had already answered that item")


def _refuse_missing_ids(votes: VoteRows, repeats: Ints) -> None:
    """`NA` may be someone's initials. If it answers an item twice, it stands for several people."""
    for role, names in (("worker", votes.worker), ("item", votes.item)):
        for code in pd.unique(names.codes[repeats]):
            if class_key(name := names.distinct[code]) in (*MISSING, "anonymous"):
                raise InputError(
                    f"{votes.table.row(names.first_row(name))}: the {role} is {name!r}, which "
                    f"seems to stand for several {role}s whose ids are missing. Give each an id, "
                    "or remove those rows."
                )
