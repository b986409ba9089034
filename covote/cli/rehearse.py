"""`covote rehearse`: simulated participants."""

from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import typer

from covote.cli.options import Dropout, Seed, StudyFolder
from covote.core.errors import counted
from covote.core.shell import quoted


def _share(value: float | None) -> float | None:
    if value is not None and not 0 <= value <= 1:
        raise typer.BadParameter("it is a share from 0 to 1, such as 0.75.")
    return value


def rehearse(
    study: StudyFolder,
    participants: Annotated[
        int,
        typer.Option(
            min=1, max=100_000, metavar="N", help="How many must finish, or are in the team."
        ),
    ],
    dropout: Dropout = 0,
    answers: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="The total of answers to give.")
    ] = None,
    accuracy: Annotated[
        float | None, typer.Option(metavar="F", callback=_share, help="The share that is right.")
    ] = None,
    reliance: Annotated[
        float | None,
        typer.Option(
            metavar="F", callback=_share, help="How often differing advice is taken; 0.3 if unset."
        ),
    ] = None,
    truth: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Item or file, and label. It never becomes gold."),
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
      covote rehearse my-team --participants 3 --answers 600 --accuracy 0.75 --truth truth.csv
    """
    from covote.operations.rehearse import rehearse_study
    from covote.study.folder import open_study
    from covote.study.tasks import task_of
    from covote.webapp.server import served_alongside

    serving = (lambda _: nullcontext(url)) if url else served_alongside
    with open_study(study) as opened:
        rehearsal = rehearse_study(
            opened,
            serving,
            participants,
            dropout,
            truth,
            seed,
            answers=answers,
            accuracy=accuracy,
            reliance=reliance,
        )
        status, adds_items = rehearsal.status, task_of(opened).adds_items
        settings = opened.settings
    if settings.team:
        typer.echo(
            f"{counted(participants, 'simulated member')} gave "
            f"{counted(rehearsal.answers, 'answer')}, of which "
            f"{rehearsal.right / rehearsal.answers:.0%} were right. They are stored as test runs.\n"
            f"Next: `covote dataset {quoted(study)} --test-runs --out rehearsal-dataset`."
        )
        return
    typer.echo(
        f"{counted(rehearsal.finishers, 'simulated participant')} finished, and "
        f"{rehearsal.dropouts:,} dropped out. Test runs now fill {status.filled:,} of "
        f"{counted(status.places, 'place')}, and take none from real participants."
    )
    if rehearsal.excluded:
        typer.echo(f"The catch trials excluded {rehearsal.excluded:,} more, who were replaced.")
    if rehearsal.reliance is not None:
        typer.echo(
            f"Simulated reliance: where advice differed from their own answer, they took it with "
            f"a probability of {rehearsal.reliance:g}, whether it was right or wrong."
        )
    if surplus := status.funnel["finished"] - status.filled:
        typer.echo(f"The votes of {counted(surplus, 'finisher')} are not counted.")
    for line in status.outlook.sentences() if status.outlook else ():
        typer.echo(line)
    if adds_items:
        typer.echo(f"Next: `covote {adds_items} {quoted(study)} --test-runs`.")
    elif not settings.experiment.is_plain:
        typer.echo(f"Next: `covote behaviour {quoted(study)} --test-runs --out rehearsal-results`.")
    else:
        typer.echo(f"Next: `covote aggregate {quoted(study)} --test-runs --out rehearsal-results`.")
