"""Writes the tables, the figures and the report of `covote complementarity`."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import pandas as pd

from covote.aggregation.complementarity.design import FOLDS, HYBRID, MODELS, PEOPLE
from covote.aggregation.complementarity.figures import classifiers, confusions, layout, pairs, zone
from covote.aggregation.complementarity.results import Results
from covote.aggregation.complementarity.verdict import RIVALS, doubts, outcome, verdicts
from covote.aggregation.evidence import ADAPTIVE_WARNING
from covote.aggregation.pair.members import HUMAN
from covote.aggregation.report.page import write_page
from covote.core import plots


class _Gallery:
    """Saves each figure as a file, and returns it in the form that the page embeds."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._taken = folder, set[str]()
        folder.mkdir()

    def add(self, svg: bytes, *words: str) -> str:
        # Names come from users' files, and must stay inside the folder on any system.
        stem = re.sub(r"[\W_]", "-", "-".join(filter(None, words)).lower())[:60]
        if stem in self._taken:
            stem += f"-{len(self._taken)}"
        self._taken.add(stem)
        (self._folder / f"{stem}.svg").write_bytes(svg)
        return plots.data_url(svg)

    def add_wide(self, draw: Callable[[layout.Sheet], bytes], *words: str) -> tuple[str, str]:
        """Add a figure of several panels, and draw it once more for a phone."""
        return self.add(draw(layout.WIDE), *words), plots.data_url(draw(layout.NARROW))


def write_report(folder: Path, results: Results, simulated: Sequence[str]) -> None:
    """Write report.html, which needs nothing beside it, and its figures in `figures`."""
    design, gallery = results.design, _Gallery(folder / "figures")
    main = results.plan.variants[0]
    people = results.accuracy[results.accuracy["classifier"] == HUMAN]
    hardest = str(people["condition"].iloc[int(people["accuracy"].argmin())])
    write_page(
        folder / "report.html",
        "complementarity.html",
        simulated=simulated,
        warning=ADAPTIVE_WARNING if design.evidence.adaptive else "",
        verdicts=verdicts(results),
        doubts=doubts(results),
        notes=[design.evidence.summary(), *design.evidence.notes, *results.plan.notes],
        folds=FOLDS,
        variants=results.plan.variants,
        conditions=list(design.conditions),
        hardest=hardest,
        rivals=RIVALS,
        outcome=outcome,
        comparisons=_comparisons(
            results.comparisons[results.comparisons["variant"] == main.number]
        ),
        accuracy=gallery.add_wide(partial(classifiers.accuracy, results), "accuracy"),
        scores={
            level: gallery.add_wide(partial(classifiers.scores, design, level), "scores", level)
            for level in design.levels
        },
        pairs={
            variant: _pair_figures(results, variant.number, gallery)
            for variant in results.plan.variants
        },
        confusions=_confusion_figures(results, hardest, gallery),
        most_classes=confusions.MAX_CLASSES,
        classes={
            (model, condition): rows
            for model, own in results.classes.groupby("model", sort=False)
            for condition, rows in own.groupby("condition", sort=False)
        },
        hybrids=_hybrids(results),
        zones={
            level: (
                gallery.add(zone.zone(results, level), "zone", level),
                zone.correlations(results, level),
                zone.marks(results, level),
            )
            for level in design.levels
        },
        kinds={HYBRID: "a person with a model", PEOPLE: "two people", MODELS: "two models"},
        paper=zone.PAPER,
    )


def _comparisons(table: pd.DataFrame) -> dict[tuple[object, ...], dict[object, object]]:
    """Each model's rows by condition and then by rival, with all conditions together first."""
    table = table[table["model"] != ""]
    found: dict[tuple[object, ...], dict[object, object]] = {}
    for _, rows in table.groupby("model", sort=False):
        for row in sorted(rows.itertuples(), key=lambda row: row.condition != ""):
            found.setdefault((row.model, row.condition), {})[row.rival] = row
    return found


def _pair_figures(
    results: Results, variant: int, gallery: _Gallery
) -> dict[str, list[tuple[str, str]]]:
    suffix = "" if variant == results.plan.variants[0].number else f"variant-{variant}"
    drawers = {"pair-accuracy": pairs.accuracy, "correlation": pairs.correlation}
    return {
        level: [
            gallery.add_wide(partial(draw, results, variant, level), name, level, suffix)
            for name, draw in drawers.items()
        ]
        for level in results.design.levels
    }


def _confusion_figures(results: Results, condition: str, gallery: _Gallery) -> dict[str, str]:
    classes, table = results.design.evidence.classes, results.confusions
    if len(classes) > confusions.MAX_CLASSES:
        return {}
    return {
        str(model): gallery.add(confusions.confusions(rows, classes), "confusions", str(model))
        for model, rows in table[table["condition"] == condition].groupby("model", sort=False)
    }


def _hybrids(results: Results) -> list[tuple[str, object, list[float | None]]]:
    """Table S2: a row for each model and variant, with an accuracy for each condition."""
    table = results.pairs[results.pairs["pair"] == HYBRID]
    found = table.set_index(["model", "variant", "condition"])["accuracy"].to_dict()
    return [
        (
            model.name,
            variant,
            [found.get((model.name, variant.number, name)) for name in results.design.conditions],
        )
        for model in results.design.models
        for variant in sorted(results.plan.variants, key=lambda variant: variant.number)
    ]
