"""The tables that `covote aggregate` writes."""

from pathlib import Path

from covote.aggregation.panel import Panel
from covote.core.tables import write_table

DECIMALS = 8


def write_tables(panel: Panel, folder: Path, simulated: bool) -> None:
    """Write labels.csv and workers.csv. Results from simulated input say so on every row."""
    labels = panel.items_.join(panel.probas_.add_prefix("p_"))
    workers = panel.workers_.astype({"guessing": int})
    for name, table in (("labels.csv", labels), ("workers.csv", workers)):
        marked = table.assign(simulated=1) if simulated else table
        write_table(marked.round(DECIMALS).reset_index(), folder / name)
