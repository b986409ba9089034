"""The tables that `covote pair` writes."""

from pathlib import Path

import pandas as pd

from covote.aggregation.pair.estimator import Pair
from covote.core.tables import write_table

DECIMALS = 8


def write_marked(table: pd.DataFrame, path: Path, simulated: bool) -> None:
    """Write a CSV. Results from simulated input say so on every row."""
    write_table((table.assign(simulated=1) if simulated else table).round(DECIMALS), path)


def write_results(pair: Pair, folder: Path, simulated: bool) -> None:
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
