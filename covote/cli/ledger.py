"""`covote ledger`: the record of money, for a grant office."""

from pathlib import Path
from typing import Annotated

import typer

from covote.cli.options import StudyFolder
from covote.core.errors import counted
from covote.core.money import money
from covote.core.shell import quoted


def ledger(
    study: StudyFolder, out: Annotated[Path, typer.Option(metavar="FILE", help="The CSV to write.")]
) -> None:
    """Write every entry of the ledger as CSV. It holds the recruiter's ids of workers.

    \b
    Example:
      covote ledger my-study --out ledger.csv
    """
    from covote.payment.statement import write_statement
    from covote.study.folder import open_study

    with open_study(study) as opened:
        table, currency = write_statement(opened, out), opened.settings.pay.currency
        pretend = ", all pretend" if opened.simulated else ""
    paid, fees = (money(int(table[name].sum()), currency) for name in ("paid_cents", "fee_cents"))
    entries = counted(len(table), "entry", "entries")
    typer.echo(f"Wrote {out}: {entries}, with {paid} paid and {fees} in fees{pretend}.")
    typer.echo(f"Next: `covote pay {quoted(study)} --dry-run` shows whether anyone is still owed.")
