"""The report of `covote pair`."""

from collections.abc import Sequence
from math import ceil
from pathlib import Path

import numpy as np

from covote.aggregation.evidence import ADAPTIVE_WARNING, Evidence
from covote.aggregation.pair.accuracy import accuracy_sentence
from covote.aggregation.pair.estimator import Pair
from covote.aggregation.pair.members import HUMAN
from covote.aggregation.report.page import write_page
from covote.core import plots

ROWS_SHOWN = 15
MEANINGS = {
    "a": "mean score for the true class",
    "b": "mean score for a wrong class",
    "sigma": "spread of the scores",
    "rho": "correlation of the two members' scores, given the true class",
    "delta": "sharpness of the confidence ratings",
    "c": "cutpoint between two levels of confidence",
    "d": "discrimination, (a − b) / σ",
    "bias": "b, less its mean over the classes",
}
DIAGNOSTICS = {
    "effective_draws": ("Effective draws", "{:.0f}", "of the least well sampled quantity"),
    "pareto_k": ("Pareto k", "{:.2f}", "of the importance weights; sound below 0.7"),
    "integration_error": ("Integration error", "{:.2f}", "standard deviations; sound below 0.5"),
    "r_hat": ("R-hat", "{:.3f}", "at worst; sound below 1.01"),
    "divergences": ("Divergences", "{}", "sound at 0"),
}


def write_report(path: Path, evidence: Evidence, pair: Pair, simulated: Sequence[str]) -> None:
    """Write one HTML file that needs nothing beside it."""
    people = pair.members.count(HUMAN)
    tags = (["m1", "m2"], ["h", "m"], ["h", "h"])[people]
    names = dict(zip(tags, pair.members, strict=True))
    parameters = []
    for name, row in pair.parameters_.iterrows():
        symbol, _, tag = str(name).partition("[")[0].partition("_")
        owner = "" if symbol == "rho" else f"{names[tag or 'h']}: "
        parameters.append((name, row, owner + MEANINGS[symbol.rstrip("0123456789")]))
    write_page(
        path,
        "pair.html",
        simulated=simulated,
        warning=ADAPTIVE_WARNING if evidence.adaptive else "",
        pair=pair,
        title="Two people"
        if people == 2
        else " with ".join(pair.members).replace(HUMAN, "A person", people),
        accuracy=accuracy_sentence(pair.members_),
        rho=pair.parameters_.loc["rho"],
        parameters=parameters,
        posteriors=plots.data_url(_posteriors(pair)),
        diagnostics=[
            (title, form.format(pair.diagnostics_[key]), reading)
            for key, (title, form, reading) in DIAGNOSTICS.items()
            if key in pair.diagnostics_
        ],
        doubtful=list(
            pair.items_.query("probability < 0.9").nsmallest(ROWS_SHOWN, "probability").itertuples()
        ),
        notes=[evidence.summary(), *evidence.notes, *pair.notes_],
    )


def _posteriors(pair: Pair) -> bytes:
    """Draw a histogram of each parameter that the classes share."""
    shared = {name: draws.ravel() for name, draws in pair.draws_.items() if draws.ndim == 2}
    rows = ceil(len(shared) / 3)
    with plots.figure(plots.WIDTH, 1.1 * rows) as figure:
        for at, (name, draws) in enumerate(shared.items()):
            axes = figure.add_subplot(rows, 3, at + 1, title=name, yticks=[])
            axes.hist(draws, bins=16, color=plots.TOGETHER, alpha=0.75)
            axes.axvspan(*np.quantile(draws, [0.025, 0.975]), color=plots.LINE, zorder=0)
            axes.spines["left"].set_visible(False)
            axes.locator_params(axis="x", nbins=3)
        return plots.svg(figure)
