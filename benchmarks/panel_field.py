"""The panel model's lead over each case's best peer on many data sets, with the worst case.

    python -m benchmarks.panel_field FOLDER [--peers FILE ...] [--leave-out]

FOLDER holds a folder for each set; see panel_cases.py. A file of peers has a column `case` and
other tools' accuracies in the rest. Without one, the peers are majority vote, Dawid-Skene and the
models alone. --leave-out tunes the main constants with each set left out in turn, and scores the
set that was left out, which shows how much of the lead is owed to the choice of constants.
"""

import argparse
from importlib import import_module
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd

from benchmarks import peers
from benchmarks.panel_cases import PanelCase, usual_cases
from covote.aggregation.panel.fit import PanelFit

# Each is tried at these multiples of its value.
FACTORS = (2 / 3, 1.5)
CONSTANTS = [
    "crowd_fit.PRIOR_ERRORS",
    "crowd_fit.PRIOR_RECALL_ITEMS",
    "crowd_fit.ABILITY_SD",
    "crowd_fit.BIAS_SD",
    "dependence.LURE",
    "em.SHARES_SD",
    "em.TEACHING_CORRELATION",
    "ensemble.USUAL_WEIGHT",
    "ensemble.WEIGHT_SD",
    "log_scores.MAX_DEPTH",
    "pooling.SHARED_AGREEMENT",
    "pooling.OVERSTATEMENT",
    "pooling.MODEL_SD",
    "pooling.INTERCEPTS_SD",
]


def own_peers(case):
    methods = [
        peers.majority,
        peers.dawid_skene,
        *[peers.models_alone] * bool(case.evidence.scores),
    ]
    return {one.__name__: case.measure(one(case.evidence))["accuracy"] for one in methods}


def measure(cases, best):
    rows = {case.name: case.measure(PanelFit(case.evidence).probabilities) for case in cases}
    table = pd.DataFrame(rows).T
    names = table.index.str.split("/")
    return table.assign(lead=table["accuracy"] - best, set=names.str[0], kind=names.str[-1])


def summarise(table):
    points = table.assign(lead=100 * table["lead"]).groupby("kind")
    summary = points.agg(
        cases=("lead", "size"),
        mean_lead=("lead", "mean"),
        worst_lead=("lead", "min"),
        worst_case=("lead", "idxmin"),
        calibration=("calibration", "mean"),
    )
    by_set = 100 * table.groupby(["kind", "set"])["lead"].mean().groupby("kind").mean()
    print(summary.assign(sets_weighed_alike=by_set).round(3).to_string())


def leave_out(cases, best, usual):
    """Change one constant, the one that most lowers the other sets' log loss, if any does."""
    tried = {"as it is": usual}
    for name in CONSTANTS:
        module, constant = name.split(".")
        module = import_module(f"covote.aggregation.panel.{module}")
        for factor in FACTORS:
            with patch.object(module, constant, getattr(module, constant) * factor):
                tried[f"{name} × {factor:.2f}"] = measure(cases, best)
    everything = pd.concat(tried, names=["constant", "case"])
    effects = everything.groupby(["constant", "kind"], sort=False)[["lead", "calibration"]].mean()
    print((100 * effects).unstack().round(2).to_string())
    losses = np.log(everything.groupby(["set", "constant"])["log_loss"].mean()).unstack()
    chosen = {one: losses.drop(one).mean().idxmin() for one in losses.index}
    print(pd.Series(chosen).to_string())
    summarise(pd.concat(tried[name][usual["set"] == one] for one, name in chosen.items()))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--peers", type=Path, nargs="+", default=[])
    parser.add_argument("--leave-out", action="store_true")
    arguments = parser.parse_args()
    recorded = [pd.read_csv(path, index_col="case") for path in arguments.peers]
    names = [name for table in recorded for name in table.index] or usual_cases(arguments.folder)
    cases = [PanelCase.read(arguments.folder, name) for name in names]
    rivals = pd.concat(recorded or [pd.DataFrame({one.name: own_peers(one) for one in cases}).T])
    table = measure(cases, best := rivals.max(axis=1))
    shown = table[["accuracy", "lead", "calibration"]].assign(best_peer=rivals.idxmax(axis=1))
    print(shown.round(4).to_string())
    print((100 * table.groupby(["set", "kind"])["lead"].mean()).unstack().round(1).to_string())
    summarise(table)
    if arguments.leave_out:
        leave_out(cases, best, table)


if __name__ == "__main__":
    main()
