"""`covote stand-in`: an imitation of the recruiter, with simulated workers."""

import time
from contextlib import closing, suppress
from itertools import count
from typing import Annotated

import typer

from covote.cli.options import Dropout, Seed, StudyFolder
from covote.core.errors import InputError
from covote.core.shell import quoted

POLL_SECONDS = 1
BOOKS = "stand-in.json"


def stand_in(
    study: StudyFolder,
    dropout: Dropout = 0.2,
    by_hand: Annotated[
        bool, typer.Option("--by-hand", help="Leave the places to you, in a browser.")
    ] = False,
    seed: Seed = 0,
) -> None:
    """Imitate Prolific or MTurk on this machine, with pretend money, until Ctrl-C.

    \b
    Example:
      covote stand-in trial-study
    """
    from covote.rehearsal.client import StudyClient
    from covote.rehearsal.run import Rehearsal
    from covote.rehearsal.truth import items_with_truth
    from covote.rehearsal.workers import send_worker
    from covote.standins.mturk.api import MTurkStandIn
    from covote.standins.prolific.api import ProlificStandIn
    from covote.study.folder import open_study

    with open_study(study) as opened, suppress(KeyboardInterrupt):
        recruit = opened.settings.recruit
        if not recruit.stand_in or recruit.service not in ("prolific", "mturk"):
            raise InputError(
                'Set stand_in = true, and service = "prolific" or "mturk", under [recruit] in '
                f"{study / 'study.toml'}. Do that in a `covote copy`: it is simulated for good."
            )
        kind = MTurkStandIn if recruit.service == "mturk" else ProlificStandIn
        service = kind(study / BOOKS)
        service.books.currency = opened.settings.pay.currency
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
    typer.echo(f"Stopped. Its pretend account is kept in {study / BOOKS}.")
    typer.echo(
        f"Next: `covote status {quoted(study)}`. `pay` and `recruit` need the stand-in running."
    )
