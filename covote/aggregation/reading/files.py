"""Opens files of votes, scores and gold."""

from collections.abc import Sequence
from pathlib import Path

from covote.aggregation.reading.table import Table, known_headers
from covote.core.errors import InputError
from covote.core.tables import read_sheet


def read_votes(path: Path) -> Table:
    return _read(path, ("item", "worker", "label", "confidence"))


def read_scores(path: Path) -> Table:
    return _read(path, ("item", "model"))


def read_gold(path: Path) -> Table:
    return _read(path, ("item", "truth"))


def _read(path: Path, roles: Sequence[str]) -> Table:
    cells = read_sheet(path, known_headers(roles))
    if cells.empty:
        raise InputError(f"{path} has a header but no rows. Export it again, or leave it out.")
    return Table(cells, str(path))
