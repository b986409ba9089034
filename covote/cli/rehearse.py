"""`covote rehearse`: simulated participants."""

from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import typer

from covote.cli.options import Dropout, Seed, StudyFolder
from covote.core.errors import InputError, counted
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
    from covote.adaptive.supervisor import refitting
    from covote.monitoring import Monitor
    from covote.rehearsal.run import Rehearsal
    from covote.rehearsal.truth import items_with_truth
    from covote.study.design import sync_design
    from covote.study.folder import open_study
    from covote.webapp.companion import served_alongside

    with open_study(study) as opened:
        sync_design(opened)
        if not Monitor(opened, test_runs=True).status().places:
            raise InputError(
                f"{study} has no questions to rehearse yet. "
                f"`covote filter round {quoted(study)} --test-runs` opens a round."
            )
        rehearsal = Rehearsal(opened, items_with_truth(opened, truth, seed), dropout, seed)
        with (
            nullcontext() if url else refitting(opened),
            nullcontext(url) if url else served_alongside(study) as address,
        ):
            rehearsal.run(address, participants)
        status = Monitor(opened, test_runs=True).status()
    typer.echo(
        f"{counted(rehearsal.finishers, 'simulated participant')} finished, and "
        f"{rehearsal.dropouts:,} dropped out. Test runs now fill {status.filled:,} of "
        f"{counted(status.places, 'place')}, and take none from real participants."
    )
    if surplus := status.funnel["finished"] - status.filled:
        typer.echo(f"The votes of {counted(surplus, 'finisher')} are not counted.")
    for line in status.outlook.sentences() if status.outlook else ():
        typer.echo(line)
    if opened.settings.design.kind.in_rounds:
        typer.echo(f"Next: `covote filter round {quoted(study)} --test-runs`.")
    else:
        typer.echo(f"Next: `covote aggregate {quoted(study)} --test-runs --out rehearsal-results`.")
