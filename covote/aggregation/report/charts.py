"""The plots in the report of `covote aggregate`, each as the `src` of an image."""

from collections.abc import Sequence
from textwrap import fill

import numpy as np
import pandas as pd
from matplotlib.colors import LinearSegmentedColormap, PowerNorm
from matplotlib.ticker import MaxNLocator, PercentFormatter

from covote.aggregation.evidence import NONE, Floats, Ints
from covote.aggregation.report.findings import Source
from covote.core import plots

COLOURS = {"people": plots.PEOPLE, "model": plots.MODELS, "together": plots.TOGETHER}
MAX_WORKERS, MAX_NAMED_WORKERS = 150, 25
NUMBERED_UP_TO = 20  # Classes, beyond which a cell is too small for a number.


def accuracy_chart(table: pd.DataFrame) -> str:
    with plots.figure(plots.WIDTH, 0.5 + 0.4 * len(table)) as figure:
        axes, rows = figure.subplots(), np.arange(len(table))
        axes.barh(rows, table["accuracy"], 0.66, color=table["kind"].map(COLOURS).tolist())
        axes.hlines(rows, table["low"], table["high"], plots.INK, linewidth=1.2)
        for row, accuracy, end in zip(rows.tolist(), table["accuracy"], table["high"], strict=True):
            axes.text(end + 0.015, row, f"{accuracy:.1%}", va="center", fontweight="bold")
        names = [fill(plots.short(name, 32), 16) for name in table["name"]]
        axes.set_yticks(rows, names, color=plots.INK, size=9)
        axes.set(xlim=(0, 1.2), xticks=np.linspace(0, 1, 5), ylim=(len(table) - 0.5, -0.5))
        axes.xaxis.set_major_formatter(PercentFormatter(1))
        axes.grid(axis="x")
        return plots.data_url(plots.svg(figure))


def calibration_chart(bins: pd.DataFrame) -> str:
    with plots.figure(plots.WIDTH, 4) as figure:
        axes = figure.subplots()
        axes.plot([0, 1], [0, 1], "--", color=plots.QUIET, linewidth=1)
        axes.vlines(bins["stated"], bins["low"], bins["high"], plots.TOGETHER, alpha=0.4)
        axes.plot(bins["stated"], bins["right"], color=plots.TOGETHER, linewidth=1)
        sizes = 15 + 130 * np.sqrt(bins["items"] / bins["items"].sum())
        axes.scatter(bins["stated"], bins["right"], sizes, plots.TOGETHER, clip_on=False)
        axes.set(xlim=(0, 1), ylim=(0, 1), title="Calibration on held-out gold")
        axes.set(xlabel="Probability of the label", ylabel="Share that was right")
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_formatter(PercentFormatter(1))
        axes.grid()
        return plots.data_url(plots.svg(figure))


def sureness_chart(probability: Floats) -> str:
    with plots.figure(plots.WIDTH, 4) as figure:
        axes = figure.subplots()
        counts, edges = np.histogram(probability, 10, (0, 1))
        bars = axes.bar(edges[:-1] + 0.05, counts, 0.09, color=plots.TOGETHER)
        axes.bar_label(bars, [f"{count:,}" if count else "" for count in counts], fontsize=8)
        axes.set(xlim=(0, 1), xlabel="Probability of the label", ylabel="Items")
        axes.set_title("How sure the labels are")
        axes.xaxis.set_major_formatter(PercentFormatter(1))
        axes.yaxis.set_major_locator(MaxNLocator(5, integer=True))
        return plots.data_url(plots.svg(figure))


def confusion_chart(source: Source, truth: Ints, classes: Sequence[str], shown: Ints) -> str:
    """Draw the share of each true class's answers, for the classes in `shown`."""
    size, known = len(classes), truth != NONE
    counts = np.bincount(truth[known] * size + source.label[known], minlength=size**2)
    counts = counts.reshape(size, size)[shown]
    shares = counts[:, shown] / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    names = [plots.short(classes[at], 14) for at in shown]
    shades = LinearSegmentedColormap.from_list("shades", ["white", COLOURS[source.kind]])
    is_crowded = len(names) * (max(map(len, names)) + 1) > 42
    with plots.figure(plots.WIDTH, 4.6) as figure:
        axes, text = figure.subplots(), float(np.clip(120 / len(shown), 6, 10))
        # The root lets rare confusions show beside the diagonal.
        axes.imshow(shares, shades, PowerNorm(0.5, 0, 1), interpolation="none")
        if len(shown) <= NUMBERED_UP_TO:
            for row, column in np.argwhere(shares >= 0.03):
                share = shares[row, column]
                colour = "white" if share > 0.6 else plots.INK
                axes.text(
                    column, row, f"{100 * share:.0f}", ha="center", va="center", size=text, c=colour
                )
        axes.set_xticks(range(len(names)), names, rotation=90 * is_crowded, size=text)
        axes.set_yticks(range(len(names)), names, size=text)
        axes.tick_params(length=0)
        axes.set(xlabel="Answer", ylabel="True class", title=plots.short(source.name, 36))
        return plots.data_url(plots.svg(figure))


def workers_chart(workers: pd.DataFrame) -> str:
    ranked = workers.sort_values("accuracy", kind="stable")
    ranked = ranked.assign(place=np.arange(1, len(ranked) + 1))
    evenly = np.linspace(0, len(ranked) - 1, min(len(ranked), MAX_WORKERS)).round().astype(int)
    ranked = ranked.iloc[evenly]
    named = len(ranked) <= MAX_NAMED_WORKERS
    with plots.figure(plots.WIDTH, 3.2) as figure:
        axes = figure.subplots()
        for guessing, group in ranked.groupby("guessing"):
            colour, label = (plots.WARNING, "Guessing") if guessing else (plots.PEOPLE, "Others")
            axes.vlines(
                group["place"], group["accuracy_low"], group["accuracy_high"], colour, alpha=0.45
            )
            axes.scatter(group["place"], group["accuracy"], 22 if named else 7, colour, label=label)
        if ranked["guessing"].any():
            axes.legend(loc="lower right")
        if named:
            names = [plots.short(name, 16) for name in ranked.index]
            axes.set_xticks(ranked["place"], names, rotation=90, size=8)
            axes.set_xlim(0, len(ranked) + 1)
        else:
            axes.set_xlabel("Workers, from the least accurate to the most")
        axes.set(ylim=(0, 1), ylabel="Accuracy")
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.grid(axis="y")
        return plots.data_url(plots.svg(figure))
