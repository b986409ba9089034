"""A grid of votes: a row for each item and a column for each worker, or the other way round."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from covote.aggregation.evidence import NONE, Ints
from covote.aggregation.limits import check_limit
from covote.aggregation.reading.agreement import Agreement
from covote.aggregation.reading.answer_keys import EVERY_COLUMN, refuse_odd_headers
from covote.aggregation.reading.contents import (
    PICTURE,
    are_dates,
    are_fractions,
    are_measurements,
    are_numbers,
    are_pictures,
)
from covote.aggregation.reading.filters import tested_columns
from covote.aggregation.reading.headers import (
    HEADERS,
    PERSON,
    is_unnamed,
    is_vague,
    names_no_answers,
    rank,
    words,
)
from covote.aggregation.reading.names import Names, positions, union
from covote.aggregation.reading.options import Layout
from covote.aggregation.reading.packed import is_packed
from covote.aggregation.reading.table import Table
from covote.core.errors import InputError, counted, some
from covote.core.shell import quoted
from covote.core.spelling import class_key

MIN_SHARED = 0.5  # Of a column's cells, at least this share hold labels that others have too.
MIN_DISTINCT_WORKERS = 0.7  # Among a survey's rows. Some people send it twice.
MIN_PAIRS_TO_AGREE = 100
MAX_SAMPLED_CELLS = 200_000
_RESPONDENT = re.compile(
    r"(response|submission|record) ?id|(e ?mail|user|full|your)? ?(name|address)?"
)
_QUESTION = re.compile(r"(\d+ )?(q|qid|question|item|image|img|pic|picture|photo|stim\w*) \d.*")
_WORKER = re.compile(rf"({PERSON}|judge|expert|w|r) \w+")
_TOTALS = "(grand )?totals?|sum|mean|average|count"
_ANSWER_KEY = "(answer )?key|correct( answers?)?|(ground )?truth|gold standard"

Columns = dict[str, Names]


def grid_votes(table: Table) -> Table | None:
    """Return a row for each filled cell, or None unless the table is a grid or was said to be."""
    if not table.layout and _is_long(table):
        return None
    is_believed = "label" in table.named
    if table.named.get("label") == EVERY_COLUMN:
        table = replace(table, named={k: name for k, name in table.named.items() if k != "label"})
    answers = _answer_columns(table)
    if not table.layout and len(answers) < 2:
        return None
    if not answers:
        raise InputError(f"{table.source} has no columns of votes. {_PATTERN_HINT}")
    layout = table.layout or _layout(table, answers)
    if layout is None:
        return None
    if layout != "wide":
        return _by_worker(table, answers)
    if not is_believed:
        refuse_odd_headers(table, list(answers))
    return replace(_by_item(table, answers), has_guessed_workers=not is_believed)


_PATTERN_HINT = "Name them with --label-column, where * stands for anything, as in 'rater_*'."


def _is_long(table: Table) -> bool:
    if "label" in table.named:
        return "*" not in table.named["label"]
    if not (workers := _named_columns(table, "worker")):
        return False
    if _named_columns(table, "item") or "label" in table.cells:
        return True
    return len(Names.of(table.cells[workers[0]]).distinct) < MIN_DISTINCT_WORKERS * len(table.cells)


def _named_columns(table: Table, role: str) -> list[str]:
    """Return the columns that the user or a plain header gives to a role."""
    if role in table.named:
        return [table.require(role)]
    groups = table.candidates(role)
    return [
        name for group in groups for name in group if role != "item" or not is_vague(name, role)
    ]


def _answer_columns(table: Table) -> Columns:
    """Tell votes from ids, remarks, dates, counts and a model's probabilities."""
    if chosen := table.matching("label"):
        return {name: Names.of(table.cells[name]) for name in chosen}
    taken = {table.find(role) for role in table.named}
    shown = [name for name in table.cells.columns if PICTURE.search(str(name))]
    headers = [n for n in (shown if len(shown) > 1 else table.cells.columns) if n not in taken]
    plain = {name for name in headers if not _is_reserved(name)}
    # SD, MS and RT are people where others go by their initials, and so is Ms Lee anywhere.
    by_initials = any(re.fullmatch("[A-Z]{2,3}", str(name)) for name in plain)
    people = re.compile(r"Ms\.? [A-Z]\w*" + "|SD|MS|RT" * by_initials)
    names = [name for name in headers if name in plain or people.fullmatch(str(name))]
    columns = {name: Names.of(table.cells[name]) for name in names}
    first = table.cells.columns[0]
    has_ids = table.candidates("item") or table.candidates("worker") or first in shown
    if first in columns and not has_ids and len(columns[first].distinct) == len(table.cells):
        del columns[first]  # Ids, which may be small numbers as the labels are.
    columns = {name: own for name, own in columns.items() if _could_be_votes(own)}
    groups = _by_vocabulary(columns)
    if table.layout:
        return {name: own for name, own in columns.items() if not _are_remarks(own, name, groups)}
    if len(groups) > 1 and 3 * len(groups[1]) > len(groups[0]):
        raise _two_sets(table, groups[0], groups[1])
    return {name: own for name, own in columns.items() if groups and name in groups[0]}


def _is_reserved(header: object) -> bool:
    """A picture's name is no word of ours, but `cat.jpg confidence` has one."""
    rest = PICTURE.sub("", str(header))
    if rest != str(header) and rest.rstrip(" -:[]()").endswith("?"):
        return False
    if "?" in rest or len(words(rest).split()) > 5:  # A survey's question may use any word.
        return False
    return names_no_answers(rest) or any(rank(rest, role) in range(9) for role in HEADERS)


def _could_be_votes(column: Names) -> bool:
    values, cells = column.distinct, int((column.codes != NONE).sum())
    return bool(values) and not (
        are_dates(values) or are_measurements(values, cells) or are_pictures(values)
    )


def _are_remarks(column: Names, name: str, groups: list[list[str]]) -> bool:
    """Where the user says that it is a grid, a column may have labels of its own, but not many."""
    cells = int((column.codes != NONE).sum())
    alone = bool(groups) and not any(name in group for group in groups)
    return alone and (are_fractions(column.distinct) or len(column.distinct) > max(cells / 2, 2))


def _by_vocabulary(columns: Columns) -> list[list[str]]:
    """Group the columns that share labels, the largest group first."""
    keys = {name: [class_key(label) for label in own.distinct] for name, own in columns.items()}
    users = Counter(key for own in keys.values() for key in set(own))
    groups: list[tuple[set[str], list[str]]] = []
    for name, own in columns.items():
        sizes = own.sizes()
        if sizes[[users[key] > 1 for key in keys[name]]].sum() < MIN_SHARED * sizes.sum():
            continue
        labels, members = set(keys[name]), [name]
        for theirs, others in [group for group in groups if not labels.isdisjoint(group[0])]:
            groups.remove((theirs, others))
            labels, members = labels | theirs, others + members
        groups.append((labels, members))
    return sorted((members for labels, members in groups if len(labels) > 1), key=len, reverse=True)


def _two_sets(table: Table, first: Iterable[str], second: Iterable[str]) -> InputError:
    return InputError(
        f"{table.source} has two sets of columns that could be the votes: {some(first, 3)}; and "
        f"{some(second, 3)}. {_PATTERN_HINT if table.flags else 'Remove one.'}"
    )


def _layout(table: Table, answers: Columns) -> Layout | None:
    """Names say which side the items are on. So do the votes, which agree on an item."""
    item = _item_column(table, answers)
    ids = Names.of(table.cells[item]).distinct if item is not None else []
    headers = [words(name) for name in answers]
    names_workers = all(map(_WORKER.fullmatch, headers))
    rows_are_items = names_workers or bool(_named_columns(table, "item")) or are_pictures(ids)
    rows_are_people = (
        bool(_named_columns(table, "worker"))
        or any(words(name) == "response id" for name in table.cells.columns)
        or are_pictures(list(map(str, answers)))
        or all(map(_QUESTION.fullmatch, headers))
    )
    if "item" in table.named or "worker" in table.named:
        rows_are_items, rows_are_people = "item" in table.named, "worker" in table.named

    top = max(MAX_SAMPLED_CELLS // len(answers), 2)
    sample = {name: Names(own.codes[:top], own.distinct) for name, own in answers.items()}
    row, column, label, labels = _cells(sample)
    across, down = Agreement.within(row, column, label), Agreement.within(column, row, label)
    columns_agree = not rows_are_items and down.is_clear and down.kappa > across.kappa
    if names_workers and across.is_clear and "worker" not in table.named:
        rows_are_people = False  # The subjects are patients, whom the raters judge.
    if not rows_are_items and (rows_are_people or (columns_agree and not across.is_clear)):
        return "row-per-worker"
    is_unclear = rows_are_people or columns_agree or are_dates(ids)
    if not names_workers and all(map(str.isdecimal, labels)):
        is_unclear |= _are_counts(answers, across)
    if not is_unclear:
        is_wide = across.is_clear if item is None else len(ids) == len(table.cells)
        return "wide" if is_wide else None
    remedy = "Add --wide if each column is a worker, or --row-per-worker if each row is."
    raise InputError(
        f"{table.source}: it is not clear what the rows and the columns {some(answers, 3)} are. "
        f"{remedy if table.flags else 'Give a row for each vote.'} Counts of votes by class "
        "belong in the scores."
    )


def _are_counts(answers: Columns, across: Agreement) -> bool:
    """Counts by class add up to the same in every row, or at least agree no more than by chance."""
    numbers = (np.array([*map(_whole, own.distinct), 0])[own.codes] for own in answers.values())
    sums = np.asarray(sum(numbers))
    is_even = len(sums) > 3 and bool((sums == sums[0]).all())
    return is_even or (across.pairs >= MIN_PAIRS_TO_AGREE and across.kappa < 0)


def _whole(label: str) -> float:
    return float(label) if label.isdecimal() else 0


def _item_column(table: Table, answers: Columns) -> str | None:
    """Any id of the rows gives the same votes. Take the one that other files may use too."""
    named = _named_columns(table, "item")
    if "item" in table.named or (named and rank(str(named[0]), "item") == 0):
        return table.require("item")
    others = {
        name: Names.of(table.cells[name]) for name in table.cells.columns if name not in answers
    }
    ids = {
        name: own.distinct
        for name, own in others.items()
        if name in named or not (are_fractions(own.distinct) or any(map(is_packed, own.distinct)))
    }

    def likelihood(name: str) -> tuple[bool, ...]:
        return (
            len(ids[name]) > len(table.cells) / 2,
            name in named,
            are_pictures(ids[name]),
            not (are_dates(ids[name]) or names_no_answers(name)),
            is_vague(name, "item"),
            not are_numbers(ids[name]),
            not is_unnamed(name),
        )

    return max([name for name in (*named, *ids) if name in ids], key=likelihood, default=None)


def _respondents(table: Table) -> str | None:
    """Return the column that names the person in every row."""
    if "worker" in table.named:
        return table.require("worker")
    usual = [name for name in table.cells.columns if _RESPONDENT.fullmatch(words(name) or "-")]
    ids = [name for name in table.cells.columns if is_vague(name, "item")]
    for name in (*_named_columns(table, "worker"), *usual, *ids):
        people = Names.of(table.cells[name])
        is_named = people.where(lambda person: class_key(person) != "anonymous").all()
        if is_named and (name not in usual or len(people.distinct) > len(people.codes) / 2):
            return name
    return None


def _footnotes(ids: pd.Series, answered: Ints) -> NDArray[np.bool_]:
    """Mark the rows after the last answer that hold prose or punctuation, where no item does."""
    end = answered.max(initial=0) + 1
    is_note = np.zeros(len(ids), bool)
    if end < len(ids):
        for pattern in (r"\s", r"^\W*$"):
            found = ids.astype(str).map(re.compile(pattern).search).notna().to_numpy()
            is_note |= found & ~found[:end].any()
        is_note &= ids.astype(str).map(PICTURE.search).isna().to_numpy()
    return is_note


def _by_item(table: Table, answers: Columns) -> Table:
    if (item := _item_column(table, answers)) is None:
        item, rows = "the row's number", table.cells.index
        # A file's row numbers start below its header, so they must never match another file's ids.
        ids = "row " + rows.astype(str) if table.flags else rows
        table = replace(table, cells=table.cells.assign(**{item: ids}))
    beside = {"item": item} | {
        role: name
        for role in ("condition", "image")
        if (name := table.find(role)) is not None and name != item
    }
    _refuse_summary_row(table, item, answers, _TOTALS)
    row, column, label, labels = _cells(answers)
    table = table.without(_footnotes(table.cells[item], row), "note", "below the table")
    votes = pd.DataFrame({role: table.cells[name] for role, name in beside.items()}).iloc[row]
    votes = votes.assign(worker=_named(column, answers), label=_named(label, labels))
    how = (
        f"read as a wide table, with {item} as item and {counted(len(answers), 'column')} of "
        f"workers ({some(answers, 12)})"
    )
    unanswered = np.bincount(row, minlength=len(table.cells)) == 0
    listed = Names.of(table.cells[item][unanswered]).distinct
    ignored = _ignored(table, [*answers, *beside.values()], "workers")
    return replace(table.recast(votes, how, *ignored), unvoted=listed, is_grid=True)


def _by_worker(table: Table, answers: Columns) -> Table:
    if "label" not in table.named:
        answers = _one_series(table, answers)
    others = [name for name in table.cells.columns if name not in answers]
    worker = _respondents(table) or next(
        (name for name in others[:1] if _are_ids(Names.of(table.cells[name]))), None
    )
    if worker:
        _refuse_summary_row(table, worker, answers, _TOTALS + "|" + _ANSWER_KEY)
    people = table.cells[worker] if worker else "row " + table.cells.index.to_series().astype(str)
    pictures = [found[0] for name in answers if (found := PICTURE.search(str(name)))]
    items = pictures if len(set(pictures)) == len(answers) else list(answers)
    row, column, label, labels = _cells(answers)
    votes = people.iloc[row].to_frame("worker")
    votes = votes.assign(item=_named(column, items), label=_named(label, labels))
    how = (
        f"read a row for each worker, {f'named by {worker}, ' if worker else ''}with "
        f"{counted(len(answers), 'column')} of items ({some(items)})"
    )
    ignored = _ignored(table, [*answers, worker], "items")
    return replace(table.recast(votes, how, *ignored), is_grid=True)


def _refuse_summary_row(table: Table, column: str, answers: Columns, names: str) -> None:
    """A sheet's first or last row may be no item or person. A word that is an item has votes."""
    if column in tested_columns(table):
        return
    for row in (0, len(table.cells) - 1):
        name = str(table.cells[column].iloc[row])
        if not re.fullmatch(names, words(name)):
            continue
        if re.fullmatch(_ANSWER_KEY, words(name)) or are_numbers(
            [own.at(row) for own in answers.values()]
        ):
            remedy = f"Add --where {quoted(f'{column}!={name}')}"
            remedy += f", or --where {quoted(f'{column}=*')} if"
            raise InputError(
                f"{table.row(row)}: {name!r} seems to hold totals or the truth, and not votes. "
                + (f"{remedy} they are votes." if table.flags else "Remove or rename the row.")
            )


def _are_ids(column: Names) -> bool:
    return len(column.distinct) == len(column.codes) and not are_dates(column.distinct)


def _one_series(table: Table, answers: Columns) -> Columns:
    """The headers show which columns ask the same of each item, and which ask something else."""
    series = defaultdict(list)
    for name in answers:
        series[re.sub(r"\d+", "", str(name), count=1)].append(name)
    first, second, *_ = [*sorted(series.values(), key=len, reverse=True), []]
    if are_pictures(list(map(str, answers))) or len(first) < 3:
        return answers
    labels = set(map(class_key, union([answers[name] for name in first])))
    if not are_numbers(list(labels)):  # Words show by themselves that they answer the same.
        first += [
            name
            for group in series.values()
            for name in group
            if len(group) > 2 or labels.issuperset(map(class_key, answers[name].distinct))
        ]
    elif len(second) > 2:
        raise _two_sets(table, first, second)
    kept = set(first)
    if 2 * len(kept) <= len(answers):
        return answers
    return {name: own for name, own in answers.items() if name in kept}


def _cells(answers: Columns) -> tuple[Ints, Ints, Ints, list[str]]:
    """Return the row, column and label of each filled cell, row by row, and the labels' names."""
    filled = [np.flatnonzero(names.codes != NONE) for names in answers.values()]
    check_limit("votes", sum(map(len, filled)))
    labels = positions(union(list(answers.values())))
    label = [own.coded(labels)[rows] for own, rows in zip(answers.values(), filled, strict=True)]
    column = np.repeat(np.arange(len(answers)), list(map(len, filled)))
    row = np.concatenate(filled)
    order = np.argsort(row, kind="stable")
    return row[order], column[order], np.concatenate(label)[order], list(labels)


def _named(codes: Ints, names: Iterable[str]) -> "pd.Categorical[str]":
    return pd.Categorical.from_codes(codes, pd.Index(list(names)))


def _ignored(table: Table, used: Iterable[str | None], what: str) -> list[str]:
    kept = set(used)
    ignored = [name for name in table.cells.columns if name not in kept]
    return [f"{table.source}: ignored {some(ignored)}, not being {what}."] if ignored else []
