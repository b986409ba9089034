"""`covote add`: more pictures for a team's study."""

from pathlib import Path
from typing import Annotated

import typer

from covote.cli.networks import Device
from covote.cli.options import StudyFolder
from covote.core.shell import quoted


def add(
    study: StudyFolder,
    pictures: Annotated[Path, typer.Argument(metavar="DIR", help="A folder with new pictures.")],
    device: Device = "auto",
) -> None:
    """Add pictures to a team's study, also while it runs. Only the doubtful ones are asked.

    \b
    Example:
      covote add my-study photos-june
    """
    from covote.operations.team import add_and_label
    from covote.study.folder import open_study

    with open_study(study) as opened:
        typer.echo("\n".join(add_and_label(opened, pictures, device)))
    typer.echo(
        f"Next: `covote label {quoted(study)}` asks the team, unless it is running, and "
        f"`covote dataset {quoted(study)} --out DIR` writes the labels."
    )
