"""`covote status`: progress and quality."""

import math
from dataclasses import astuple
from typing import TYPE_CHECKING

import typer

from covote.cli.options import StudyFolder
from covote.core.errors import counted
from covote.core.money import money

if TYPE_CHECKING:
    from covote.study.status import Status


def status(study: StudyFolder) -> None:
    """Show how far the study is, and how well people do.

    \b
    Example:
      covote status my-study
    """
    from covote.study.design import pending_changes
    from covote.study.folder import open_study
    from covote.study.payment.statement import totals
    from covote.study.status import study_status

    with open_study(study) as opened:
        changes = pending_changes(opened)
        real, rehearsed = study_status(opened), study_status(opened, test_runs=True)
        sums, launch, currency = totals(opened), opened.launch(), opened.settings.pay.currency
    _show("Simulated participants" if launch and launch.simulated else "Real participants", real)
    paid, fees, unknown, owed = (money(cents, currency) for cents in astuple(sums))
    doubt = f", of which {unknown} may have been sent" if sums.unknown else ""
    typer.echo(f"  {paid} paid, with {fees} in fees; {owed} owed{doubt}")
    if launch:
        typer.echo(f"  Recruiting through {launch.venue} is {launch.state}, for {launch.places:,}")
    if rehearsed.funnel["arrived"]:
        _show("\nTest runs (simulated)", rehearsed)
    if changes:
        typer.echo(f"\nThe next `covote serve` takes up a changed design: {'; '.join(changes)}.")
    if real.filled == real.places:
        typer.echo(f"\nThe study is complete. Next: `covote aggregate {study} --out results`.")


def _show(heading: str, figures: "Status") -> None:
    typer.echo(f"{heading}: {figures.filled:,} of {counted(figures.places, 'place')} finished")
    stages = [f"{number:,} {stage}" for stage, number in figures.funnel.items() if number]
    typer.echo(f"  {', '.join(stages) or 'Nobody has arrived yet'}")
    typer.echo(
        f"  {figures.votes_counted:,} of {figures.votes_needed:,} votes counted; "
        f"{figures.complete_items:,} of {counted(figures.items, 'item')} complete"
    )
    if not math.isnan(figures.median_minutes):
        typer.echo(f"  Median time: {figures.median_minutes:.1f} minutes")
    if len(figures.conditions):
        typer.echo(f"  {'condition':<12}{'votes':>8}{'right on gold':>16}{'rated high':>13}")
    for condition, votes, accuracy, high in figures.conditions.itertuples():
        right = "no gold" if math.isnan(accuracy) else f"{accuracy:.1%}"
        typer.echo(f"  {condition or 'all':<12}{votes:>8,}{right:>16}{high:>13.1%}")
