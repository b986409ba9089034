"""The tables that the analysis commands write."""

from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from covote.core.tables import write_large_table, write_table

if TYPE_CHECKING:
    from covote.aggregation import Pair, Panel

DECIMALS = 8
PRIORITY_DECIMALS = 15  # Nearly settled items still need an order.
CELLS_AT_ONCE = 2_000_000


def write_marked(table: pd.DataFrame, path: Path, simulated: bool) -> None:
    """Write a CSV. Results from simulated input say so on every row."""
    write_table((table.assign(simulated=1) if simulated else table).round(DECIMALS), path)


def write_tables(panel: "Panel", folder: Path, simulated: bool) -> None:
    """Write labels.csv and workers.csv."""
    mark = {"simulated": 1} if simulated else {}

    def labels(rows: slice) -> pd.DataFrame:
        items = panel.items_.iloc[rows].round(
            {"probability": DECIMALS, "priority": PRIORITY_DECIMALS}
        )
        classes = panel.probas_.iloc[rows].round(DECIMALS).add_prefix("p_")
        return pd.concat([items, classes], axis=1).assign(**mark).reset_index()

    items, classes = panel.probas_.shape
    step = CELLS_AT_ONCE // classes
    if items <= step:
        write_table(labels(slice(None)), folder / "labels.csv")
    else:
        parts = (labels(slice(start, start + step)) for start in range(0, items, step))
        write_large_table(parts, folder / "labels.csv")
    workers = panel.workers_.astype({"guessing": int})
    write_marked(workers.reset_index(), folder / "workers.csv", simulated)


def write_pair(pair: "Pair", folder: Path, simulated: bool) -> None:
    """Write labels.csv, parameters.csv and draws.nc."""
    # A pair has no room for one more vote, so the priority is blank.
    labels = pair.items_.assign(priority=float("nan")).join(pair.probas_.add_prefix("p_"))
    write_marked(labels.reset_index(), folder / "labels.csv", simulated)
    write_marked(pair.parameters_.reset_index(), folder / "parameters.csv", simulated)
    pair.save_draws(
        folder / "draws.nc",
        members=",".join(pair.members),
        variant=str(pair.variant_),
        data="simulated" if simulated else "as given",
    )
