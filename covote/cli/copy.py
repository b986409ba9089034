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

    with open_study(study) as original:
        plan, barred = copy_study(original, new)
        in_rounds = original.settings.design.kind.in_rounds
    typer.echo(f"Wrote the study {new}, closed to {counted(barred, 'earlier participant')}.")
    if not in_rounds:
        typer.echo(describe(plan))
    step = "filter round" if in_rounds else "serve"
    typer.echo(
        f"Next: make any changes in {new / 'study.toml'}, then `covote {step} {quoted(new)}`."
    )
