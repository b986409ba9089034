"""Fits the paper's model to one pair of classifiers."""

from dataclasses import dataclass
from pathlib import Path

from covote.aggregation import Pair
from covote.aggregation.outputs import write_pair
from covote.aggregation.pair.accuracy import accuracy_sentence
from covote.core.files import output_folder
from covote.operations.inputs import Inputs
from covote.operations.written import Written


@dataclass(frozen=True)
class WrittenAnalysis(Written):
    warnings: list[str]  # Reasons to doubt the findings.


def write_pair_fit(model: Pair, inputs: Inputs, out: Path, report: bool = True) -> WrittenAnalysis:
    names = ["labels.csv", "parameters.csv", "draws.nc", *["report.html"] * report]
    inputs.protect_from(out / name for name in names)
    with output_folder(out, names) as draft:
        model._fit_evidence(inputs.evidence, logits=inputs.logits)
        write_pair(model, draft, bool(inputs.simulated))
        if report:
            from covote.aggregation.pair.report import write_report  # it loads Matplotlib

            write_report(draft / "report.html", inputs.evidence, model, inputs.simulated)
    rho = model.parameters_.loc["rho"]
    figures = (
        f"{key.replace('_', ' ')} {round(value, 2) if value < 20 else round(value)}"
        for key, value in model.diagnostics_.items()
        if not isinstance(value, str)
    )
    findings = [
        *model.notes_,
        accuracy_sentence(model.members_),
        f"rho is {rho['mean']:.2f} (95% interval {rho.low:.2f} to {rho.high:.2f}).",
        f"Drawn by {model.diagnostics_['method']}: {', '.join(figures)}.",
    ]
    return WrittenAnalysis(names, findings, model.warnings_)
