"""Tells the rows of a log that are not answers from people who answer twice."""

import re
from collections.abc import Container, Set

import numpy as np
from numpy.typing import NDArray
from scipy.special import bdtrc

from covote.aggregation.evidence import NONE, Ints
from covote.aggregation.reading.agreement import Agreement, combined, determines
from covote.aggregation.reading.filters import tested_columns
from covote.aggregation.reading.headers import words
from covote.aggregation.reading.names import Names
from covote.aggregation.reading.no_answers import MISSING
from covote.aggregation.reading.table import Table
from covote.core.errors import InputError, counted, some
from covote.core.shell import quoted
from covote.core.spelling import class_key

MIN_EVENTS = 2
MIN_FOLLOWED = 0.8  # The share of an event's rows that an answer follows. Some trials time out.
MAX_CHANCE = 0.05
MAX_KINDS_OF_ROW = 30
MIN_ANSWER_SHARE = 0.25  # Of the filled rows. With less, each kind may be an item of its own.
_KIND_OF_ROW = re.compile(r"(trial|zone|event|screen|row) (type|name|part)|event|screen|sender")


def refuse_other_screens(table: Table, abstentions: Set[str], classes: Container[str]) -> None:
    """Stop if a log says that some rows are of another kind, and they hold other values too."""
    columns = [name for name in table.cells.columns if _KIND_OF_ROW.fullmatch(words(name))]
    labels = table.matching("label") or next(iter(table.candidates("label")), [])
    if not columns or len(labels) != 1 or not tested_columns(table).isdisjoint(columns):
        return
    label = Names.of(table.cells[labels[0]])
    given = label.where(lambda name: class_key(name) not in {*MISSING, *abstentions})
    doubtful = given & label.where(lambda name: name not in classes)
    for column in columns:
        kinds = Names.of(table.cells[column])
        if column == labels[0] or not 1 < len(kinds.only(given).distinct) <= MAX_KINDS_OF_ROW:
            continue
        rows = {name: given & (kinds.codes == code) for code, name in enumerate(kinds.distinct)}
        values = {name: set(label.only(own).distinct) for name, own in rows.items()}
        # Answers vary, but far less than the texts of a log or of a questionnaire do.
        asking = [name for name in rows if 1 < len(values[name]) <= rows[name].sum() / 2]
        if not asking:
            continue
        main = max(asking, key=lambda name: rows[name].sum())
        other = [n for n in rows if values[n].isdisjoint(values[main]) and doubtful[rows[n]].any()]
        if other and rows[main].sum() > MIN_ANSWER_SHARE * given.sum():
            row = int((rows[other[0]] & doubtful).argmax())
            remedy = f"Add --where {quoted(f'{column}={main}')}" if table.flags else "Remove them"
            raise InputError(
                f"{table.row(row)}: {label.at(row)!r} is hardly an answer, as the rows where "
                f"{column} is {some(map(repr, other), 3)} share no value with those where it is "
                f"{main!r}. {remedy}. If it is an answer, add "
                f"{table.as_class(*sorted(values[other[0]])[:3])}."
            )


def refuse_events(
    table: Table, trial: Ints, label: Names, repeats: Ints, classes: Container[str]
) -> None:
    """Stop if a value displaces answers: it comes first in a worker's `trial`, and never later."""
    later = np.zeros(len(trial), bool)
    later[repeats] = True
    followed = ~later & np.isin(trial, trial[repeats])
    sizes, firsts, laters = (
        np.bincount(label.codes[rows], minlength=len(label.distinct))
        for rows in (slice(None), followed, later)
    )
    unknown = np.array([name not in classes for name in label.distinct])
    suspect = unknown & (laters == 0) & (firsts >= MIN_FOLLOWED * sizes)
    # Events may each have a text of their own, so the suspects are also tried together.
    together = 2 * firsts[suspect].sum() > followed.sum()
    by_chance = len(sizes) * bdtrc(firsts - 1, sizes, followed.mean())  # The binomial's tail.
    events = suspect & (firsts >= MIN_EVENTS) & (by_chance < MAX_CHANCE)
    if together and not events.any() and firsts[suspect].sum() >= 5 * MIN_EVENTS:
        events = suspect
    if not events.any():
        return
    rows = events[label.codes]
    texts = [name for name, is_event in zip(label.distinct, events, strict=True) if is_event]
    remedy = _filter_for(table, rows, later) if table.flags else ""
    raise InputError(
        f"{table.row(int(rows.argmax()))}: {some(map(repr, texts), 3)} comes before a worker's "
        f"answer {counted(int(firsts[events].sum()), 'time')} and never after one, as an event in "
        f"a log does. Leave such rows out with {remedy}{table.as_abstention(*texts[:3])}. "
        f"If it is an answer, add {table.as_class(*texts[:3])}."
    )


def refuse_mixed_questions(table: Table, item: Names, worker: Names, label: Names) -> None:
    """Stop if repeats answer other questions: a column tells them apart, and votes agree in it.

    In a second session, people answer much as in the first, and agreement is the same across both.
    """
    pooled = Agreement.within(item.codes, worker.codes, label.codes)
    for column in table.cells.columns.difference(list(tested_columns(table)), sort=False):
        kinds = Names.of(table.cells[column])
        if not 1 < len(kinds.distinct) <= MAX_KINDS_OF_ROW or determines(kinds.codes, label.codes):
            continue
        apart = Agreement.within(combined(item.codes, kinds.codes), worker.codes, label.codes)
        agrees_better = apart.is_clear and apart.kappa > 1.5 * pooled.kappa
        if apart.repeats < pooled.repeats / 10 and agrees_better:
            test = quoted(f"{column}={kinds.distinct[0]}")
            raise InputError(
                f"{table.source}: workers answer an item once for each {column} "
                f"({some(kinds.distinct, 3)}), and differently, as if to other questions. Take "
                + (f"one at a time, as with --where {test}." if table.flags else "one at a time.")
            )


def _filter_for(table: Table, events: NDArray[np.bool_], answers: NDArray[np.bool_]) -> str:
    """Suggest a --where, if some column has one kind for the events and another for answers."""
    for column in table.cells.columns:
        kinds = Names.of(table.cells[column])
        ours, theirs = kinds.only(events).distinct, kinds.only(~events).distinct
        apart = set(ours).isdisjoint(theirs) and (kinds.codes[answers] != NONE).all()
        if apart and len(kinds.only(answers).distinct) == 1 and len(ours) <= MAX_KINDS_OF_ROW:
            return f"--where {quoted(f'{column}={kinds.at(int(answers.argmax()))}')} or "
    return ""
