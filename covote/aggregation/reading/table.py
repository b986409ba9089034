"""A user's table with its origin, and the wording of what is said about it."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from covote.aggregation.evidence import NONE, Ints
from covote.aggregation.reading.headers import rank
from covote.aggregation.reading.names import Names
from covote.aggregation.reading.options import Layout
from covote.core.errors import InputError, counted, some
from covote.core.shell import quoted
from covote.core.spelling import class_key
from covote.core.tables import column_key, find_column
from covote.core.tables.formats import SEPARATORS, unpacked_name

FLAGS = {
    role: f"--{'gold' if role == 'truth' else role}-column"
    for role in ("item", "worker", "label", "confidence", "condition", "truth", "group", "time")
}
ERROR_CELLS = {"#N/A", "#REF!", "#VALUE!", "#NAME?", "#DIV/0!", "#NUM!", "#NULL!"}
# A spreadsheet saves a number of twelve digits or more like this, and the other digits are lost.
_ROUNDED_ID = re.compile(r"\d(?:[.,]\d{1,5})?E\+\d\d")
YES_OR_NO = {"1": True, "true": True, "yes": True, "0": False, "false": False, "no": False}


@dataclass(frozen=True)
class Table:
    """Cells of any type, indexed by the row names that messages should use."""

    cells: pd.DataFrame
    source: str  # A file's path, or a word such as "votes".
    named: Mapping[str, str] = field(default_factory=dict)  # The user's own column for a role.
    flags: bool = False  # Whether messages offer a command's flags, or the library's keywords.
    layout: Layout | None = None
    where: Sequence[str] = ()
    notes: list[str] = field(default_factory=list)  # How it was made from what the user gave.
    unvoted: Sequence[str] = ()  # Items that another layout listed without a vote.
    is_recast: bool = False
    is_grid: bool = False  # Whether each vote was a cell, so that one value may mark the gaps.
    has_guessed_workers: bool = False  # Whether each was a column that nobody named.

    @property
    def stem(self) -> str:
        return Path(unpacked_name(Path(self.source))).stem

    def candidates(self, role: str) -> list[list[str]]:
        """Return the columns whose names fit a role, in groups from the plainest name down."""
        taken = {column_key(name) for other, name in self.named.items() if other != role}
        ranks = {
            name: place
            for name in self.cells.columns
            if (place := rank(str(name), role)) is not None and column_key(str(name)) not in taken
        }
        return [[name for name in ranks if ranks[name] == at] for at in sorted({*ranks.values()})]

    def find(self, role: str) -> str | None:
        """Return the column that the user named for a role, or else that its header names."""
        if role in self.named:
            return self.column(self.named[role], f"for the {role}")
        best = next(iter(self.candidates(role)), [])
        if len(best) > 1:
            raise self.unclear(role, best)
        return best[0] if best else None

    def require(self, role: str) -> str:
        """Return the column that plays a role, which must be there."""
        if (column := self.find(role)) is None:
            raise self.lacking(role)
        return column

    def column(self, name: str, purpose: str) -> str:
        """Return the column that a user means, however they typed it."""
        if name in self.cells:
            return name
        if (found := find_column(self.cells, name, self.source)) is None:
            raise InputError(
                f"{self.source} has no column {name!r} {purpose}. "
                f"Its columns are {some(self.cells.columns, 40)}."
            )
        return found

    def matching(self, role: str, prefix: str = "") -> list[str]:
        """Return the columns that the user named for a role, where `*` stands for anything."""
        if role not in self.named:
            return []
        wanted = re.compile(f"(?:{re.escape(prefix)})?{wildcards(self.named[role])}", re.IGNORECASE)
        found = [name for name in self.cells.columns if wanted.fullmatch(str(name))]
        return found or [self.require(role)]

    def respelled(self, names: Iterable[str]) -> "Table":
        """Give these columns of another tool the spelling that it uses, however they were typed."""
        found = {find_column(self.cells, name, self.source): name for name in names}
        changed = {typed: name for typed, name in found.items() if typed not in (None, name)}
        return replace(self, cells=self.cells.rename(columns=changed)) if changed else self

    def recast(self, cells: pd.DataFrame, how: str, *notes: str) -> "Table":
        """Return the same table in Covote's own columns, which need no more guessing."""
        named = {role: role for role in ("item", "worker", "label") if "worker" in cells}
        said = [f"{self.source}: {how}.", *self.notes, *notes]
        return Table(cells, self.source, named, self.flags, notes=said, is_recast=True)

    def without(self, rows: NDArray[np.bool_], noun: str, why: str) -> "Table":
        """Leave rows out, and say so."""
        if not rows.any():
            return self
        notes = [*self.notes, *self.left_out(np.flatnonzero(rows), noun, why)]
        return replace(self, cells=self.cells[~rows], notes=notes)

    def names(self, column: str, role: str) -> Names:
        return self.checked(Names.of(self.cells[column]), role)

    def checked(self, names: Names, role: str) -> Names:
        """Neither a failed formula nor rows inside a stray quotation may become a class or id."""
        text = "".join(names.distinct)
        if role in ("item", "worker") and "E+" in text:
            for name in filter(_ROUNDED_ID.fullmatch, names.distinct):
                raise InputError(
                    f"{self.row(names.first_row(name))}: the {role} is {name!r}, a long id that a "
                    f"spreadsheet has rounded, so different {role}s may share it. Give the file "
                    "as it was exported, or import that column into the spreadsheet as text."
                )
        if "\n" in text:
            for name in names.distinct:
                if "\n" in name and any(separator in name for separator in SEPARATORS):
                    raise InputError(
                        f"{self.row(names.first_row(name))}: the {role} runs over several rows. "
                        "Look there for a stray quotation mark."
                    )
        if errors := ERROR_CELLS.intersection(names.distinct):
            row = min(map(names.first_row, errors))
            raise InputError(
                f"{self.row(row)}: the {role} is {names.at(row)!r}, a spreadsheet's error. "
                "Correct the formula, or empty the cell."
            )
        return names

    def refuse_blanks(self, names: Names, role: str) -> None:
        if len(blank := np.flatnonzero(names.codes == NONE)):
            raise InputError(
                f"{self.row(blank[0])}: the {role} is blank. Fill it in, or remove the row."
            )

    def yes_or_no(self, column: str, blank: int = NONE) -> NDArray[np.bool_]:
        marks = Names.of(self.cells[column])
        known = [YES_OR_NO.get(class_key(mark), NONE) for mark in marks.distinct]
        values = np.array([*known, blank])[marks.codes]
        if len(unread := np.flatnonzero(values == NONE)):
            raise InputError(
                f"{self.row(unread[0])}: {column} is {marks.at(unread[0])!r}. Make it 1 or 0."
            )
        return np.asarray(values == 1)

    def row(self, position: int) -> str:
        """Name a row for a message."""
        return f"{self.source}, row {self.cells.index[int(position)]}"

    def left_out(self, positions: Ints, noun: str, why: str) -> list[str]:
        """Return a note on the rows that were left out, if there were any."""
        if not len(positions):
            return []
        first = self.cells.index[positions[:1000]].unique()
        rows = some(first[:3]) + (", …" if len(first) > 3 else "")
        word = "row" if len(first) == 1 else "rows"
        return [f"{self.source}: left out {counted(len(positions), noun)} {why} ({word} {rows})."]

    def lacking(self, role: str, likely: Sequence[str] = ()) -> InputError:
        if self.flags and len(self.cells.columns) == 1 and " " in str(self.cells.columns[0]):
            return InputError(
                f"{self.source} has only the column {self.cells.columns[0]!r}. Put commas, "
                "semicolons or tabs between the columns."
            )
        return InputError(
            f"{self.source} has no column for the {_noun(role)}; its columns are "
            f"{some(self.cells.columns, 12)}. {self.remedy(role, likely)}"
        )

    def unclear(self, role: str, columns: Sequence[str]) -> InputError:
        return InputError(
            f"{self.source}: any of {some(columns)} could be the {_noun(role)}. "
            + self.remedy(role, columns)
        )

    def remedy(self, role: str, likely: Sequence[str] = ()) -> str:
        """Say how to name the column for a role."""
        if not self.flags or role not in FLAGS:
            return f"Name the right column {_noun(role)!r}, and remove any that could pass for it."
        choices = [f"{FLAGS[role]} {quoted(str(name))}" for name in likely[:3]]
        remedy = f"Add {' or '.join(choices)}." if likely else f"Name it with {FLAGS[role]}."
        if role == "worker" and not likely:
            remedy += " If each worker has a column, add --wide; if a row, --row-per-worker."
        return remedy

    def as_class(self, *labels: str) -> str:
        """Spell the option that declares classes."""
        return self._option("--class", "classes", labels)

    def as_abstention(self, *labels: str) -> str:
        return self._option("--abstain", "abstentions", labels)

    def _option(self, flag: str, keyword: str, labels: Sequence[str]) -> str:
        if self.flags:
            return " ".join(f"{flag} {quoted(label)}" for label in labels)
        return f"{keyword}={list(labels)}"


def wildcards(pattern: str) -> str:
    """Return a regular expression for text in which only `*` is special."""
    return ".*".join(map(re.escape, re.split(r"\*+", pattern)))


def _noun(role: str) -> str:
    return "label" if role == "truth" else role
