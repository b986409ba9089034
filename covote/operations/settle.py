"""Records a researcher's decision on one person's pay. Money moves at the next payment run."""

from dataclasses import dataclass

from covote.core.errors import InputError
from covote.payment import settle as decide
from covote.payment.payroll import Payroll
from covote.payment.reconcile import Decision
from covote.recruiters import recruiter_of
from covote.study.folder import Study


@dataclass(frozen=True)
class Settlement:
    name: str
    owed: int
    paid: int
    currency: str
    link: str | None  # of a task that only they can take


def settle_case(
    study: Study, name: str, decision: Decision, reason: str = "", cents: int = 0
) -> Settlement:
    """`cents` is the whole sum that they should get, for the decision to owe."""
    if decision in (Decision.ASK_RETURN, Decision.REJECT) and not reason.strip():
        raise InputError("Give a --reason. The participant will read it.")
    with study.database.exclusive_lock("paying"):
        payroll, link = Payroll(study, recruiter_of(study)), None
        (payee,) = decide.find_payees(payroll, [name])
        match decision:
            case Decision.OWE:
                decide.owe(payroll, payee, cents, reason)
            case Decision.PAID:
                decide.mark_paid(payroll, payee, reason)
            case Decision.NOT_PAID:
                decide.mark_not_paid(payroll, payee, reason)
            case Decision.COMPENSATE:
                link = decide.compensate(payroll, payee, reason)
            case Decision.ASK_RETURN:
                decide.ask_return(payroll, payee, reason)
            case Decision.REJECT:
                decide.reject(payroll, payee, reason)
    return Settlement(payee.name, payee.owed, payee.account.paid, payroll.currency, link)
