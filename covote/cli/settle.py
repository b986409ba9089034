"""`covote settle`: a person's decision on a payment."""

from typing import Annotated

import typer

from covote.cli.options import StudyFolder
from covote.core.errors import InputError
from covote.core.money import money
from covote.core.shell import quoted


def settle(
    study: StudyFolder,
    name: Annotated[str, typer.Argument(metavar="NAME", help="As `covote pay` shows it.")],
    owe: Annotated[
        str | None, typer.Option(metavar="SUM", help="Set the whole sum that they should get.")
    ] = None,
    paid: Annotated[bool, typer.Option("--paid", help="They have had their money.")] = False,
    not_paid: Annotated[
        bool, typer.Option("--not-paid", help="The payment in doubt never arrived.")
    ] = False,
    compensate: Annotated[
        bool, typer.Option("--compensate", help="Pay them although they could not submit.")
    ] = False,
    ask_return: Annotated[
        bool, typer.Option("--ask-return", help="Ask them to return the submission.")
    ] = False,
    reject: Annotated[bool, typer.Option("--reject", help="Reject the submission.")] = False,
    give_back: Annotated[
        bool, typer.Option("--return", help="Return it for them, if asking did not help.")
    ] = False,
    reason: Annotated[
        str, typer.Option(metavar="TEXT", help="For the ledger. They read it too, on a refusal.")
    ] = "",
) -> None:
    """Decide a case that `pay` flagged or could not confirm. Money moves at the next `pay`.

    \b
    Example:
      covote settle my-study p-3fa9c01b7e --owe 3 --reason "their browser crashed"
    """
    from covote.operations.settle import settle_case
    from covote.payment.reconcile import Decision
    from covote.study.folder import open_study
    from covote.study.settings.pay import pay_cents

    flags = [owe is not None, paid, not_paid, compensate, ask_return, reject, give_back]
    if flags.count(True) != 1:
        raise InputError(f"Give one of {', '.join(f'--{one}' for one in Decision)}.")
    decision = list(Decision)[flags.index(True)]
    with open_study(study) as opened:
        case = settle_case(opened, name, decision, reason, 0 if owe is None else pay_cents(owe))
    if case.link:
        typer.echo(f"Only they can take the task at {case.link}. Send them that address.")
    owed, had = (money(cents, case.currency) for cents in (case.owed, case.paid))
    typer.echo(
        f"Recorded. {case.name} has had {had} of {owed}. Next: `covote pay {quoted(study)}`."
    )
