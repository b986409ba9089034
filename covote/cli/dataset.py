"""`covote dataset`: a study's labels as a table, class folders and a classifier."""

from pathlib import Path
from typing import Annotated

import typer

from covote.cli.networks import Device
from covote.cli.options import StudyFolder
from covote.core.errors import counted
from covote.core.shell import quoted


def dataset(
    study: StudyFolder,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The dataset's folder.")],
    test_runs: Annotated[
        bool, typer.Option("--test-runs", help="Use a rehearsal's simulated votes instead.")
    ] = False,
    device: Device = "auto",
) -> None:
    """Write every picture's label, a folder for each class, and a classifier.

    \b
    Example:
      covote dataset my-study --out trees
    """
    from covote.operations.dataset import CLASSIFIER, LABELS, TRAIN, write_dataset
    from covote.study.folder import open_study

    with open_study(study) as opened:
        made = write_dataset(opened, out, test_runs, device)
    labelled, files = int((made.labels["label"] != "").sum()), counted(len(made.labels), "file")
    typer.echo(f"Labelled {labelled:,} of {files}. Wrote {out / LABELS} and {out / TRAIN}.")
    typer.echo("\n".join(f"  {finding}" for finding in made.findings))
    if made.has_classifier:
        typer.echo(
            f"Next: `covote score NEW_FOLDER --model {quoted(out / CLASSIFIER)} --out new.csv` "
            "labels other pictures."
        )
