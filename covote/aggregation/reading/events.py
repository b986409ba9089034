"""Tells a log of events from people who answer twice."""

from collections.abc import Container
from math import exp, log

import numpy as np
from numpy.typing import NDArray

from covote.aggregation.evidence import NONE, Ints
from covote.aggregation.reading.names import Names
from covote.aggregation.reading.table import Table, quoted
from covote.core.errors import InputError, counted, some

MIN_EVENTS = 2
MIN_FOLLOWED = 0.8  # The share of an event's rows that an answer follows. Some trials time out.
MAX_CHANCE = 0.05
MAX_KINDS_OF_ROW = 30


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
    share = followed.mean()
    by_chance = [
        len(sizes) * _tail(first, size, share) for first, size in zip(firsts, sizes, strict=True)
    ]
    events = suspect & (firsts >= MIN_EVENTS) & (np.array(by_chance) < MAX_CHANCE)
    if together and not events.any() and firsts[suspect].sum() >= 5 * MIN_EVENTS:
        events = suspect
    if not events.any():
        return
    rows = events[label.codes]
    words = [name for name, is_event in zip(label.distinct, events, strict=True) if is_event]
    remedy = _filter_for(table, rows, later) if table.flags else ""
    raise InputError(
        f"{table.row(int(rows.argmax()))}: {some(map(repr, words), 3)} comes before a worker's "
        f"answer {counted(int(firsts[events].sum()), 'time')} and never after one, as an event in "
        f"a log does. Leave such rows out with {remedy}{table.as_abstention(*words[:3])}. "
        f"If it is an answer, add {table.as_class(*words[:3])}."
    )


def _tail(hits: int, tries: int, chance: float) -> float:
    """Chernoff's bound on so many hits or more."""
    rate = hits / tries
    if rate <= chance:
        return 1
    misses = (tries - hits) * log((1 - rate) / (1 - chance)) if hits < tries else 0
    return exp(-hits * log(rate / chance) - misses)


def _filter_for(table: Table, events: NDArray[np.bool_], answers: NDArray[np.bool_]) -> str:
    """Suggest a --where, if some column has one kind for the events and another for answers."""
    for column in table.cells.columns:
        kinds = Names.of(table.cells[column])
        ours, theirs = kinds.only(events).distinct, kinds.only(~events).distinct
        apart = set(ours).isdisjoint(theirs) and (kinds.codes[answers] != NONE).all()
        if apart and len(kinds.only(answers).distinct) == 1 and len(ours) <= MAX_KINDS_OF_ROW:
            return f"--where {quoted(f'{column}={kinds.at(int(answers.argmax()))}')} or "
    return "--where COLUMN=VALUE or "
