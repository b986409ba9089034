"""`covote recruit`: open, top up and close a study's places."""

from pathlib import Path
from time import sleep
from typing import TYPE_CHECKING, Annotated

import typer

from covote.cli.options import StudyFolder, Yes
from covote.core.errors import counted
from covote.core.shell import quoted

if TYPE_CHECKING:
    from covote.study.folder import Study

WATCH_SECONDS = 60

Places = Annotated[
    int | None,
    typer.Option(min=1, metavar="N", help="Finishers in all, with those of earlier calls."),
]
Watch = Annotated[
    bool, typer.Option("--watch", help="Keep topping up, until the places are filled.")
]

recruit = typer.Typer(
    help="Find participants through a recruiting service, or by link.",
    no_args_is_help=True,
    rich_markup_mode=None,
)


@recruit.command()
def launch(
    study: StudyFolder,
    places: Places = None,
    watch: Watch = False,
    draft: Annotated[
        bool, typer.Option("--draft", help="Leave it unpublished, to look over on the website.")
    ] = False,
    yes: Yes = False,
) -> None:
    """Check the study, show the cost, and open its places. It is safe to run again.

    \b
    Example:
      covote recruit launch my-study --places 5
    """
    _open_places(study, places, watch, yes, first=True, draft=draft)


@recruit.command()
def extend(
    study: StudyFolder, places: Places = None, watch: Watch = False, yes: Yes = False
) -> None:
    """Raise the places, replace dropouts and exclusions, or resume after a pause.

    \b
    Example:
      covote recruit extend my-study --places 144 --watch
    """
    _open_places(study, places, watch, yes, first=False)


@recruit.command()
def pause(study: StudyFolder) -> None:
    """Let nobody new start until `extend`. Those at work may finish.

    \b
    Example:
      covote recruit pause my-study
    """
    _stop(study, for_good=False)
    typer.echo(f"Recruiting is paused. Next: `covote recruit extend {quoted(study)}` resumes it.")


@recruit.command()
def close(study: StudyFolder, yes: Yes = False) -> None:
    """End recruiting for good, and check that the recruiter agrees. Those at work may finish.

    \b
    Example:
      covote recruit close my-study
    """
    _stop(study, for_good=True, ask=not yes)
    typer.echo(f"Recruiting is closed, and nothing is open. Next: `covote pay {quoted(study)}`.")


@recruit.command()
def notify(
    study: StudyFolder,
    workers: Annotated[list[str], typer.Argument(metavar="WORKER...", help="Their pseudonyms.")],
    subject: Annotated[str, typer.Option(metavar="TEXT")],
    message: Annotated[str, typer.Option(metavar="TEXT")],
) -> None:
    """Write to workers, where the service offers that.

    \b
    Example:
      covote recruit notify my-study p-3fa9c01b7e --subject "Your pay" --message "See..."
    """
    from covote.operations.recruit import notify_workers
    from covote.study.folder import open_study

    with open_study(study) as opened:
        notified = notify_workers(opened, workers, subject, message)
    for name, why in notified.failures.items():
        typer.echo(f"Not sent to {name}: {why}")
    typer.echo(f"Wrote to {counted(notified.reached, 'worker')}.")
    typer.echo(f"Next: `covote pay {quoted(study)} --dry-run` shows where each of them stands.")


def _open_places(
    folder: Path, places: int | None, watch: bool, yes: bool, first: bool, draft: bool = False
) -> None:
    from covote.operations.recruit import proposing_places
    from covote.study.folder import open_study

    with open_study(folder) as study:
        if closure := study.settings.recruit.closure:
            typer.echo(closure, err=True)
        with proposing_places(study, places, may_launch=first, draft=draft) as pending:
            typer.echo("\n  ".join(pending.proposal.lines))
            for warning in pending.proposal.warnings:
                typer.echo(warning, err=True)
            if not yes:
                typer.confirm("Go ahead?", abort=True)
            typer.echo(pending.carry_out().outcome)
        if watch and not draft:
            _watch(study)
    typer.echo(
        f"Next: `covote status {quoted(folder)}` shows progress, "
        f"and `covote pay {quoted(folder)}` pays."
    )


def _watch(study: "Study") -> None:
    from covote.operations.recruit import recruiting_notices, top_up
    from covote.recruiting.failures import ServiceError

    typer.echo("Watching. Ctrl-C stops that, and leaves the places open.")
    while True:
        try:
            proposal = top_up(study)
        except ServiceError as error:
            typer.echo(f"{error} Trying again in a minute.", err=True)
        else:
            if proposal is None:
                typer.echo("Recruiting has been paused or closed.")
            else:
                typer.echo(f"{proposal.filled:,} of {proposal.launch.places:,} have finished.")
            if proposal is None or proposal.is_over:
                for notice in recruiting_notices(study):
                    typer.echo(notice)
                return
        sleep(WATCH_SECONDS)


def _stop(folder: Path, for_good: bool, ask: bool = False) -> None:
    from covote.operations.recruit import stop_recruiting
    from covote.study.folder import open_study

    with open_study(folder) as study:
        if ask and study.launch():
            typer.confirm("A closed study cannot be opened again. Close it?", abort=True)
        stop_recruiting(study, for_good)
