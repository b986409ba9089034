"""`covote erase`: remove a participant's data, on their request."""

from typing import Annotated

import typer

from covote.cli.options import StudyFolder, Yes
from covote.core.errors import counted


def erase(
    study: StudyFolder,
    worker: Annotated[
        str, typer.Argument(metavar="WORKER", help="A pseudonym, id or completion code.")
    ],
    yes: Yes = False,
) -> None:
    """Delete a participant's answers, replies and id for good. They keep their pay.

    \b
    Example:
      covote erase my-study p-3fa9c01b7e
    """
    from covote.operations import erasure
    from covote.study.folder import open_study

    with open_study(study) as opened:
        person = erasure.find_person(opened, worker)
        if not yes:
            answers = counted(person.answered, "answer")
            typer.confirm(f"Erase {person.pseudonym}, with {answers}, for good?", abort=True)
        erasure.erase(opened, person.pseudonym)
    typer.echo(f"Erased {person.pseudonym}. The ledger and a keyed hash of their id remain.")
    typer.echo("Next: delete or remake the exports, results and backups that you made earlier.")
