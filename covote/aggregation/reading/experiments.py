"""The columns of an experiment beside its votes: group, time, advice and the second answer."""

from dataclasses import replace

import numpy as np
import pandas as pd

from covote.aggregation.evidence import NONE, Evidence, Floats, Ints
from covote.aggregation.reading.classes import Vocabulary
from covote.aggregation.reading.confidence import read_confidence
from covote.aggregation.reading.contents import are_numbers
from covote.aggregation.reading.headers import rank, words
from covote.aggregation.reading.names import Names, positions
from covote.aggregation.reading.no_answers import MISSING, without_missing
from covote.aggregation.reading.packed import read_answers
from covote.aggregation.reading.score_values import read_numbers
from covote.aggregation.reading.table import Table
from covote.aggregation.reading.votes import VoteRows
from covote.aggregation.trials import AFTER, BEFORE, Trials
from covote.core.errors import InputError, some
from covote.core.spelling import class_key
from covote.core.tables import find_column

_UNITS = {"ms": 0.001, "msec": 0.001, "milliseconds": 0.001, "s": 1, "sec": 1, "seconds": 1}


def truth_column(voted: VoteRows) -> str | None:
    """Return the truth that stands beside the votes under a name that can mean nothing else."""
    plain = (name for name in voted.table.cells.columns if rank(str(name), "truth") in (0, 0.5))
    return next((name for name in plain if name != voted.columns["label"]), None)


def own_gold(voted: VoteRows) -> list[Table]:
    table, column = voted.table, truth_column(voted)
    if column is None:
        return []
    item = voted.columns["item"]
    cells = pd.concat([table.cells[[item, column]], voted.unanswered[[item, column]]])
    return [Table(cells, table.source, {"item": item, "truth": column}, table.flags)]


def with_trials(evidence: Evidence, voted: VoteRows, abstentions: set[str]) -> Evidence:
    """Add a row for each vote, each abstention and each missed deadline."""
    cells = pd.concat([voted.table.cells, voted.unanswered])
    table, columns = replace(voted.table, cells=cells), voted.columns
    found = {role: table.find(role) for role in ("group", "time")}
    found |= {
        name: find_column(cells, name, table.source)
        for name in ("viewing", "advice_when", "advisor", "advice", "advice_probability")
    }
    if found["advice"]:  # Elsewhere a final label is a team's verdict on the item.
        finals = "final_label", "final_confidence"
        found |= {name: find_column(cells, name, table.source) for name in finals}
    found = {role: name for role, name in found.items() if name and name not in columns.values()}

    def names(role: str) -> Names:
        column = found.get(role)
        return table.names(column, role) if column else Names.blank(len(cells))

    def text(role: str) -> np.ndarray:
        read = names(role) if role == "group" else without_missing(names(role))
        return np.array([*read.distinct, ""], object)[read.codes]

    advice, final = (
        _classes(table, names(role), role, evidence.classes, abstentions)
        for role in ("advice", "final_label")
    )
    answered_twice = (final != NONE) | (without_missing(names("final_label")).codes != NONE)
    answered_twice &= advice != NONE
    when = _when(table, names("advice_when"), advice != NONE, answered_twice)
    worker, blanks = Names.of(cells[columns["worker"]]), len(voted.unanswered)
    rated = found.get("final_confidence")
    time, time_unit = _times(table, found.get("time"))
    rows = pd.DataFrame(
        {
            "item": Names.of(cells[columns["item"]]).coded(positions(evidence.items)),
            "worker": worker.codes,
            "person": pd.Categorical.from_codes(worker.codes, pd.Index(worker.distinct)),
            "label": np.pad(evidence.votes.label, (0, blanks), constant_values=NONE),
            "confidence": np.pad(evidence.votes.confidence, (0, blanks), constant_values=np.nan),
            "time": np.where(np.arange(len(cells)) < len(evidence.votes), time, np.nan),
            "group": text("group"),
            "viewing": text("viewing"),
            "when": when,
            "advisor": text("advisor"),
            "advice": advice,
            "advice_probability": _probabilities(table, found.get("advice_probability")),
            "final": final,
            "final_confidence": read_confidence(table, rated) if rated else np.nan,
            "answered_twice": answered_twice & (when == AFTER),
        }
    )
    rows = rows[rows["item"] != NONE].drop_duplicates(["item", "worker"])
    used = [role if role == name else f"{name} as {role}" for role, name in found.items()]
    notes = [f"{table.source}: also read {', '.join(used)}."] if used else []
    trials = Trials(rows.reset_index(drop=True), time_unit, _confidence_words(voted))
    return replace(evidence, trials=trials, notes=[*evidence.notes, *notes])


def _classes(
    table: Table, given: Names, role: str, classes: list[str], abstentions: set[str]
) -> Ints:
    known = Vocabulary(classes)
    at = {known.key(name): code for code, name in enumerate(classes)}
    labels = [name for name in given.distinct if class_key(name) not in abstentions]
    foreign = [name for name in labels if name not in known]
    if doubtful := [name for name in foreign if class_key(name) in MISSING]:
        labels, foreign = ([n for n in own if n not in doubtful] for own in (labels, foreign))
    if 2 * given.where(foreign.__contains__).sum() > given.where(labels.__contains__).sum():
        raise InputError(
            f"{table.row(given.first_row(foreign[0]))}: {role} holds {some(foreign)}, but the "
            f"classes are {some(classes)}. Name the classes alike, or rename that column."
        )
    if foreign:
        remedy = f"Correct it, or add {table.as_class(*foreign[:10])}."
        raise InputError(
            f"{table.row(given.first_row(foreign[0]))}: no vote, score or gold label has the "
            f"class {foreign[0]!r} of {role}. {remedy}"
        )
    return given.coded({name: at[known.key(name)] for name in labels})


def _when(table: Table, typed: Names, advised: np.ndarray, twice: np.ndarray) -> np.ndarray:
    """Where no column says so, advice came after the first answer if there are second ones."""
    for word in typed.distinct:
        if class_key(word) not in (BEFORE, AFTER, *MISSING):
            raise InputError(
                f"{table.row(typed.first_row(word))}: advice_when is {word!r}. Make it "
                f"{BEFORE} or {AFTER}, or leave it blank."
            )
    said = typed.where(lambda word: class_key(word) in (BEFORE, AFTER))
    is_after = np.where(said, typed.where(lambda word: class_key(word) == AFTER), twice.any())
    return np.where(advised, np.where(is_after, AFTER, BEFORE), "")


def _numbers(table: Table, column: str | None) -> Floats:
    if column is None:
        return np.full(len(table.cells), np.nan)
    numbers = read_numbers(table.cells[column]).astype(float)
    unread = np.flatnonzero(~np.isfinite(numbers))
    typed = Names.of(table.cells[column].iloc[unread])
    if len(faulty := np.flatnonzero(typed.where(lambda cell: class_key(cell) not in MISSING))):
        raise InputError(
            f"{table.row(unread[faulty[0]])}: {column} is {typed.at(faulty[0])!r}. Make it a "
            "number, or leave it blank."
        )
    return numbers


def _times(table: Table, column: str | None) -> tuple[Floats, str]:
    """Times are in seconds if their header gives a unit, and otherwise stay as they are."""
    times = _numbers(table, column)
    times = np.where(times > 0, times, np.nan)
    unit = _UNITS.get(words(column).rpartition(" ")[2])
    return (times * unit, "seconds") if unit else (times, f"units of {column}")


def _probabilities(table: Table, column: str | None) -> Floats:
    shares = _numbers(table, column)
    shares = shares / 100 if (shares > 1).sum() > (shares <= 1).sum() else shares
    if len(faulty := np.flatnonzero((shares < 0) | (shares > 1))):
        raise InputError(f"{table.row(faulty[0])}: {column} is no probability. Make it 0 to 1.")
    return shares


def _confidence_words(voted: VoteRows) -> dict[float, str]:
    if (column := voted.columns.get("confidence")) is None:
        return {}
    typed, values = read_answers(voted.table, column, "confidence"), voted.confidence
    levels, first = np.unique(values, return_index=True)
    named = {float(level): typed.at(row) for level, row in zip(levels, first, strict=True)}
    named = {level: word for level, word in named.items() if np.isfinite(level)}
    return {} if are_numbers(list(named.values())) else named
