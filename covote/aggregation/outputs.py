"""The tables that the analysis commands write."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from covote.aggregation.evidence import NONE, Evidence
from covote.core.tables import write_large_table, write_table

if TYPE_CHECKING:
    from covote.aggregation import Pair, Panel

DECIMALS = 8
PRIORITY_DECIMALS = 15  # Nearly settled items still need an order.
CELLS_AT_ONCE = 2_000_000
GOLD_SAMPLE = 200


def write_marked(table: pd.DataFrame, path: Path, simulated: bool) -> None:
    """Write a CSV. Results from simulated input say so on every row. Workers' ids are private."""
    marked = table.assign(simulated=1) if simulated else table
    write_table(marked.round(DECIMALS), path, private="worker" in table)


def write_labels_table(
    items: pd.DataFrame,
    probas: pd.DataFrame,
    path: Path,
    simulated: bool,
    complete: Callable[[pd.DataFrame], pd.DataFrame] | None = None,
) -> None:
    """Write labels.csv. `complete` adds what a study knows of its pictures."""
    mark = {"simulated": 1} if simulated else {}

    def labels(rows: slice) -> pd.DataFrame:
        rounded = items.iloc[rows].round({"probability": DECIMALS, "priority": PRIORITY_DECIMALS})
        classes = probas.iloc[rows].round(DECIMALS).add_prefix("p_")
        table = pd.concat([rounded, classes], axis=1).reset_index()
        return (complete(table) if complete else table).assign(**mark)

    step = CELLS_AT_ONCE // probas.shape[1]
    if len(items) <= step or complete:
        write_table(labels(slice(None)), path)
    else:
        parts = (labels(slice(start, start + step)) for start in range(0, len(items), step))
        write_large_table(parts, path)


def write_estimates(panel: "Panel", folder: Path, simulated: bool) -> None:
    """Write workers.csv, class_shares.csv and suspect_gold.csv."""
    shares = panel.class_shares_
    tables = {
        "workers.csv": panel.workers_.astype({"guessing": int}),
        "class_shares.csv": shares.assign(checked=int(shares.attrs["checked"])),
        "suspect_gold.csv": panel.suspect_gold_,
    }
    for name, table in tables.items():
        write_marked(table.reset_index(), folder / name, simulated)


def gold_sample(evidence: Evidence, files: Mapping[str, str], seed: int) -> pd.DataFrame:
    """Return random items for the user to label, in a random order, as a table of gold.

    Gold that there is already follows as chosen, so that the table can take its place.
    """
    names, known = np.array(evidence.items, object), np.flatnonzero(evidence.gold != NONE)
    drawn = np.random.default_rng(seed).permutation(np.flatnonzero(evidence.seen()))[:GOLD_SAMPLE]
    rows = np.append(drawn, np.setdiff1d(known, drawn))
    labels = np.array([*evidence.classes, ""], object)[evidence.gold[rows]]
    table = pd.DataFrame({"item": names[rows], "label": labels})
    if len(known):
        table["chosen"] = (np.arange(len(rows)) >= len(drawn)).astype(int)
    return table.assign(file=table["item"].map(files)) if files else table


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
