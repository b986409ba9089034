"""The two kinds of plot in the report, each as an SVG file as wide as a paper's column."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from textwrap import fill

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from covote.aggregation.behaviour.wording import Row, number
from covote.core import plots

MAX_NAMED_LEVELS = 16
_COLOURS = (plots.PEOPLE, plots.TOGETHER, plots.MODELS, "#9d3c9d", plots.QUIET, plots.WARNING)
_MARKERS = "osD^v"


@dataclass(frozen=True)
class Dot:
    name: str
    row: Row
    colour: str = plots.PEOPLE
    individuals: Sequence[float] = field(default_factory=list)


def dot_chart(title: str, axis: str, unit: str, dots: Sequence[Dot], zero: bool = False) -> bytes:
    """A line for each estimate, with its interval. `zero` marks that value."""
    with plots.figure(plots.WIDTH, 1.1 + 0.52 * len(dots)) as figure:
        axes = figure.subplots()
        for place, dot in enumerate(dots):
            row, own = dot.row, np.asarray(dot.individuals, float)[:300]
            below = place + 0.14 + 0.16 * np.random.default_rng(0).random(len(own))
            axes.scatter(own, below, 7, dot.colour, alpha=0.4, linewidths=0)
            axes.hlines(place, row["low"], row["high"], dot.colour, linewidth=2)
            axes.scatter(row["estimate"], place, 40, dot.colour, zorder=3, clip_on=False)
            axes.annotate(
                number(row["estimate"], unit),
                (row["estimate"], place),
                (0, 6),
                textcoords="offset points",
                ha="center",
                fontweight="bold",
                size=9,
            )
        if zero:
            axes.axvline(0, color=plots.QUIET, linewidth=1, linestyle="--")
        names = [fill(plots.short(dot.name, 40), 20) for dot in dots]
        axes.set_yticks(range(len(dots)), names, color=plots.INK, size=9)
        axes.set(ylim=(len(dots) - 0.5, -0.65), xlabel=axis)
        axes.margins(x=0.1)
        axes.autoscale(axis="x")
        axes.set_xlim(_scale(axes.xaxis, axes.get_xlim(), unit))
        axes.grid(axis="x")
        figure.suptitle(plots.short(title, 50), x=0.02, ha="left", size=11, fontweight="bold")
        return plots.svg(figure)


def line_chart(
    title: str,
    axis_names: tuple[str, str],
    unit: str,
    levels: Sequence[str],
    lines: Mapping[str, Mapping[str, Row]],
) -> bytes:
    """`lines` holds, by name, a row for each of the `levels` that has one."""
    with plots.figure(plots.WIDTH, 3.3 + 0.2 * (len(lines) // 2)) as figure:
        axes = figure.subplots()
        drawn = [
            _line(axes, levels, rows, at, (at - (len(lines) - 1) / 2) * 0.3 / len(lines))
            for at, rows in enumerate(lines.values())
        ]
        step = -(-len(levels) // MAX_NAMED_LEVELS)
        names = [plots.short(level, 16) for level in levels[::step]]
        is_crowded = len(names) * (max(map(len, names)) + 1) > 48
        axes.set_xticks(range(0, len(levels), step), names, rotation=90 * is_crowded)
        axes.set(xlim=(-0.4, len(levels) - 0.6), xlabel=axis_names[0], ylabel=axis_names[1])
        axes.set_ylim(_scale(axes.yaxis, axes.get_ylim(), unit))
        axes.grid(axis="y")
        figure.suptitle(plots.short(title, 50), x=0.02, ha="left", size=11, fontweight="bold")
        if len(lines) > 1:
            names = [plots.short(name, 28) for name in lines]
            figure.legend(drawn, names, loc="outside lower center", ncols=2, fontsize=9)
        return plots.svg(figure)


def _line(
    axes: Axes, levels: Sequence[str], rows: Mapping[str, Row], at: int, shift: float
) -> Line2D:
    places = [levels.index(level) + shift for level in rows]
    value, low, high = (
        [row[name] for row in rows.values()] for name in ("estimate", "low", "high")
    )
    colour, marker = _COLOURS[at % len(_COLOURS)], _MARKERS[at % len(_MARKERS)]
    axes.vlines(places, low, high, colour, linewidth=1.2)
    return axes.plot(places, value, color=colour, marker=marker, markersize=5, linewidth=1)[0]


def _scale(axis: Axis, limits: tuple[float, float], unit: str) -> tuple[float, float]:
    axis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    if unit != "share":
        return limits
    axis.set_major_formatter(lambda share, _: f"{round(100 * share, 4) + 0.0:g}%")
    return max(limits[0], -0.02), min(limits[1], 1.02)
