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
    reason: Annotated[
        str, typer.Option(metavar="TEXT", help="For the ledger. They read it too, on a refusal.")
    ] = "",
) -> None:
    """Decide a case that `pay` flagged or could not confirm. Money moves at the next `pay`.

    \b
    Example:
      covote settle my-study p-3fa9c01b7e --owe 3 --reason "their browser crashed"
    """
    if [owe is not None, paid, not_paid, compensate, ask_return, reject].count(True) != 1:
        raise InputError(
            "Give one of --owe, --paid, --not-paid, --compensate, --ask-return and --reject."
        )
    if (ask_return or reject) and not reason.strip():
        raise InputError("Give a --reason. The participant will read it.")

    from covote.payment import settle as decide
    from covote.payment.payroll import Payroll
    from covote.recruiters import recruiter_of
    from covote.study.folder import open_study
    from covote.study.settings.pay import pay_cents

    with open_study(study) as opened, opened.database.exclusive_lock("paying"):
        payroll = Payroll(opened, recruiter_of(opened))
        (payee,) = decide.find_payees(payroll, [name])
        if owe is not None:
            decide.owe(payroll, payee, pay_cents(owe), reason)
        elif compensate:
            if link := decide.compensate(payroll, payee, reason):
                typer.echo(f"Only they can take the task at {link}. Send them that address.")
        elif paid or not_paid:
            (decide.mark_paid if paid else decide.mark_not_paid)(payroll, payee, reason)
        else:
            (decide.reject if reject else decide.ask_return)(payroll, payee, reason)
    owed, had = (money(cents, payroll.currency) for cents in (payee.owed, payee.account.paid))
    typer.echo(
        f"Recorded. {payee.name} has had {had} of {owed}. Next: `covote pay {quoted(study)}`."
    )
