"""`covote rehearse`: simulated participants."""

from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import typer

from covote.cli.options import Dropout, Seed, StudyFolder
from covote.core.errors import counted
from covote.core.shell import quoted


def rehearse(
    study: StudyFolder,
    participants: Annotated[
        int, typer.Option(min=1, max=100_000, metavar="N", help="How many must finish.")
    ],
    dropout: Dropout = 0,
    truth: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Item and label, for items that have no gold."),
    ] = None,
    url: Annotated[
        str | None,
        typer.Option("--url", metavar="URL", help="A running server. Without it, one is started."),
    ] = None,
    seed: Seed = 0,
) -> None:
    """Send simulated participants through the study. They are stored apart, as test runs.

    \b
    Example:
      covote rehearse my-study --participants 144 --dropout 0.3
    """
    from covote.operations.rehearse import rehearse_study
    from covote.study.folder import open_study
    from covote.study.tasks import task_of
    from covote.webapp.server import served_alongside

    serving = (lambda _: nullcontext(url)) if url else served_alongside
    with open_study(study) as opened:
        rehearsal = rehearse_study(opened, serving, participants, dropout, truth, seed)
        status, adds_items = rehearsal.status, task_of(opened).adds_items
    typer.echo(
        f"{counted(rehearsal.finishers, 'simulated participant')} finished, and "
        f"{rehearsal.dropouts:,} dropped out. Test runs now fill {status.filled:,} of "
        f"{counted(status.places, 'place')}, and take none from real participants."
    )
    if surplus := status.funnel["finished"] - status.filled:
        typer.echo(f"The votes of {counted(surplus, 'finisher')} are not counted.")
    for line in status.outlook.sentences() if status.outlook else ():
        typer.echo(line)
    if adds_items:
        typer.echo(f"Next: `covote {adds_items} {quoted(study)} --test-runs`.")
    else:
        typer.echo(f"Next: `covote aggregate {quoted(study)} --test-runs --out rehearsal-results`.")
