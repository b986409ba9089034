"""People and models alone: Figures S4 and S5."""

from itertools import cycle

import numpy as np
from matplotlib.lines import Line2D

from covote.aggregation.complementarity.design import Comparison
from covote.aggregation.complementarity.figures import layout
from covote.aggregation.complementarity.results import Results
from covote.aggregation.pair.members import HUMAN, logit, model_named
from covote.core import plots

NETWORK_COLOURS = [plots.MODELS, plots.TOGETHER, "#7c3aed", "#be185d", "#4d7c0f", plots.QUIET]


def accuracy(results: Results, sheet: layout.Sheet) -> bytes:
    """A panel for each fine-tuning level, with people in every one."""
    design, table = results.design, results.accuracy
    conditions = list(design.conditions)
    networks = list(dict.fromkeys(model.network for model in design.models))
    looks = dict(zip(networks, zip(cycle(NETWORK_COLOURS), cycle("osD^vPX")), strict=False))
    with sheet.figure(len(design.levels), 3.2) as figure:
        grid = sheet.panels(figure, list(design.levels), "Accuracy")
        for axes, models in zip(grid, design.levels.values(), strict=True):
            rows = table[table["classifier"] == HUMAN]
            layout.accuracy_line(axes, rows, conditions, "People", 0, color=plots.PEOPLE, ls="--")
            for model in models:
                colour, marker = looks[model.network]
                shift = 0.15 * (1 + networks.index(model.network)) / len(networks)
                rows = table[table["classifier"] == model.name]
                layout.accuracy_line(
                    axes, rows, conditions, model.network, shift, color=colour, marker=marker
                )
            layout.condition_axis(axes, conditions)
        sheet.legend(figure)
        return plots.svg(figure)


def scores(design: Comparison, level: str, sheet: layout.Sheet) -> bytes:
    """Histograms of λ for true and wrong classes: a row for a model, a column for a condition."""
    models, evidence = design.levels[level], design.evidence
    with plots.figure(sheet.width, 0.9 + 1.4 * len(models)) as figure:
        grid = figure.subplots(
            len(models), len(design.conditions), sharex="row", sharey="row", squeeze=False
        )
        for row, model in zip(grid, models, strict=True):
            own = model_named(evidence, model.name)
            values = own.values if design.logits else logit(own.values)
            true = np.arange(len(evidence.classes)) == evidence.gold[own.item, None]
            edges = np.histogram_bin_edges(values, 50)
            for axes, items in zip(row, design.conditions.values(), strict=True):
                seen = np.isin(own.item, items)[:, None]
                for chosen, colour in ((~true, plots.QUIET), (true, plots.MODELS)):
                    counts = np.histogram(values[chosen & seen], edges)[0]
                    axes.stairs(
                        counts / max(counts.sum(), 1), edges, fill=True, color=colour, alpha=0.6
                    )
                axes.set_yticks([])
            row[0].set_ylabel(plots.short(model.network, 16))
        for axes, condition in zip(grid[0], design.conditions, strict=True):
            axes.set_title(plots.short(condition))
        figure.supxlabel("Score λ, as a logit", fontsize=10, color=plots.QUIET)
        keys = [Line2D([], [], color=c, alpha=0.6, lw=7) for c in (plots.MODELS, plots.QUIET)]
        figure.legend(keys, ["True class", "Wrong classes"], loc="outside upper left", ncols=2)
        return plots.svg(figure)
