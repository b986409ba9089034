"""Pairs' accuracy and correlation, a panel for each model: Figures S6, S7 and S9 to S11."""

import numpy as np
from matplotlib.axes import Axes

from covote.aggregation.complementarity.figures import layout
from covote.aggregation.complementarity.results import Results, Scope
from covote.aggregation.pair.data import Array
from covote.aggregation.pair.members import HUMAN
from covote.core import plots

ALONE = {"ls": ":", "lw": 1.2, "marker": "s", "markerfacecolor": "white", "markersize": 5.5}


def accuracy(results: Results, variant: int, level: str, sheet: layout.Sheet) -> bytes:
    models, conditions = results.design.levels[level], list(results.design.conditions)
    pairs, alone = results.pairs[results.pairs["variant"] == variant], results.accuracy
    step = 0.05 if len(conditions) > 1 else 0.16
    with sheet.figure(len(models), 3.3) as figure:
        grid = sheet.panels(figure, [model.network for model in models], "Held-out accuracy")
        for axes, model in zip(grid, models, strict=True):
            for at, (kind, (name, colour)) in enumerate(layout.PAIRS.items()):
                rows = pairs[(pairs["model"] == model.name) & (pairs["pair"] == kind)]
                layout.accuracy_line(axes, rows, conditions, name, step * at, color=colour)
            for shift, classifier, name, colour in (
                (-step, HUMAN, "One person", plots.PEOPLE),
                (-2 * step, model.name, "One model", plots.MODELS),
            ):
                rows = alone[alone["classifier"] == classifier]
                layout.accuracy_line(axes, rows, conditions, name, shift, color=colour, **ALONE)
            layout.condition_axis(axes, conditions)
        sheet.legend(figure)
        return plots.svg(figure)


def correlation(results: Results, variant: int, level: str, sheet: layout.Sheet) -> bytes:
    models, conditions = results.design.levels[level], list(results.design.conditions)
    with sheet.figure(len(models), 3) as figure:
        grid = sheet.panels(figure, [model.network for model in models], "Correlation ρ")
        for axes, model in zip(grid, models, strict=True):
            scope = Scope(variant, level, model.name)
            for (kind, (name, colour)), shift in zip(
                layout.PAIRS.items(), (0, -0.2, 0.2), strict=True
            ):
                for at, condition in enumerate(conditions):
                    if len(draws := results.rho(scope, kind, condition)):
                        _violin(axes, at + shift, draws, name, colour)
            layout.condition_axis(axes, conditions)
        grid[0].set_ylim(min(0, grid[0].get_ylim()[0]), 1)
        sheet.legend(figure)
        return plots.svg(figure)


def _violin(axes: Axes, x: float, draws: Array, name: str, colour: str) -> None:
    """The density inside the 95% interval, and the mean."""
    low, high = np.quantile(draws, [0.025, 0.975])
    heights = np.linspace(low, high, 30)
    blur = max(0.35 * float(draws.std()), 1e-4)
    density = np.exp(-(((heights[:, None] - draws) / blur) ** 2) / 2).sum(axis=1)
    width = 0.16 * density / density.max()
    axes.fill_betweenx(heights, x - width, x + width, color=colour, alpha=0.4, linewidth=0)
    axes.plot(x, draws.mean(), "o", color=colour, markersize=3.5, gid=name)
