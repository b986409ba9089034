"""`covote stand-in`: an imitation of the recruiter, with simulated workers."""

import time
from contextlib import closing, suppress
from itertools import count
from typing import TYPE_CHECKING, Annotated

import typer

from covote.cli.options import Dropout, Seed, StudyFolder
from covote.core.errors import InputError
from covote.core.shell import quoted

if TYPE_CHECKING:
    from covote.standins.pool import PoolStandIn

POLL_SECONDS = 1


def stand_in(
    study: StudyFolder,
    dropout: Dropout = 0.2,
    by_hand: Annotated[
        bool, typer.Option("--by-hand", help="Leave the places to you, in a browser.")
    ] = False,
    seed: Seed = 0,
) -> None:
    """Imitate the study's service on this machine, with pretend money, until Ctrl-C.

    \b
    Example:
      covote stand-in trial-study
    """
    from covote.recruiters import STAND_IN_BOOKS, pool_stand_in_of, stand_in_of
    from covote.rehearsal.client import StudyClient
    from covote.rehearsal.run import Rehearsal
    from covote.rehearsal.truth import items_with_truth
    from covote.rehearsal.workers import send_worker
    from covote.study.folder import open_study

    with open_study(study) as opened, suppress(KeyboardInterrupt):
        recruit = opened.settings.recruit
        if pool := pool_stand_in_of(opened):
            _run_pool(pool, str(recruit.service_address))
            return
        service = stand_in_of(opened)
        rehearsal = Rehearsal(opened, items_with_truth(opened, None, seed), dropout, seed)
        with (
            service.running(str(recruit.service_address)) as url,
            closing(StudyClient(str(recruit.address), opened.secret)) as client,
        ):
            typer.echo(f"A stand-in for {service.name} is at {url}/, with pretend money.")
            typer.echo(f"Next, in other terminals: `covote serve {quoted(study)}`, and then")
            typer.echo(f"`covote recruit launch {quoted(study)}`. Ctrl-C stops the stand-in.")
            for number in count():
                try:
                    fate = "" if by_hand else send_worker(rehearsal, client, service, number)
                except InputError as error:
                    typer.echo(f"A simulated worker gave up: {error}", err=True)
                    fate = ""
                if fate:
                    typer.echo(f"A simulated worker {fate}.")
                else:
                    time.sleep(POLL_SECONDS)
    typer.echo(f"Stopped. Its pretend account is kept in {study / STAND_IN_BOOKS}.")
    typer.echo(
        f"Next: `covote status {quoted(study)}`. `pay` and `recruit` need the stand-in running."
    )


def _run_pool(pool: "PoolStandIn", address: str) -> None:
    from covote.standins.serving import serving

    with serving(pool.app, address) as url, suppress(KeyboardInterrupt):
        typer.echo(f"A stand-in for the site is at {url}/. Under [recruit.links], set")
        for setting, value in pool.exits(url).items():
            typer.echo(f'  {setting} = "{value}"')
        typer.echo("Next: serve and launch the study, and take part from there. Ctrl-C stops this.")
        while True:
            time.sleep(POLL_SECONDS)
