"""The panels, colours and lines that the figures share."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from math import ceil
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from covote.aggregation.complementarity.design import HYBRID, MODELS, PEOPLE
from covote.core import plots

PAIRS = {
    HYBRID: ("Person with model", plots.TOGETHER),
    PEOPLE: ("Two people", plots.PEOPLE),
    MODELS: ("Two models", plots.MODELS),
}


@dataclass(frozen=True)
class Sheet:
    """The room that a figure has, in inches and in panels side by side."""

    width: float
    columns: int
    legend_columns: int

    def figure(self, panels: int, each: float) -> AbstractContextManager[Figure]:
        """Make a figure for panels that are `each` inches high, with room for a legend."""
        return plots.figure(self.width, 0.6 + each * ceil(panels / self.columns))

    def panels(self, figure: Figure, titles: Sequence[str], quantity: str) -> list[Axes]:
        """Return a titled panel for each title, all on the same scales."""
        columns = min(len(titles), self.columns)
        grid = figure.add_gridspec(ceil(len(titles) / columns), columns)
        made: list[Axes] = []
        for at, title in enumerate(titles):
            first = made[0] if made else None
            axes = figure.add_subplot(grid[divmod(at, columns)], sharex=first, sharey=first)
            axes.set_title(plots.short(title))
            axes.tick_params(labelleft=at % columns == 0)
            axes.set_ylabel("" if at % columns else quantity)
            made.append(axes)
        return made

    def legend(self, figure: Figure) -> None:
        """One legend for all panels, built by hand as Matplotlib hides names that start in _."""
        lines = [line for axes in figure.axes for line in axes.lines]
        named = {line.get_gid(): line for line in lines if line.get_gid()}
        for line in lines:
            line.set_gid(None)
        names = [plots.short(name, 30) for name in named]
        figure.legend(named.values(), names, loc="outside upper left", ncols=self.legend_columns)


WIDE, NARROW = Sheet(10.0, 5, 5), Sheet(plots.WIDTH, 1, 2)


def condition_axis(axes: Axes, conditions: Sequence[str]) -> None:
    crowded = sum(map(len, conditions)) > 16
    axes.set_xticks(range(len(conditions)), [plots.short(name, 12) for name in conditions])
    axes.tick_params(axis="x", labelrotation=90 * crowded)
    axes.set_xlim(-0.5, len(conditions) - 0.5)
    axes.set_xlabel("Condition" if any(conditions) else "")
    axes.grid(axis="y")


def accuracy_line(
    axes: Axes, rows: pd.DataFrame, conditions: Sequence[str], name: str, shift: float, **style: Any
) -> None:
    """Draw the `accuracy` of each condition, with its interval from `low` to `high`."""
    if rows.empty:
        return
    rows = rows.set_index("condition").reindex(list(conditions))
    x = np.arange(len(conditions)) + shift
    style.setdefault("marker", "o")
    style.setdefault("markersize", 4)
    axes.plot(x, rows["accuracy"], gid=name, zorder=3, **style)
    axes.vlines(x, rows["low"], rows["high"], color=style["color"], linewidth=1)
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.yaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
