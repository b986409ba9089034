"""`covote pay`: reconcile, show who gets what, and pay."""

from pathlib import Path
from typing import Annotated

import typer

from covote.cli.options import StudyFolder, Yes
from covote.core.errors import InputError
from covote.core.money import to_cents
from covote.core.shell import quoted


def pay(
    study: StudyFolder,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show, and change nothing.")] = False,
    at_least: Annotated[
        str, typer.Option(metavar="SUM", help="Raise every finisher's pay to this.")
    ] = "0",
    at_most: Annotated[
        str | None, typer.Option(metavar="SUM", help="Pay nobody if the total is above this.")
    ] = None,
    sheet: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A marked copy of the payout sheet.")
    ] = None,
    yes: Yes = False,
) -> None:
    """Pay everyone who is owed, or list them on a payout sheet. It is safe to run again.

    \b
    Example:
      covote pay my-study --dry-run
    """
    from covote.payment import wording
    from covote.payment.payroll import Payroll
    from covote.payment.reconcile import Outcome
    from covote.payment.sheet import SHEET, with_marks, write_sheet
    from covote.recruiters import recruiter_of
    from covote.study.folder import open_study
    from covote.study.settings.pay import pay_cents

    least, most = pay_cents(at_least), None if at_most is None else to_cents(at_most)
    with open_study(study) as opened, opened.database.exclusive_lock("paying"):
        payroll = Payroll(opened, recruiter_of(opened))
        verdicts, own_sheet = payroll.review(least), study / SHEET
        if not payroll.recruiter.pays:
            paths = [own_sheet] if own_sheet.exists() else []
            verdicts = with_marks(payroll, verdicts, [*paths, sheet] if sheet else paths)
        elif sheet:
            raise InputError(f"{payroll.recruiter.name} does the paying, so leave out --sheet.")
        typer.echo(wording.review(payroll, verdicts))
        if dry_run:
            typer.echo(wording.tally(payroll, verdicts, done=False))
            typer.echo("Nothing was changed. Next: `covote pay` without --dry-run does this.")
            return
        total = sum(verdict.moves for verdict in verdicts) + payroll.fees(verdicts)
        if most is not None and total > most:
            raise InputError(f"The total with fees is above {at_most}, so nobody was paid.")
        if not yes and any(verdict.commits_money for verdict in verdicts):
            typer.confirm("Go ahead?", abort=True)
        verdicts = payroll.pay(verdicts)
        typer.echo(wording.tally(payroll, verdicts, done=True))
        if not payroll.recruiter.pays:
            write_sheet(payroll, own_sheet)
            typer.echo(f"Wrote {own_sheet}.")
    due = any(verdict.left > 0 for verdict in verdicts)
    if due and not payroll.recruiter.pays:
        typer.echo("Next: pay its open rows, mark them yes, and run this again.")
    elif due or {verdict.outcome for verdict in verdicts} - {Outcome.PAID, Outcome.SKIPPED}:
        typer.echo(
            f"Recorded in the ledger. Next: `covote pay {quoted(study)}` again, for the rest."
        )
    else:
        typer.echo(
            f"Nobody is owed anything. Next: `covote ledger {quoted(study)} --out ledger.csv`."
        )
