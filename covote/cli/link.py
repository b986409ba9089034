"""`covote link`: give a participant their private link again."""

from typing import Annotated

import typer

from covote.cli.options import StudyFolder


def link(
    study: StudyFolder,
    who: Annotated[str, typer.Argument(metavar="WHO", help="Their id, pseudonym or code.")],
) -> None:
    """Print the private link of a participant who has lost theirs.

    \b
    Example:
      covote link my-study p-3fa9c01b7e
    """
    from covote.operations.private_link import find_private_link
    from covote.study.folder import open_study

    with open_study(study) as opened:
        found = find_private_link(opened, who)
    typer.echo(found)
    if found.startswith("/"):
        typer.echo("Put the study's address before this.", err=True)
    typer.echo("It shows their code and can withdraw them. Send it only to them.", err=True)
