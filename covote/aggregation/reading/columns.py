"""Chooses the item, worker and label of a table with a row for each vote.

Headers propose, and the values must bear them out. A column that the user named is believed.
"""

from collections.abc import Callable, Iterable, Set

import numpy as np
import pandas as pd

from covote.aggregation.evidence import NONE, Ints
from covote.aggregation.reading.agreement import Agreement, determines
from covote.aggregation.reading.contents import (
    are_dates,
    are_fractions,
    are_numbers,
    are_pictures,
)
from covote.aggregation.reading.headers import HEADERS, is_unnamed, is_vague, names_no_answers, rank
from covote.aggregation.reading.names import Names
from covote.aggregation.reading.table import Table
from covote.core.errors import InputError, some
from covote.core.spelling import class_key

ROLES = ("item", "worker", "label")
OPTIONAL_ROLES = ("confidence", "condition", "image", "counted")
MAX_SAMPLED_CELLS = 500_000
MAX_ID_COLUMNS = 20  # An id with an unknown header stands among the first columns.
MAX_REPEATS = 0.2  # The share of repeated answers from which a finer item column is looked for.
MIN_REPEATS_OF_A_PROJECT = 0.8
MIN_PAIRS_FOR_A_SLIP = 100  # Among this many pairs of votes, real people disagree somewhere.

Doubt = tuple[str, list[str]]  # What is wrong with a column, and the columns that would be right.


def vote_columns(table: Table) -> dict[str, str]:
    """Return the column for each role that has one."""
    columns = _Chooser(table).choose()
    if len(set(columns.values())) < len(columns):
        raise InputError(f"{table.source}: item, worker and label need a column each. Name three.")
    for role in OPTIONAL_ROLES:
        if (column := table.find(role)) is not None and column not in columns.values():
            columns[role] = column
    return columns


def item_column(table: Table, items: Callable[[], Set[str]]) -> str:
    """Return the item column of scores or gold: in doubt, the one with the votes' ids."""
    groups = table.candidates("item")
    if "item" in table.named or (groups and rank(str(groups[0][0]), "item") == 0):
        return table.require("item")

    def matches(column: str) -> int:
        return sum(name in items() for name in Names.of(table.cells[column].head(1000)).distinct)

    # Row numbers, labels and scores may equal numeric ids by chance.
    texts = [
        name
        for name in table.cells.columns[:MAX_ID_COLUMNS]
        if not are_numbers(Names.of(table.cells[name].head(20)).distinct)
    ]
    for group in (*groups, texts):
        if len(found := [name for name in group if matches(name)]) == 1:
            return found[0]
        if found:
            raise table.unclear("item", found)
    return table.require("item")


class _Chooser:
    def __init__(self, table: Table) -> None:
        self._table, self._chosen = table, dict[str, str]()
        # With no column to spare, only the look of the values is in doubt, and a few show that.
        self._has_rivals = not all(
            name in (*ROLES, *OPTIONAL_ROLES) or name in table.named.values()
            for name in table.cells.columns
        )
        rows = MAX_SAMPLED_CELLS // len(table.cells.columns) if self._has_rivals else 200
        sample = table.cells.head(rows)
        if self._has_rivals and len(table.cells) > rows:
            draws = np.random.default_rng(0).random(len(table.cells), np.float32)
            sample = table.cells[draws < rows / len(draws)]  # A mask copies no whole column.
        self._sample, self._read = sample, dict[str, Names]()

    def choose(self) -> dict[str, str]:
        groups = {role: self._candidates(role) for role in ROLES}
        # Each role is judged with the likeliest columns for the others.
        self._chosen = {role: group[0] for role, group in groups.items() if group}
        if not groups["worker"] and groups["item"]:
            raise self._table.lacking("worker", self._possible_workers() if groups["label"] else [])
        if not groups["worker"]:
            raise self._table.lacking("item")
        if not groups["item"]:
            self._chosen["item"] = self._unnamed_item()
            groups["item"] = [self._chosen["item"]]
        self._settle("worker", groups["worker"], self._doubt_worker)
        if not groups["label"]:
            self._settle("item", groups["item"], self._doubt_item)
            self._chosen["label"] = self._unnamed_label()
        self._settle("item", groups["item"], self._doubt_item)
        self._settle("label", groups["label"] or [self._chosen["label"]], self._doubt_label)
        return {role: self._chosen[role] for role in ROLES}

    def _candidates(self, role: str) -> list[str]:
        if role in self._table.named:
            return [self._table.require(role)]
        groups = self._table.candidates(role)
        if role == "item" and all(is_vague(group[0], role) for group in groups):
            shown = (name for name in self._table.cells.columns if rank(str(name), "label") is None)
            taken = self._table.named.values()
            pictures = [n for n in shown if n not in taken and are_pictures(self._values(n))]
            groups.insert(0, [name for name in pictures if rank(str(name), "worker") is None])
        filled = ([name for name in group if self._values(name)] for group in groups)
        return next(filter(None, [*filled, *groups]), [])

    def _settle(self, role: str, group: list[str], doubt: Callable[[str], Doubt | None]) -> None:
        if role in self._table.named:
            return
        doubts = {}
        for name in group:
            self._chosen[role] = name
            doubts[name] = doubt(name)
        plausible = [name for name in group if not doubts[name]]
        if role == "worker" and len(plausible) > 1:
            plausible = self._fullest_of_equals(plausible)
        if len(plausible) > 1:
            raise self._table.unclear(role, plausible)
        if not plausible and (found := doubts[group[0]]):
            fault, rivals = found
            if role != "item" or len(plausible := self._sure_items(group[0], rivals)) != 1:
                raise InputError(
                    f"{self._table.source}: the column {group[0]!r} is hardly the {role}, as "
                    f"{fault}. "
                    + self._table.remedy(role, [*rivals[:2], group[0]] if rivals else [])
                )
        self._chosen[role] = plausible[0]

    def _sure_items(self, doubted: str, rivals: list[str]) -> list[str]:
        """A `task` that is the project's name gives way, if a header and the votes both say so."""
        if rank(doubted, "item") == 0 or self._as_item(doubted).repeats < MIN_REPEATS_OF_A_PROJECT:
            return []
        return [name for name in self._agreeing(rivals) if self._names_items(name)]

    def _fullest_of_equals(self, columns: list[str]) -> list[str]:
        """A name and a number for the same people are no choice, though one may have gaps."""
        fullest = max(columns, key=lambda name: (self._codes(name) != NONE).sum())
        ours = self._codes(fullest)

        def is_same(theirs: Ints) -> bool:
            both = theirs != NONE
            return determines(ours[both], theirs[both]) and determines(theirs[both], ours[both])

        return [fullest] if all(is_same(self._codes(name)) for name in columns) else columns

    def _doubt_worker(self, column: str) -> Doubt | None:
        if are_pictures(self._values(column)):
            return f"it holds pictures' names such as {self._values(column)[0]!r}", []
        if rank(column, "worker") == 0 or not self._has_rivals:
            return None
        if are_dates(self._values(column)):
            return f"it holds dates such as {self._values(column)[0]!r}", []
        item, own = self._codes(self._chosen["item"]), self._codes(column)
        # A patient's id, or the one account that uploaded everything.
        if determines(item, own) and 2 * len(self._values(self._chosen["item"])) <= len(item):
            rivals = self._possible_workers()
            if rivals and not any(map(self._names_items, rivals)):  # Else the item is at fault.
                return "all of an item's votes would be by one worker", rivals
        return None

    def _possible_workers(self) -> list[str]:
        item = self._codes(self._chosen["item"])
        return [
            name
            for name in self._spare()
            if 2 * len(self._values(name)) <= len(item)
            and self._repeats(item, self._codes(name)) < MAX_REPEATS
        ]

    def _doubt_item(self, column: str) -> Doubt | None:
        values, own_name = self._values(column), rank(column, "item") == 0
        if not own_name and are_dates(values):
            return f"it holds dates such as {values[0]!r}", []
        if not self._has_rivals:
            return None
        # Covote's own items are images under conditions, so an image may well have more votes.
        rivals = [name for name in self._spare() if not (own_name and name == "image")]
        own = self._as_item(column)
        if own.repeats > MAX_REPEATS and (finer := self._finer_items(own, rivals)):
            return f"{own.repeats:.0%} of the votes would repeat a worker's earlier one", finer
        if own.is_clear:
            return None
        better = [
            name
            for name in rivals
            if (theirs := self._as_item(name)).repeats <= max(own.repeats, MAX_REPEATS)
            and not self._is_like_label(name)
            and (
                (theirs.is_clear and theirs.kappa > 2 * own.kappa)
                or (not own.pairs and not own_name and theirs.pairs and self._names_items(name))
            )
        ]
        fault = "its votes agree little more than by chance" if own.pairs else "each has one vote"
        return (f"{fault}, unlike those of {some(better, 2)}", better) if better else None

    def _unnamed_item(self) -> str:
        """Any header will do for the only column whose votes agree, each by another worker."""
        spare = [name for name in self._spare() if not is_unnamed(name)]
        found = self._agreeing(spare)
        if len(found) == 1 and not (names_no_answers(found[0]) or self._is_like_label(found[0])):
            return found[0]
        shared = {name: self._as_item(name) for name in spare}
        possible = [name for name, own in shared.items() if own.pairs and own.repeats < MAX_REPEATS]
        raise self._table.lacking("item", found or possible)

    def _agreeing(self, columns: Iterable[str]) -> list[str]:
        found = {name: self._as_item(name) for name in columns}
        return [name for name, own in found.items() if own.is_clear and own.repeats < MAX_REPEATS]

    def _finer_items(self, own: Agreement, rivals: Iterable[str]) -> list[str]:
        return [
            name
            for name in rivals
            if (theirs := self._as_item(name)).repeats < max(own.repeats / 2, 2 * own.repeats - 1)
            and (self._names_items(name) or (theirs.is_clear and not own.is_clear))
        ]

    def _doubt_label(self, column: str) -> Doubt | None:
        if are_dates(values := self._values(column)):
            return f"it holds dates such as {values[0]!r}", []
        if not self._has_rivals:
            return None
        own, vague = self._as_label(column), is_vague(column, "label")
        others = [name for name in self._spare() if not names_no_answers(name)]
        named = [name for name in others if self._names_votes(name)]
        alike = [name for name in others if self._is_like_label(name, column)]
        if not own.pairs:  # With one vote an item, only the names can speak.
            is_own = rank(column, "label") == 0
            rivals = [
                name
                for name in alike
                if vague or (is_own and (name in named or self._is_another_labelling(name, column)))
            ]
            rivals = [name for name in rivals if self._differ(name, column)]
            return ("it may as well be the truth", rivals) if rivals else None
        if not own.is_perfect and len(values) > 1:
            if own.pairs < MIN_PAIRS_FOR_A_SLIP or own.is_above_chance:
                return None
            rivals = [name for name in self._answers() if self._as_label(name).is_clear]
            return ("workers agree in it no more than by chance", rivals) if rivals else None
        # The truth, unlike a vote, is the same in all of an item's rows.
        rivals = [name for name in self._answers() if name in (*named, *alike)]
        if not rivals and (vague or own.pairs >= MIN_PAIRS_FOR_A_SLIP):
            rivals = [name for name in self._answers() if self._as_label(name).is_clear]
        return ("no two workers ever disagree in it", rivals) if rivals else None

    def _is_another_labelling(self, column: str, label: str) -> bool:
        """Its header has no known role, and it repeats the label more often than by chance."""
        if any(rank(str(column), role) is not None for role in HEADERS):
            return False
        both = Names.of(pd.concat([self._sample[label], self._sample[column]]))
        keys = Names(both.codes, list(map(class_key, both.distinct))).merged()
        rows = np.arange(len(keys.codes))
        return Agreement.within(rows % len(self._sample), rows, keys.codes).is_clear

    def _unnamed_label(self) -> str:
        """A question's own name, such as `which_animal`, will do if nothing else could be meant."""
        answers = self._answers()
        fixed = [name for name in self._few_valued() if self._as_label(name).is_perfect]
        own = self._as_label(answers[0]) if len(answers) == 1 else None
        if own and own.is_clear and (not fixed or own.pairs >= MIN_PAIRS_FOR_A_SLIP):
            return answers[0]
        raise self._table.lacking("label", [*answers, *fixed])

    def _answers(self) -> list[str]:
        """Return the columns that vary as votes do: between an item's rows, and a worker's."""
        return [n for n in self._few_valued() if not self._as_label(n).is_perfect]

    def _few_valued(self) -> list[str]:
        item, worker = (self._codes(self._chosen[role]) for role in ("item", "worker"))
        return [
            name
            for name in self._spare()
            if not (str(name).startswith("_") or is_unnamed(name) or names_no_answers(name))
            and 1 < len(values := self._values(name)) <= len(worker) / 2
            and not (are_dates(values) or are_fractions(values) or are_pictures(values))
            and not determines(worker, self._codes(name))
            and not determines(self._codes(name), item)
        ]

    def _spare(self) -> list[str]:
        taken = {*self._chosen.values(), *self._table.named.values()}
        taken |= {"confidence", "condition", "counted"}
        return [name for name in self._table.cells.columns if name not in taken]

    def _names_items(self, column: str) -> bool:
        named = rank(str(column), "item") is not None and not is_vague(column, "item")
        return named or are_pictures(self._values(column))

    def _names_votes(self, column: str) -> bool:
        return rank(str(column), "label") is not None and not is_vague(column, "label")

    def _is_like_label(self, column: str, label: str | None = None) -> bool:
        """Say whether most of a column's cells hold values that the label has too."""
        if (label := label or self._chosen.get("label")) is None:
            return False
        keys, names = set(map(class_key, self._values(label))), self._names(column)
        if len(names.distinct) > 2 * len(keys) + 10:
            return False
        shared = names.where(lambda value: class_key(value) in keys)
        return bool(2 * shared.sum() > (names.codes != NONE).sum())

    def _differ(self, first: str, second: str) -> bool:
        return not determines(self._codes(second), self._codes(first))

    def _as_item(self, column: str) -> Agreement:
        item, worker = self._codes(column), self._codes(self._chosen["worker"])
        label = self._codes(self._chosen["label"]) if "label" in self._chosen else 0 * item
        return Agreement.within(item, worker, label)

    def _as_label(self, column: str) -> Agreement:
        item, worker = (self._codes(self._chosen[role]) for role in ("item", "worker"))
        return Agreement.within(item, worker, self._codes(column))

    def _repeats(self, item: Ints, worker: Ints) -> float:
        found = Agreement.within(item, worker, 0 * item)
        return found.repeats if found.pairs else 1

    def _names(self, column: str) -> Names:
        if column not in self._read:
            self._read[column] = Names.of(self._sample[column])
        return self._read[column]

    def _codes(self, column: str) -> Ints:
        return self._names(column).codes

    def _values(self, column: str) -> list[str]:
        return self._names(column).distinct
