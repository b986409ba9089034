"""`covote copy`: from a pilot to the main study."""

from pathlib import Path
from typing import Annotated

import typer

from covote.cli.init import describe
from covote.cli.options import StudyFolder
from covote.core.errors import counted
from covote.core.shell import quoted


def copy(
    study: StudyFolder,
    new: Annotated[Path, typer.Argument(metavar="NEW", help="The folder to make.")],
) -> None:
    """Make a new study with the same stimuli and settings, no data, and new participants.

    \b
    Example:
      covote copy pilot main-study
    """
    from covote.study.folder import open_study
    from covote.study.setup.create import copy_study
    from covote.study.tasks import task_of

    with open_study(study) as original:
        plan, barred = copy_study(original, new)
        adds_items = task_of(original).adds_items
    typer.echo(f"Wrote the study {new}, closed to {counted(barred, 'earlier participant')}.")
    if not adds_items:
        typer.echo(describe(plan))
    step = adds_items or "serve"
    typer.echo(
        f"Next: make any changes in {new / 'study.toml'}, then `covote {step} {quoted(new)}`."
    )
