"""Labels from votes, scores and gold, by the panel model."""

from pathlib import Path

from covote.aggregation import Panel
from covote.aggregation.outputs import write_tables
from covote.core.files import output_folder
from covote.operations.inputs import Inputs
from covote.operations.written import Written


def write_labels(inputs: Inputs, out: Path, report: bool = True) -> Written:
    names, findings = ["labels.csv", "workers.csv", *["report.html"] * report], []
    inputs.protect_from(out / name for name in names)
    with output_folder(out, names) as draft:
        panel = Panel()._fit_evidence(inputs.evidence)
        write_tables(panel, draft, bool(inputs.simulated))
        if report:
            from covote.aggregation.report.panel import write_report  # it loads Matplotlib

            path = draft / "report.html"
            findings = [
                write_report(path, inputs.evidence, panel, inputs.pictures, inputs.simulated)
            ]
    return Written(names, findings)
