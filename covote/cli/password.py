"""`covote password`: open the dashboard."""

import typer

from covote.cli.options import StudyFolder
from covote.core.shell import quoted


def password(study: StudyFolder) -> None:
    """Set the dashboard's password, which logs everyone out. Without one, nobody gets in.

    \b
    Example:
      covote password my-study
    """
    from covote.study.folder import open_study
    from covote.webapp.dashboard.passwords import set_password

    with open_study(study) as opened:
        set_password(opened, typer.prompt("Password", hide_input=True, confirmation_prompt=True))
    typer.echo(
        f"The password is set. `covote serve {quoted(study)}` has the dashboard at /dashboard/."
    )
