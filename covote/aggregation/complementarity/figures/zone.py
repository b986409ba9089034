"""The zone of complementarity, with the pairs that were measured: the paper's Figure 4."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import PercentFormatter

from covote.aggregation.complementarity.design import HYBRID, MODELS, PEOPLE
from covote.aggregation.complementarity.results import Results, Scope
from covote.aggregation.pair.members import HUMAN
from covote.aggregation.theory import complementarity_zone
from covote.core import plots

PAPER = {HYBRID: 0.33, PEOPLE: 0.62, MODELS: 0.71}
MARKS: dict[str, dict[str, Any]] = {
    "The hybrid was best": {"marker": "o", "color": plots.TOGETHER},
    "A like pair was as good or better": {"marker": "x", "color": plots.WARNING},
    "A like pair is missing": {"marker": "o", "color": plots.QUIET, "markerfacecolor": "white"},
}


def correlations(results: Results, level: str) -> dict[str, float]:
    """The posterior mean for each kind of pair that was fitted."""
    scope = Scope(results.plan.variants[0].number, level, "")
    return {kind: float(rho.mean()) for kind in PAPER if len(rho := results.rho(scope, kind))}


def zone(results: Results, level: str) -> bytes:
    classes = len(results.design.evidence.classes)
    ours, papers = _bounds(classes, PAPER | correlations(results, level)), _bounds(classes, PAPER)
    with plots.figure(6.4, 6.2) as figure:
        axes = figure.add_subplot(xlabel="A person's accuracy", ylabel="A model's accuracy")
        axes.fill_between(
            ours["accuracy_h"],
            ours["accuracy_m_low"],
            ours["accuracy_m_high"],
            color=plots.TOGETHER,
            alpha=0.16,
            linewidth=0,
        )
        edges = papers[["accuracy_m_low", "accuracy_m_high"]].to_numpy()
        outline = axes.plot(papers["accuracy_h"], edges, color=plots.QUIET, ls="--", lw=0.9)[0]
        keys = {
            "The zone at these correlations": Patch(color=plots.TOGETHER, alpha=0.16, linewidth=0),
            "The zone at the paper's": outline,
        } | _mark_pairs(axes, results, level)
        axes.set(xlim=(0, 1.01), ylim=(0, 1.01))
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_formatter(PercentFormatter(1))
        figure.legend(list(keys.values()), list(keys), loc="outside upper left", ncols=2)
        return plots.svg(figure)


def _bounds(classes: int, rho: dict[str, float]) -> pd.DataFrame:
    return complementarity_zone(
        classes,
        rho_hm=rho[HYBRID],
        rho_hh=rho[PEOPLE],
        rho_mm=rho[MODELS],
        d_h=np.linspace(0, 6.5, 80),
    )


def _mark_pairs(axes: Axes, results: Results, level: str) -> dict[str, Line2D]:
    """A mark for each model in each condition."""
    alone = results.accuracy.set_index(["classifier", "condition"])["accuracy"].to_dict()
    table = results.pairs
    table = table[(table["variant"] == results.plan.variants[0].number) & (table["level"] == level)]
    won, lost, unknown = MARKS
    drawn = {}
    for (model, condition), rows in table.groupby(["model", "condition"]):
        accuracy = dict(zip(rows["pair"], rows["accuracy"], strict=True))
        if (hybrid := accuracy.pop(HYBRID, None)) is not None:
            beaten = hybrid <= max(accuracy.values(), default=-1)
            name = lost if beaten else won if len(accuracy) == 2 else unknown
            place = alone[HUMAN, condition], alone[model, condition]
            drawn[name] = axes.plot(*place, ls="", markersize=5, **MARKS[name])[0]
    return {name: drawn[name] for name in MARKS if name in drawn}
