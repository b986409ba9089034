"""`covote exclude`: leave a participant's votes out."""

from typing import Annotated

import typer

from covote.cli.options import StudyFolder
from covote.core.errors import InputError
from covote.core.shell import quoted


def exclude(
    study: StudyFolder,
    worker: Annotated[
        str, typer.Argument(metavar="WORKER", help="A pseudonym from participants.csv.")
    ],
    reason: Annotated[str, typer.Option(metavar="TEXT", help="Why, for the record.")] = "",
    undo: Annotated[bool, typer.Option("--undo", help="Take an exclusion back.")] = False,
) -> None:
    """Stop counting a participant's votes, and give their slot to the next arrival.

    \b
    Example:
      covote exclude my-study p-3fa9c01b7e --reason "one answer throughout"
    """
    if bool(reason.strip()) == undo:
        raise InputError("Give either --reason or --undo.")

    from covote.operations.exclusion import set_exclusion
    from covote.study.folder import open_study

    with open_study(study) as opened:
        set_exclusion(opened, worker, None if undo else reason.strip())
    if undo:
        typer.echo(f"{worker} is no longer excluded. The first finisher of a slot is counted.")
        typer.echo(f"Next: `covote status {quoted(study)}` shows whose votes count.")
    else:
        typer.echo(f"Excluded {worker}. Their answers are kept, and their pay does not change.")
        typer.echo(
            f"Next: if it was launched, `covote recruit extend {quoted(study)}` replaces them."
        )
