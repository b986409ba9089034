"""`covote demo`: a whole small study."""

import secrets
from pathlib import Path
from typing import Annotated

import typer

from covote.cli.aggregate import aggregate
from covote.cli.init import describe
from covote.cli.options import Port, Seed
from covote.cli.serve import serve


def demo(
    folder: Annotated[Path, typer.Argument(metavar="[DIR]", help="The study's folder.")] = Path(
        "demo-study"
    ),
    no_serve: Annotated[bool, typer.Option("--no-serve", help="Stop after the report.")] = False,
    port: Port = 8000,
    seed: Seed = 0,
) -> None:
    """Run a small study from bundled pictures to a report, then serve it for you to try.

    \b
    Example:
      covote demo
    """
    from covote.operations.demo import is_demo, make_demo
    from covote.webapp.server import Server

    if is_demo(folder):
        typer.echo(f"Using the demo that is already in {folder}.")
    else:
        typer.echo(describe(make_demo(folder, lambda study: Server(study).in_background(), seed)))
        typer.echo(f"Wrote the study {folder}, with simulated participants and simulated scores.")
    aggregate(source=folder, out=folder / "results", test_runs=True)
    if not no_serve:
        typer.echo()
        _offer_password(folder)
        serve(folder, port=port)


def _offer_password(folder: Path) -> None:
    from covote.study.folder import open_study
    from covote.webapp.dashboard.passwords import password_hash, set_password

    with open_study(folder) as study:
        if not password_hash(study):
            set_password(study, password := secrets.token_urlsafe(12))
            typer.echo(f"The dashboard's password is {password}")
