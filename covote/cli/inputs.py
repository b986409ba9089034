"""What the analysis commands share: their arguments, the reading of these, and their ending."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from covote.operations.inputs import Inputs
    from covote.operations.pair import WrittenAnalysis


class Output(StrEnum):
    scores = "scores"
    label = "label"
    bins = "bins"


VotesOrStudy = Annotated[
    Path,
    typer.Argument(
        metavar="VOTES_OR_STUDY", help="A table of item, worker and label, or a study folder."
    ),
]
ScoreFiles = Annotated[
    list[Path] | None,
    typer.Option(
        "--scores", metavar="FILE", help="A table of item and a column per class. Repeatable."
    ),
]
GoldFile = Annotated[
    Path | None, typer.Option("--gold", metavar="FILE", help="A table of item and true label.")
]
EmbeddingsFile = Annotated[
    Path | None,
    typer.Option("--embeddings", metavar="FILE", help="A table of item and a column per feature."),
]
TestRuns = Annotated[
    bool, typer.Option("--test-runs", help="Use a study's rehearsals instead of its real answers.")
]
OutFolder = Annotated[Path, typer.Option("--out", metavar="DIR", help="The folder to write to.")]
NoReport = Annotated[bool, typer.Option("--no-report", help="Skip report.html.")]
PerClass = Annotated[bool, typer.Option("--per-class", help="Give each class its own errors.")]
NoConfidence = Annotated[
    bool, typer.Option("--no-confidence", help="Leave out people's confidence ratings.")
]
Machine = Annotated[
    Output,
    typer.Option(help="Use a model's scores, only its label, or that and its top score in 3 bins."),
]
ClassPrior = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE", help="A table of label and share, if classes are not equally likely."
    ),
]


def describe(inputs: "Inputs") -> None:
    for line in inputs.sentences():
        typer.echo(line)


def warn_if_adaptive(inputs: "Inputs") -> None:
    if inputs.evidence.adaptive:
        from covote.aggregation.evidence import ADAPTIVE_WARNING

        typer.echo(f"Warning: {ADAPTIVE_WARNING}", err=True)


def say_findings(written: "WrittenAnalysis") -> None:
    for finding in written.findings:
        typer.echo(finding)
    for warning in written.warnings:
        typer.echo(f"Warning: {warning}", err=True)


def say_written(out: Path, names: list[str], otherwise: str) -> None:
    """End a command. What comes next is its report, or `otherwise` if it wrote none."""
    report = out / "report.html"
    typer.echo(f"Wrote {', '.join(names)} in {out}.")
    if report.name in names:
        typer.echo(f"Next: open {report} in a browser.")
        return
    if report.exists():
        typer.echo(f"Warning: {report} is from an earlier run.", err=True)
    typer.echo(f"Next: {otherwise}")
