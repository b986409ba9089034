"""The tables that `covote aggregate` writes."""

from pathlib import Path

import pandas as pd

from covote.aggregation.panel import Panel
from covote.core.tables import write_large_table, write_table

DECIMALS = 8
PRIORITY_DECIMALS = 15  # Nearly settled items still need an order.
CELLS_AT_ONCE = 2_000_000


def write_tables(panel: Panel, folder: Path, simulated: bool) -> None:
    """Write labels.csv and workers.csv. Results from simulated input say so on every row."""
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
    workers = panel.workers_.astype({"guessing": int}).round(DECIMALS)
    write_table(workers.assign(**mark).reset_index(), folder / "workers.csv")
