"""The zone of complementarity, with the pairs that were measured: the paper's Figure 4."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import PercentFormatter

from covote.aggregation.complementarity.design import HYBRID, MODELS, PEOPLE
from covote.aggregation.complementarity.results import Results, Scope
from covote.aggregation.complementarity.verdict import answer
from covote.aggregation.pair.members import HUMAN
from covote.aggregation.theory import complementarity_zone
from covote.core import plots

PAPER = {HYBRID: 0.33, PEOPLE: 0.62, MODELS: 0.71}
MARKS: dict[str, tuple[str, dict[str, Any]]] = {
    "Yes": ("The hybrid beat two people and two models", {"marker": "o", "color": plots.TOGETHER}),
    "No": ("Two people or two models beat the hybrid", {"marker": "x", "color": plots.WARNING}),
    "Undecided": ("Undecided", {"marker": "o", "color": plots.QUIET, "markerfacecolor": "white"}),
}


@dataclass(frozen=True)
class Mark:
    model: str
    condition: str
    answer: str  # A key of MARKS.


def marks(results: Results, level: str) -> list[Mark]:
    """Judge each model in each condition by the rows that the report's table shows."""
    main, table, pairs = results.plan.variants[0].number, results.comparisons, results.pairs
    table = table[table["variant"] == main]
    hybrids = pairs[pairs["variant"].eq(main) & pairs["level"].eq(level) & pairs["pair"].eq(HYBRID)]
    return [
        Mark(
            model,
            condition,
            answer(table[table["model"].eq(model) & table["condition"].eq(condition)].itertuples()),
        )
        for model, condition in zip(hybrids["model"], hybrids["condition"], strict=True)
    ]


def correlations(results: Results, level: str) -> dict[str, float]:
    """The posterior mean for each kind of pair that was fitted."""
    scope = Scope(results.plan.variants[0].number, level, "")
    return {kind: float(rho.mean()) for kind in PAPER if len(rho := results.rho(scope, kind))}


def zone(results: Results, level: str) -> bytes:
    classes = len(results.design.evidence.classes)
    ours, papers = _bounds(classes, PAPER | correlations(results, level)), _bounds(classes, PAPER)
    with plots.figure(plots.WIDTH, 5.4) as figure:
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
        figure.legend(list(keys.values()), list(keys), loc="outside upper left")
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
    """Draw the marks, numbered as the caption lists them. Return one of each kind."""
    alone = results.accuracy.set_index(["classifier", "condition"])["accuracy"].to_dict()
    drawn = {}
    for number, mark in enumerate(marks(results, level), 1):
        name, look = MARKS[mark.answer]
        place = alone[HUMAN, mark.condition], alone[mark.model, mark.condition]
        drawn[name] = axes.plot(*place, ls="", markersize=5, **look)[0]
        # Models share their people's accuracy, so neighbours take turns at each side.
        side = 1 if (number - 1) // len(results.design.conditions) % 2 else -1
        axes.annotate(
            str(number),
            place,
            (8 * side, 0),
            textcoords="offset points",
            size=7.5,
            ha="center",
            va="center",
        )
    return {name: drawn[name] for name, _ in MARKS.values() if name in drawn}
