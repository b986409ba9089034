"""Opens files of votes, scores and gold."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from covote.aggregation.reading.headers import known_headers
from covote.aggregation.reading.options import ReadingOptions
from covote.aggregation.reading.table import Table
from covote.core.errors import InputError
from covote.core.tables import find_column, read_sheet

_PLAIN = ReadingOptions()


def read_votes(path: Path, options: ReadingOptions = _PLAIN, has_gold: bool = False) -> Table:
    """`has_gold` says that this file is the gold too, so that its truth is nobody's votes."""
    roles = ["item", "worker", "label", "confidence", "condition", *["truth"] * has_gold]
    table = _read(path, roles + ["group", "time"] * options.every_trial, options)
    return replace(table, layout=options.layout, where=options.where)


def read_scores(path: Path, options: ReadingOptions = _PLAIN) -> Table:
    return _where_present(_read(path, ("item", "model", "prediction"), options), "item")


def read_gold(path: Path, options: ReadingOptions = _PLAIN) -> Table:
    table = _where_present(_read(path, ("item", "truth"), options), "item")
    label = options.columns.get("label")
    # The votes' name for the label is a last resort: in a file of both, it holds the votes.
    if label and table.find("truth") is None and find_column(table.cells, label, table.source):
        return replace(table, named={**table.named, "truth": label})
    return table


def _read(path: Path, roles: Sequence[str], options: ReadingOptions) -> Table:
    named = {role: column for role, column in options.columns.items() if role in roles}
    cells = read_sheet(path, [*known_headers(*roles), *named.values()])
    if cells.empty:
        raise InputError(f"{path} has a header but no rows. Export it again, or leave it out.")
    return Table(cells, str(path), named, flags=True)


def _where_present(table: Table, role: str) -> Table:
    """A flag names a column of the votes, which another file may have under its usual name."""
    if role in table.named and not find_column(table.cells, table.named[role], table.source):
        return replace(table, named={key: name for key, name in table.named.items() if key != role})
    return table
