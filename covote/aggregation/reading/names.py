"""Columns of ids and labels as codes, so that text is handled once for each distinct value."""

import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from unicodedata import normalize

import numpy as np
import pandas as pd
import pyarrow as pa  # type: ignore[import-untyped]
from numpy.typing import NDArray
from pandas.api.types import infer_dtype
from pyarrow import compute

from covote.aggregation.evidence import NONE, Ints


@dataclass(frozen=True)
class Names:
    """A column of text: `distinct[codes[row]]`, or blank where the code is NONE."""

    codes: Ints
    distinct: list[str]

    @classmethod
    def of(cls, column: pd.Series) -> "Names":
        try:
            codes, values = pd.factorize(column)
        except TypeError:  # A frame made from JSON holds lists and dicts.
            codes, values = pd.factorize(column.map(_as_json))
        cells = values.tolist()
        if infer_dtype(values) == "string" and "".join(cells).isascii():
            names = list(map(str.strip, cells))
            if names == cells and all(names):
                return cls(codes, cells)
        return cls(codes, [as_name(value) for value in cells]).merged()

    @classmethod
    def blank(cls, rows: int) -> "Names":
        return cls(np.broadcast_to(np.intp(NONE), rows), [])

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
        if not self.distinct:
            return Names.blank(int(rows.sum()))
        codes = self.codes[rows]
        used = Names(codes, self.distinct).sizes() > 0
        names = [name if keep else "" for name, keep in zip(self.distinct, used, strict=True)]
        return Names(codes, names).merged()

    def coded(self, position: dict[str, int]) -> Ints:
        """Return each row's position in another list, or NONE."""
        return self.by_row(np.array([position.get(name, NONE) for name in self.distinct], np.intp))

    def by_row(self, by_name: Ints) -> Ints:
        """Spread a number for each distinct name over the rows. A blank row gets NONE."""
        return np.append(by_name, NONE)[self.codes] if self.distinct else self.codes

    def where(self, test: Callable[[str], object]) -> NDArray[np.bool_]:
        """Say of each row whether its name passes a test. A blank does not."""
        return np.array([*(bool(test(name)) for name in self.distinct), False])[self.codes]

    def sizes(self) -> Ints:
        """Count the rows of each name."""
        return np.bincount(self.codes + 1, minlength=len(self.distinct) + 1)[1:]

    def first_row(self, name: str) -> int:
        return int((self.codes == self.distinct.index(name)).argmax())

    def at(self, row: int) -> str:
        return "" if self.codes[row] == NONE else self.distinct[self.codes[row]]


def as_name(value: object) -> str:
    """Return a cell as text. pandas turns whole numbers into floats beside a blank; undo that."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    text = str(value).strip()
    return text if text.isascii() else normalize("NFC", text)


def _as_json(value: object) -> object:
    return json.dumps(value, default=str) if isinstance(value, list | dict) else value


def repeated(keys: Ints) -> Ints:
    """Return the positions of the keys that came up before."""
    # Sorting rules out repeats with far less memory than a hash table takes.
    if np.diff(np.sort(keys)).all():
        return np.empty(0, np.intp)
    return np.flatnonzero(pd.Index(keys).duplicated())


def positions(names: Iterable[str]) -> dict[str, int]:
    return {name: position for position, name in enumerate(names)}


def align(columns: Sequence[Names]) -> tuple[list[str], list[Ints]]:
    """Return `union`, and where each column's distinct names are in it. Made for millions."""
    names = [name for column in columns for name in column.distinct]
    distinct, codes = pa.array(names, pa.large_string()), np.arange(len(names))
    if sum(bool(column.distinct) for column in columns) > 1:  # One column repeats no name.
        encoded = distinct.dictionary_encode()
        distinct, codes = encoded.dictionary, encoded.indices.to_numpy()
    order = compute.sort_indices(distinct).to_numpy()
    rank = np.empty(len(order), np.intp)
    rank[order] = np.arange(len(order))
    ends = np.cumsum([len(column.distinct) for column in columns])
    places = np.split(rank[codes], ends[:-1])
    return distinct.take(order).to_numpy(zero_copy_only=False).tolist(), places


def union(columns: Sequence[Names]) -> list[str]:
    """Return every name in any of the columns, sorted."""
    return sorted({name for column in columns for name in column.distinct})
