"""`covote backup`: a consistent copy of a running study."""

from pathlib import Path
from typing import Annotated

import typer

from covote.cli.options import StudyFolder
from covote.core.shell import quoted


def backup(
    study: StudyFolder, out: Annotated[Path, typer.Option(metavar="DIR", help="A new folder.")]
) -> None:
    """Copy a study with all its data, also while it runs.

    \b
    Example:
      covote backup my-study --out my-study-monday
    """
    from covote.operations.backup import write_backup
    from covote.study.folder import open_study

    with open_study(study) as opened:
        write_backup(opened, out)
    typer.echo(f"Wrote {out}. It holds recruiters' ids, so keep it as safe as the study.")
    typer.echo(f"It is a whole study: to restore it, run `covote serve {quoted(out)}` instead.")
