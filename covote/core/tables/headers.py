"""Finds the header among a file's first rows."""

import re
from collections.abc import Sequence, Set
from typing import NamedTuple

HEADER_WITHIN_ROWS = 30

Rows = Sequence[Sequence[str]]


class Header(NamedTuple):
    """A candidate header. The greater tuple is the likelier one."""

    known_names: int
    width: int
    row: int


def column_key(name: str) -> str:
    """Return what `WorkerId`, `worker_id` and `Worker ID` have in common."""
    return re.sub(r"[\s_\-]+", "", name).casefold()


def find_header(rows: Rows, keys: Set[str]) -> Header:
    """Take the row with most of the expected names, or else the first that is no title."""
    widths = [sum(bool(cell.strip()) for cell in row) for row in rows]
    if max(widths) == 2 and len(rows[0]) == 2 and not rows[0][0].strip() and widths[0] == 1:
        widths[0] = 2  # An index and one column.
    # A title is narrower than the table; a header may lack only the name of an index column.
    full = max(max(widths) - 1, min(max(widths), 2))
    first = next(at for at, width in enumerate(widths) if width >= full)

    def known(at: int) -> int:
        names = {column_key(cell): cell for cell in rows[at] if column_key(cell) in keys}
        if len(names) != 1 or at == first:
            return len(names)
        # One known word may be a title such as "Task", or a class such as "image".
        is_title = 2 * widths[at] <= max(widths)
        is_value = sum(row.count(cell) for cell in names.values() for row in rows) > 1
        return 0 if is_title or is_value else 1

    row = max(range(len(rows)), key=lambda at: (known(at), widths[at] >= full, -at))
    return Header(known(row), widths[row], row)


def reads_as_data(header: Sequence[str], below: Rows) -> bool:
    """Say whether each cell of a supposed header is like the cells in its column."""

    def shape(cell: str) -> str:
        return re.sub(r"[\d.,]+", "0", cell)

    def fits(cell: str, column: set[str]) -> bool:
        if cell in column or not re.search(r"\d", cell):
            return cell in column
        return shape(cell) in map(shape, column) or {len(cell)} == set(map(len, column))

    columns = [{row[at].strip() for row in below if at < len(row)} for at in range(len(header))]
    return bool(below) and all(map(fits, (cell.strip() for cell in header), columns))
