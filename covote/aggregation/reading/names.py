"""Columns of ids and labels as codes, so that text is handled once for each distinct value."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from unicodedata import normalize

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from covote.aggregation.evidence import NONE, Ints

_WHOLE_NUMBER = re.compile(r"(-?\d+)\.0+")


@dataclass(frozen=True)
class Names:
    """A column of text: `distinct[codes[row]]`, or blank where the code is NONE."""

    codes: Ints
    distinct: list[str]

    @classmethod
    def of(cls, column: pd.Series) -> "Names":
        codes, values = pd.factorize(column)
        return cls(codes, [as_name(value) for value in values.tolist()]).merged()

    @classmethod
    def blank(cls, rows: int) -> "Names":
        return cls(np.full(rows, NONE, np.intp), [])

    def merged(self) -> "Names":
        """Give equal names one code, and blank ones none."""
        kept = dict.fromkeys(self.distinct)
        kept.pop("", None)
        if len(kept) == len(self.distinct):
            return self
        return Names(self.coded(positions(kept)), list(kept))

    def only(self, rows: NDArray[np.bool_]) -> "Names":
        """Keep some rows, and only the names that they use."""
        if rows.all():
            return self
        codes = self.codes[rows]
        used = np.bincount(codes + 1, minlength=len(self.distinct) + 1)[1:] > 0
        names = [name if keep else "" for name, keep in zip(self.distinct, used, strict=True)]
        return Names(codes, names).merged()

    def coded(self, position: dict[str, int]) -> Ints:
        """Return each row's position in another list, or NONE."""
        lookup = np.array([*(position.get(name, NONE) for name in self.distinct), NONE], np.intp)
        return lookup[self.codes]

    def at(self, row: int) -> str:
        return "" if self.codes[row] == NONE else self.distinct[self.codes[row]]


def as_name(value: object) -> str:
    """Return a cell as text. pandas turns whole numbers into floats beside a blank; undo that."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    text = str(value).strip()
    return text if text.isascii() else normalize("NFC", text)


def class_key(label: str) -> str:
    """Return what `Dog`, `dog ` and `dog.`, or `3` and `3.0`, have in common."""
    key = " ".join(normalize("NFKC", label).casefold().split())
    whole = _WHOLE_NUMBER.fullmatch(key)
    return whole[1] if whole else key.removesuffix(".") or key


def positions(names: Iterable[str]) -> dict[str, int]:
    return {name: position for position, name in enumerate(names)}


def union(columns: Sequence[Names]) -> list[str]:
    """Return every name in any of the columns, sorted."""
    return sorted({name for column in columns for name in column.distinct})
