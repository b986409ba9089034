"""Labels from votes, scores, gold and embeddings, by the panel model."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import cast

import numpy as np
import pandas as pd

from covote.aggregation import Panel
from covote.aggregation.outputs import gold_sample, write_estimates, write_labels_table
from covote.aggregation.panel.estimator import result_tables
from covote.aggregation.panel.new_items import as_fitted
from covote.aggregation.panel.softmax import clamp
from covote.aggregation.panel.storage import SavedPanel
from covote.aggregation.reading import ReadingOptions, Scale
from covote.core.authorship import Authorship
from covote.core.errors import InputError
from covote.core.files import output_file, output_folder
from covote.core.progress import progress
from covote.core.tables import write_table
from covote.operations.inputs import Inputs
from covote.operations.written import Written

LABELS, SAMPLE, REPORT = "labels.csv", "gold_sample.csv", "report.html"
TABLES = [LABELS, "workers.csv", "class_shares.csv", "suspect_gold.csv"]


@dataclass(frozen=True)
class _Sources:
    """What a study knows of where its pictures came from."""

    complete: Callable[[pd.DataFrame], pd.DataFrame] | None = None
    files: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def write_labels(
    inputs: Inputs,
    out: Path,
    report: bool = True,
    *,
    reading: ReadingOptions | None = None,
    save: Path | None = None,
    seed: int = 0,
) -> Written:
    """Fit and write the results. A panel that is saved remembers how `reading` took the labels."""
    names, reading = [*TABLES, *[REPORT] * report], reading or ReadingOptions()
    inputs.protect_from([*(out / name for name in names), *([save] if save else [])])
    evidence, simulated, sources = inputs.evidence, bool(inputs.simulated), _sources(inputs)
    with ExitStack() as outputs:
        saved = outputs.enter_context(output_file(save)) if save else None
        draft = outputs.enter_context(output_folder(out, names))
        panel = Panel().fit_evidence(evidence, reading.abstentions, reading.scale)
        check = panel.check(partial(progress, description="Checking against gold"))
        findings = [*sources.notes, *panel.warnings_, check.verdict]
        write_labels_table(panel.items_, panel.probas_, draft / LABELS, simulated, sources.complete)
        write_estimates(panel, draft, simulated)
        if has_sample := check.accuracy is None and _is_free(inputs, out, SAMPLE):
            write_table(gold_sample(evidence, sources.files, seed), draft / SAMPLE)
            names.insert(len(TABLES), SAMPLE)
            findings.append(f"To check them, fill in {SAMPLE} and give it back with --gold.")
        if saved:
            panel.save(saved, simulated=simulated)
            findings.append(f"Saved the panel as {save}.")
        if report:
            from covote.aggregation.report.panel import write_report  # it loads Matplotlib

            path = draft / REPORT
            write_report(path, evidence, panel, inputs.pictures, inputs.simulated, has_sample)
    return Written(names, findings)


def reading_for(saved: SavedPanel, reading: ReadingOptions) -> ReadingOptions:
    """New items are read with the classes, abstentions and scale that the panel was fitted with."""
    return replace(
        reading,
        classes=[*saved.parameters.classes, *reading.classes],
        abstentions=[*saved.abstentions, *reading.abstentions],
        scale=cast(Scale, saved.scale) if reading.scale == "auto" else reading.scale,
    )


def write_predictions(inputs: Inputs, saved: SavedPanel, out: Path) -> Written:
    """Label new items with a saved panel, which learns nothing from them. Gold is kept."""
    inputs.protect_from([out / LABELS])
    evidence, sources = as_fitted(inputs.evidence, saved.parameters), _sources(inputs)
    with output_folder(out, [LABELS]) as draft:
        posterior = clamp(saved.parameters.predict(evidence), evidence.gold)
        items, probas = result_tables(evidence, posterior.T, np.full(len(evidence.items), np.nan))
        simulated = bool(inputs.simulated) or saved.simulated
        write_labels_table(items, probas, draft / LABELS, simulated, sources.complete)
    return Written([LABELS], sources.notes)


def _sources(inputs: Inputs) -> _Sources:
    if inputs.study is None:
        return _Sources()
    from covote.study.files.origins import read_origins

    origins = read_origins(inputs.study)
    return _Sources(origins.complete, origins.files, origins.notes())


def _is_free(inputs: Inputs, out: Path, name: str) -> bool:
    """A sample that the user has begun to fill in stays as it is."""
    try:
        inputs.protect_from([out / name])
        Authorship(out).refuse_losses([name])
    except InputError:
        return False
    return True
