"""Analyses how people behaved in an experiment."""

from pathlib import Path

from covote.aggregation.behaviour.analysis import TABLES, analyse
from covote.aggregation.behaviour.report import headlines, write_report
from covote.aggregation.outputs import write_marked
from covote.core.files import output_folder
from covote.operations.inputs import Inputs
from covote.operations.written import Written


def write_behaviour(inputs: Inputs, out: Path) -> Written:
    """The inputs must have been read with `every_trial`. A table that does not apply is empty."""
    names = ["report.html", *(f"{table}.csv" for table in TABLES)]
    inputs.protect_from(out / name for name in names)
    with output_folder(out, names) as draft:
        analysis = analyse(inputs.evidence)
        for table in TABLES:
            write_marked(getattr(analysis, table), draft / f"{table}.csv", bool(inputs.simulated))
        write_report(draft, analysis, inputs.simulated)
        drawn = {path.name for path in draft.glob("figures/*")}
    warnings = [
        f"{path} is from an earlier run."
        for path in sorted(out.glob("figures/*.svg"))
        if path.name not in drawn
    ]
    return Written([*names, "figures/"], [*analysis.notes, *headlines(analysis)], warnings)
