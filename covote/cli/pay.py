"""`covote pay`: reconcile, show who gets what, and pay."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from covote.cli.options import StudyFolder, Yes
from covote.core.errors import InputError
from covote.core.money import to_cents
from covote.core.shell import quoted

if TYPE_CHECKING:
    from covote.operations.pay import PayRun


def pay(
    study: StudyFolder,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show, and pay nobody.")] = False,
    at_least: Annotated[
        str, typer.Option(metavar="SUM", help="Raise every finisher's pay to this.")
    ] = "0",
    at_most: Annotated[
        str | None, typer.Option(metavar="SUM", help="Pay nobody if the total is above this.")
    ] = None,
    sheet: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A marked copy of the payout sheet.")
    ] = None,
    restored: Annotated[
        bool, typer.Option("--restored", help="This backup has replaced its original for good.")
    ] = False,
    yes: Yes = False,
) -> None:
    """Pay everyone who is owed, or list them on a payout sheet. It is safe to run again.

    \b
    Example:
      covote pay my-study --dry-run
    """
    from covote.operations.pay import proposing_pay
    from covote.payment.sheet import SHEET
    from covote.study.folder import open_study
    from covote.study.settings.pay import pay_cents

    least, most = pay_cents(at_least), None if at_most is None else to_cents(at_most)
    if restored:
        _restore(study, dry_run)
        return
    with open_study(study) as opened, proposing_pay(opened, least, sheet) as pending:
        _show_amounts(pending.proposal)
        if dry_run:
            _show_tally(pending.proposal, study)
            unchanged = "Nobody was paid" if pending.proposal.notices else "Nothing was changed"
            typer.echo(f"{unchanged}. Next: `covote pay` without --dry-run does this.")
            return
        pending.refuse_above(most)
        if not yes and pending.proposal.commits_money:
            typer.confirm("Go ahead?", abort=True)
        run = pending.carry_out()
    _show_tally(run, study)
    if run.by_hand:
        typer.echo(f"Wrote {study / SHEET}.")
    if run.due and run.by_hand:
        typer.echo("Next: pay its open rows, mark them yes, and run this again.")
    elif not run.is_settled:
        typer.echo(
            f"Recorded in the ledger. Next: `covote pay {quoted(study)}` again, for the rest."
        )
    else:
        typer.echo(
            f"Nobody is owed anything. Next: `covote ledger {quoted(study)} --out ledger.csv`."
        )


def _restore(study: Path, dry_run: bool) -> None:
    from covote.payment.backups import mark_restored
    from covote.study.folder import open_study

    if dry_run:
        raise InputError("--restored pays nobody, so leave out --dry-run.")
    with open_study(study) as opened:
        if not mark_restored(opened):
            raise InputError(f"{study} is not a backup, so leave out --restored.")
    typer.echo("This is the study from now on, and nobody was paid. Never use the original again.")
    typer.echo(
        "A service reports what it has paid since the backup. If you pay by hand, give the "
        "original's marked payouts.csv as --sheet, or those rows are due again."
    )
    typer.echo(f"Next: `covote pay {quoted(study)} --dry-run`.")


def _show_amounts(run: "PayRun") -> None:
    from covote.operations.pay_wording import amounts, sums

    if run.simulated:
        typer.echo("This study is simulated, and its money is pretend.")
    for notice in run.notices:
        typer.echo(notice)
    for name, amount, why in amounts(run):
        typer.echo(f"  {name:<14}{amount:>10}  {why}")
    typer.echo(sums(run))
    if run.low_pay:
        typer.echo(f"{run.low_pay} `--at-least` raises it.")


def _show_tally(run: "PayRun", study: Path) -> None:
    from covote.operations.pay_wording import tally
    from covote.payment.reconcile import Outcome

    typer.echo("\n".join(["", *tally(run)]))
    if any(line.outcome in (Outcome.UNKNOWN, Outcome.FLAGGED) for line in run.lines):
        typer.echo(f"`covote settle {quoted(study)} NAME` takes those options.")
