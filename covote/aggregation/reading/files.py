"""Opens files of votes, scores and gold.

`named` maps a role to the column that the user chose for it. It is None for a command that has
no flags for columns.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from covote.aggregation.reading.table import Table, known_headers
from covote.core.errors import InputError
from covote.core.tables import find_column, read_sheet

Named = Mapping[str, str] | None


def read_votes(path: Path, named: Named = None, wide: bool = False) -> Table:
    table = _read(path, ("item", "worker", "label", "confidence", "condition"), named)
    return replace(table, wide=wide)


def read_scores(path: Path, named: Named = None) -> Table:
    return _where_present(_read(path, ("item", "model"), named), "item")


def read_gold(path: Path, named: Named = None) -> Table:
    table = _where_present(_read(path, ("item", "truth"), named), "item")
    label = (named or {}).get("label")
    # The votes' name for the label is a last resort: in a file of both, it holds the votes.
    if label and table.find("truth") is None and find_column(table.cells, label, table.source):
        return replace(table, named={**table.named, "truth": label})
    return table


def _read(path: Path, roles: Sequence[str], named: Named) -> Table:
    own = {role: column for role, column in (named or {}).items() if role in roles}
    cells = read_sheet(path, [*known_headers(roles), *own.values()])
    if cells.empty:
        raise InputError(f"{path} has a header but no rows. Export it again, or leave it out.")
    return Table(cells, str(path), own, flags=named is not None)


def _where_present(table: Table, role: str) -> Table:
    """A flag names a column of the votes, which another file may have under its usual name."""
    if role in table.named and not find_column(table.cells, table.named[role], table.source):
        return replace(table, named={key: name for key, name in table.named.items() if key != role})
    return table
