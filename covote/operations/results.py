"""A study's export, and its labels by whichever analysis its task calls for."""

from collections.abc import Callable
from pathlib import Path

from covote.core.errors import counted
from covote.operations.written import Written
from covote.study.export import collect, write_export
from covote.study.folder import Study


def export_study(study: Study, out: Path, test_runs: bool) -> Written:
    collected = collect(study, test_runs)
    write_export(collected, out)
    votes = counted(len(collected.votes), "simulated vote" if collected.simulated else "vote")
    return Written(
        ["votes.csv", "gold.csv", "participants.csv"],
        [f"{votes}, {collected.votes['counted'].sum():,} counted"],
    )


def analyse_study(study: Study, out: Path, test_runs: bool) -> Written:
    return ANALYSES[study.settings.design.task](study, out, test_runs)


# Each imports its models late, since the server imports this module.
def _aggregate(study: Study, out: Path, test_runs: bool) -> Written:
    from covote.operations.aggregate import write_labels
    from covote.operations.inputs import read_inputs

    inputs = read_inputs(study.folder, None, None, test_runs=test_runs)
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
