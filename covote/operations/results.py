"""A study's export, and its labels by whichever analysis its task calls for."""

import json
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from covote.core.errors import InputError, counted
from covote.operations.written import Written
from covote.study.description.datapackage import datapackage
from covote.study.description.methods import methods
from covote.study.evidence import score_table, simulated_scores
from covote.study.export import collect, export_tables, write_export
from covote.study.files.origins import read_origins
from covote.study.folder import Study


def export_study(study: Study, out: Path, test_runs: bool) -> Written:
    """A fault in the study's files keeps nobody from their data. It becomes a warning."""
    collected = collect(study, test_runs, needs_gold=False)
    origins, warnings = None, _changed_stimuli(study)
    try:
        origins = read_origins(study.folder)
    except InputError as error:
        warnings.append(f"{error} This export does not give the pictures' paths.")
    tables = export_tables(collected, origins)
    try:
        if len(
            scores := score_table(study, collected.items["name"].tolist(), collected.design.classes)
        ):
            tables["scores.csv"] = scores
    except InputError as error:
        warnings.append(f"{error} This export has no scores.")
    paragraph = methods(study, collected, simulated_scores(study))
    package = json.dumps(
        datapackage(tables, study.settings, paragraph), indent=2, ensure_ascii=False
    )
    texts = {"datapackage.json": package, "methods.md": f"# Methods\n\n{paragraph}"}
    names = write_export(collected, out, tables, texts)
    votes = counted(len(collected.votes), "simulated vote" if collected.simulated else "vote")
    if collected.gold_fault:
        warnings.append(f"{collected.gold_fault} This export has no gold, and no accuracies.")
    return Written(names, [f"{votes}, {collected.votes['counted'].sum():,} counted"], warnings)


def analyse_study(study: Study, out: Path, test_runs: bool) -> Written:
    written = ANALYSES[study.settings.design.task](study, out, test_runs)
    return replace(written, warnings=[*written.warnings, *_changed_stimuli(study)])


def _changed_stimuli(study: Study) -> list[str]:
    fault = study.stored_stimuli.fault(thorough=True)
    return [f"{fault} The votes are about the first."] if fault else []


# Each imports its models late, since the server imports this module.
def _aggregate(study: Study, out: Path, test_runs: bool) -> Written:
    from covote.operations.aggregate import write_labels
    from covote.operations.inputs import read_inputs

    inputs = read_inputs(study.folder, None, None, test_runs=test_runs, uses_embeddings=True)
    written = write_labels(inputs, out)
    return Written(written.names, inputs.sentences() + written.findings)


def _filter(study: Study, out: Path, test_runs: bool) -> Written:
    from covote.operations.networks import require_torch

    require_torch()
    from covote.operations.filtering import write_filtered

    return write_filtered(study, out, test_runs)


ANALYSES: dict[str, Callable[[Study, Path, bool], Written]] = {
    "classification": _aggregate,
    "filtering": _filter,
}
