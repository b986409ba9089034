"""`covote classes`: a team's classes, and changes to them."""

from typing import Annotated

import typer

from covote.cli.options import StudyFolder, names


def classes(
    study: StudyFolder,
    add: Annotated[
        list[str] | None, typer.Option(metavar="A,B", help="New classes. It can be repeated.")
    ] = None,
    rename: Annotated[
        tuple[str, str] | None, typer.Option(metavar="OLD NEW", help="Its answers follow it.")
    ] = None,
) -> None:
    """List, add or rename a team's classes, also while it works. No answer is lost.

    \b
    Examples:
      covote classes my-study --add hazel
      covote classes my-study --rename oak "sessile oak"
    """
    from covote.operations.team import change_classes
    from covote.study.folder import open_study

    new = [name for typed in add or [] for name in names(typed) or []]
    with open_study(study) as opened:
        now = change_classes(opened, new, rename)
    typer.echo("\n".join([f"{study} has {len(now)} classes:", *(f"  {name}" for name in now)]))
    if add:
        typer.echo("Earlier answers could not name a new class, so look for it in the review.")
