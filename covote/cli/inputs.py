"""What the analysis commands share: their arguments, the reading of these, and their ending."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from covote.core.errors import InputError

if TYPE_CHECKING:
    from covote.aggregation.evidence import Evidence


class Output(StrEnum):
    scores = "scores"
    label = "label"
    bins = "bins"


def _column(role: str, holding: str) -> Any:
    return typer.Option(f"--{role}-column", metavar="NAME", help=f"The column of {holding}.")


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
TestRuns = Annotated[
    bool, typer.Option("--test-runs", help="Use a study's rehearsals instead of its real answers.")
]
OutFolder = Annotated[Path, typer.Option("--out", metavar="DIR", help="The folder to write to.")]
ItemColumn = Annotated[str | None, _column("item", "the items' ids")]
WorkerColumn = Annotated[str | None, _column("worker", "the workers' ids")]
LabelColumn = Annotated[str | None, _column("label", "the votes")]
ConfidenceColumn = Annotated[str | None, _column("confidence", "confidence ratings")]
ConditionColumn = Annotated[str | None, _column("condition", "the items' conditions")]
GoldColumn = Annotated[str | None, _column("gold", "true labels in the gold file")]
Wide = Annotated[bool, typer.Option("--wide", help="The votes have a column for each worker.")]
NoReport = Annotated[bool, typer.Option("--no-report", help="Skip report.html.")]
Logits = Annotated[
    bool, typer.Option("--logits", help="The scores are logits, to be used as they are.")
]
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


@dataclass(frozen=True)
class Inputs:
    evidence: "Evidence"
    pictures: dict[str, Path]  # By item; empty unless the source is a study.
    simulated: list[str]  # Sentences on what is simulated; empty for real data.
    files: list[Path]

    def describe(self) -> None:
        """Say what was read, what was left out, and what is simulated."""
        for line in (f"Read {self.evidence.summary()}", *self.evidence.notes):
            typer.echo(line)
        if self.simulated:
            typer.echo(f"SIMULATED DATA. {' '.join(self.simulated)}")

    def warn_if_adaptive(self) -> None:
        if self.evidence.adaptive:
            from covote.aggregation.evidence import ADAPTIVE_WARNING

            typer.echo(f"Warning: {ADAPTIVE_WARNING}", err=True)

    def protect_from(self, outputs: Iterable[Path]) -> None:
        """Refuse to write over a file that was read."""
        for output in outputs:
            if output.exists() and any(output.samefile(path) for path in self.files):
                raise InputError(f"{output} is an input, and would be lost. Choose another --out.")


def named_columns(*names: str | None) -> dict[str, str | None]:
    """Key the values of the flags for columns by role, in the order that `--help` lists them."""
    roles = ("item", "worker", "label", "confidence", "condition", "truth")
    return dict(zip(roles, names, strict=True))


def read_class_prior(path: Path | None) -> dict[str, float] | None:
    if path is None:
        return None
    from covote.core.tables import read_table

    shares: dict[str, float] = {}
    for row, label, share in read_table(path, ["label", "share"])[["label", "share"]].itertuples():
        if label in shares:
            raise InputError(f"{path}, row {row}: {label!r} is listed twice. Remove one row.")
        try:
            shares[label] = _share(share)
        except ValueError:
            raise InputError(
                f"{path}, row {row}: the share is {share!r}. Make it a number, such as 0.25."
            ) from None
    return shares


def _share(typed: str) -> float:
    """Shares are rescaled, so percentages serve. "1,200" may be 1200 or 1.2, and is refused."""
    number = typed.removesuffix("%").strip()
    if not re.fullmatch(r"[1-9]\d{0,2},\d{3}", number):
        number = number.replace(",", ".")
    return float(number) / (100 if typed.endswith("%") else 1)


def read_inputs(
    source: Path | None,
    scores: list[Path] | None,
    gold: Path | None,
    *,
    test_runs: bool = False,
    logits: bool = False,
    columns: Mapping[str, str | None] | None = None,
    wide: bool = False,
    needs_votes: bool = True,
) -> Inputs:
    """Read a table of votes or a study. Score and gold files add to a study's own.

    `columns` holds the values of the flags for columns, by role; the role of gold is "truth".
    """
    from covote.aggregation.reading import (
        Table,
        gather,
        no_votes,
        read_gold,
        read_scores,
        read_votes,
    )

    score_files = list(scores or [])
    gold_files = [gold] if gold else []
    named = None if columns is None else {role: name for role, name in columns.items() if name}
    if named and "truth" in named and not gold:
        raise InputError("--gold-column names a column of the gold file. Give that with --gold.")
    if source is None or not source.is_dir():
        if test_runs:
            raise InputError(
                f"--test-runs needs a study folder, and {source or 'this'} is not one."
            )
        evidence = gather(
            read_votes(source, named, wide) if source else no_votes(),
            [read_scores(path, named) for path in score_files],
            [read_gold(path, named) for path in gold_files],
            logits=logits,
        )
        return Inputs(evidence, {}, [], [*filter(None, [source]), *score_files, *gold_files])

    if wide or (named or {}).keys() - {"item", "truth"}:
        raise InputError(f"{source} is a study, whose votes need no flags for columns. Drop them.")

    from covote.study.evidence import study_evidence

    study = study_evidence(source, test_runs, needs_votes)
    score_files = list({path.resolve(): path for path in study.score_files + score_files}.values())
    evidence = gather(
        Table(study.votes, "The study's votes"),
        [read_scores(path, named) for path in score_files],
        [Table(study.gold, "The study's gold"), *(read_gold(path, named) for path in gold_files)],
        classes=study.classes,
        items=list(study.pictures),
        logits=logits,
        needs_votes=needs_votes,
    )
    return Inputs(evidence, study.pictures, study.simulated, score_files + gold_files)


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
