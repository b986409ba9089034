"""A user's table with its origin, and the headers by which its columns are known."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import PurePath

import numpy as np
import pandas as pd

from covote.aggregation.evidence import Ints
from covote.aggregation.reading.names import Names
from covote.core.errors import InputError, counted, some
from covote.core.tables import column_key, find_column
from covote.core.tables.formats import SEPARATORS

# For each role, its own name and then groups of synonyms. An earlier group wins over a later one;
# two columns from one group are ambiguous.
HEADERS = {
    "item": (
        "item",
        "item_id task task_id",
        "image image_id image_name image_url file filename file_name stimulus example example_id",
        "id",
    ),
    "worker": (
        "worker",
        "worker_id annotator annotator_id",
        "rater rater_id labeler labeller coder performer participant participant_id user user_id",
    ),
    "label": ("label", "answer response vote annotation choice", "class category"),
    "confidence": ("confidence", "certainty"),
    "condition": ("condition",),
    "image": ("image",),
    "counted": ("counted",),
    "chosen": ("chosen",),
    "model": ("model", "model_name"),
    "truth": ("true_label gold_label truth ground_truth", "label", "gold", "class category"),
}
FLAGS = {
    role: f"--{'gold' if role == 'truth' else role}-column"
    for role in ("item", "worker", "label", "confidence", "condition", "truth")
}
ERROR_CELLS = {"#N/A", "#REF!", "#VALUE!", "#NAME?", "#DIV/0!", "#NUM!", "#NULL!", "#ERROR"}


@dataclass(frozen=True)
class Table:
    """Cells of any type, indexed by the row names that messages should use."""

    cells: pd.DataFrame
    source: str  # A file's path, or a word such as "votes".
    named: Mapping[str, str] = field(default_factory=dict)  # The user's own column for a role.
    flags: bool = False  # Whether messages can offer the flags that name columns.
    wide: bool = False  # Whether the user said that each worker has a column.
    notes: list[str] = field(default_factory=list)  # How it was made from another layout.
    unvoted: Sequence[str] = ()  # Items that the other layout listed without a vote.

    @property
    def stem(self) -> str:
        return PurePath(self.source).stem

    def find(self, role: str) -> str | None:
        """Return the column that plays a role, if there is one."""
        if role in self.named:
            if self.named[role] in self.cells:
                return self.named[role]
            if (chosen := find_column(self.cells, self.named[role], self.source)) is None:
                raise InputError(
                    f"{self.source} has no column {self.named[role]!r} for the {role}. "
                    f"Its columns are {some(self.cells.columns, 40)}."
                )
            return chosen
        present = {column_key(str(name)) for name in self.cells.columns}
        present -= {column_key(name) for name in self.named.values()}
        for group in HEADERS[role]:
            names = [name for name in group.split() if column_key(name) in present]
            found = [find_column(self.cells, name, self.source) for name in names]
            matches = [name for name in dict.fromkeys(found) if name is not None]
            if len(matches) > 1:
                raise InputError(
                    f"{self.source}: any of {some(matches)} could be the {role}. "
                    + self._remedy(role)
                )
            if matches:
                return matches[0]
        return None

    def require(self, role: str) -> str:
        """Return the column that plays a role, which must be there."""
        if (column := self.find(role)) is None:
            raise InputError(
                f"{self.source} has no column for the {'label' if role == 'truth' else role}; "
                f"its columns are {some(self.cells.columns, 12)}. {self._remedy(role)}"
            )
        return column

    def respelled(self, names: Iterable[str]) -> "Table":
        """Give these columns of another tool the spelling that it uses, however they were typed."""
        found = {find_column(self.cells, name, self.source): name for name in names}
        changed = {typed: name for typed, name in found.items() if typed not in (None, name)}
        return replace(self, cells=self.cells.rename(columns=changed)) if changed else self

    def row(self, position: int) -> str:
        """Name a row for a message."""
        return f"{self.source}, row {self.cells.index[int(position)]}"

    def refuse_damaged_cells(self, column: Names, role: str) -> None:
        """Neither a failed formula nor rows inside a stray quotation may become a class or id."""
        if "\n" in "".join(column.distinct):
            for code, name in enumerate(column.distinct):
                if "\n" in name and any(separator in name for separator in SEPARATORS):
                    raise InputError(
                        f"{self.row(int((column.codes == code).argmax()))}: the {role} runs over "
                        "several rows. Look there for a stray quotation mark."
                    )
        if errors := ERROR_CELLS.intersection(column.distinct):
            row = int(np.isin(column.codes, [*map(column.distinct.index, errors)]).argmax())
            raise InputError(
                f"{self.row(row)}: the {role} is {column.at(row)!r}, a spreadsheet's error. "
                "Correct the formula, or empty the cell."
            )

    def left_out(self, positions: Ints, noun: str, why: str) -> list[str]:
        """Return a note on the rows that were left out, if there were any."""
        if not len(positions):
            return []
        rows = some(self.cells.index[positions[:3]]) + (", …" if len(positions) > 3 else "")
        word = "row" if len(positions) == 1 else "rows"
        return [f"{self.source}: left out {counted(len(positions), noun)} {why} ({word} {rows})."]

    def _remedy(self, role: str) -> str:
        remedy = f"Name the right column {'label' if role == 'truth' else role!r}"
        if self.flags and role in FLAGS:
            remedy += f", or give its name with {FLAGS[role]}"
            if role == "worker":
                remedy += ". If each worker has a column, add --wide"
        return remedy + "."


def known_headers(roles: Sequence[str]) -> list[str]:
    """Return every header that the roles go by."""
    return [name for role in roles for group in HEADERS[role] for name in group.split()]
