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
    from covote.rehearsal.demo import SCORE_FILE

    if (folder / "scores" / SCORE_FILE).exists():
        typer.echo(f"Using the demo that is already in {folder}.")
    else:
        _make(folder, seed)
    aggregate(folder, out=folder / "results", test_runs=True)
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


def _make(folder: Path, seed: int) -> None:
    from dataclasses import replace

    from covote.core.files import new_folder
    from covote.core.tables import write_table
    from covote.rehearsal.demo import CONSENT, RECIPE, SCORE_FILE, simulated_scores
    from covote.rehearsal.run import Rehearsal
    from covote.rehearsal.truth import items_with_truth
    from covote.study.folder import open_study
    from covote.study.setup.create import create_study
    from covote.webapp.server import Server

    with new_folder(folder) as draft:
        plan = create_study(draft, replace(RECIPE, seed=seed))
        typer.echo(describe(plan))
        (draft / "consent.md").write_text(CONSENT, encoding="utf-8")
        with open_study(draft) as study:
            items = items_with_truth(study, None, seed)
            with Server(study).in_background() as url:
                Rehearsal(study, items, dropout=0.2, seed=seed).run(url, plan.finishers)
            scores = simulated_scores(list(items.values()), study.settings.design.classes, seed)
            write_table(scores, study.scores / SCORE_FILE)
    typer.echo(f"Wrote the study {folder}, with simulated participants and simulated scores.")
