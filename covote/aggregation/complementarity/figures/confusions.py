"""People's and a model's confusions in one matrix: Figure S8."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.collections import PatchCollection
from matplotlib.patches import Rectangle, Wedge

from covote.core import plots

MAX_CLASSES = 40


def confusions(rows: pd.DataFrame, classes: Sequence[str]) -> bytes:
    """`rows` are one model's in one condition, from `Results.confusions`."""
    index, size = pd.Index(classes), len(classes)
    x, y = index.get_indexer(pd.Index(rows["label"])), index.get_indexer(pd.Index(rows["truth"]))
    side = max(4.6, 1.6 + 0.24 * size)
    with plots.figure(side + 0.5, side + 0.5) as figure:
        axes = figure.add_subplot(xlim=(-0.6, size - 0.4), ylim=(size - 0.4, -0.6), aspect=1)
        shares = []
        for who, angle, colour in (("human", 90, plots.PEOPLE), ("model", 270, plots.MODELS)):
            halves = [
                Wedge((column, row), 0.48 * np.sqrt(share), angle, angle + 180)
                for column, row, share in zip(
                    x.tolist(), y.tolist(), rows[f"{who}_share"], strict=True
                )
                if share
            ]
            axes.add_collection(PatchCollection(halves, facecolor=colour, linewidth=0))
            given = np.bincount(x, rows[f"{who}_count"], size)
            shares.append(100 * given / given.sum())
        for column, row, odds in zip(x, y, rows["log10_bayes_factor"], strict=True):
            if odds > 1:
                corner, width = (column - 0.5, row - 0.5), 1.8 if odds > 2 else 0.6
                axes.add_patch(Rectangle(corner, 1, 1, fill=False, ec=plots.INK, lw=width))
        names = [plots.short(name, 14) for name in classes]
        axes.set_xticks(range(size), names, rotation=90)
        axes.set_yticks(range(size), names)
        axes.set(xlabel="Label given", ylabel="True class")
        top = axes.secondary_xaxis("top")
        both = [f"{people:.1f} | {model:.1f}" for people, model in zip(*shares, strict=True)]
        top.set_xticks(range(size), both, rotation=90, fontsize=8)
        top.set_xlabel("% of all labels: people | model", fontsize=9)
        return plots.svg(figure)
