"""Records a researcher's decision on one person's pay. Money moves at the next payment run."""

import hashlib
from dataclasses import dataclass, replace

from covote.core.errors import InputError
from covote.core.money import money
from covote.payment import settle as decide
from covote.payment.backups import refuse_backup
from covote.payment.payees import Payee
from covote.payment.payroll import Payroll
from covote.payment.reconcile import Decision
from covote.recruiters import recruiter_of
from covote.study.database import get_fact, set_fact
from covote.study.folder import Study

SENTENCES = {
    Decision.OWE: "{name} is owed {sum} in all, and has had {paid}.",
    Decision.PAID: "{name} has had their money: what is in doubt, or else all that is owed.",
    Decision.NOT_PAID: "The payment to {name} never arrived, and the next run pays them again.",
    Decision.COMPENSATE: "{name} gets {left}, although they could not submit.",
    Decision.ASK_RETURN: "{name} is asked to return the submission, and reads your reason.",
    Decision.REJECT: "The submission of {name} is rejected, which counts against them.",
    Decision.RETURN: "The submission of {name} is returned for them, with no penalty.",
}


@dataclass(frozen=True)
class Settlement:
    name: str
    owed: int
    paid: int
    currency: str
    link: str | None  # of a task that only they can take
    sentence: str = ""  # the decision, in words
    standing: str = ""  # stands for the case as it was before the decision


def review_settlement(
    study: Study, name: str, decision: Decision, reason: str = "", cents: int = 0
) -> Settlement:
    """Propose a decision. It changes nothing."""
    payroll, payee = _case(study, name, decision, reason)
    if decision == Decision.OWE:
        decide.refuse_second_reward(payee, cents)
        if decide.raises_pay(payee, cents):
            payroll.require_room({payee.worker_hash: cents})
    return _proposal(payroll, payee, decision, cents)


def settle_case(
    study: Study,
    name: str,
    decision: Decision,
    reason: str = "",
    cents: int = 0,
    standing: str | None = None,
) -> Settlement:
    """`cents` is the whole sum that they should get, for the decision to owe.

    With a proposal's `standing`, it refuses a case that has changed, and ignores a repeat.
    """
    with study.database.exclusive_lock("paying"):
        payroll, payee = _case(study, name, decision, reason)
        proposal, link = _proposal(payroll, payee, decision, cents), None
        fact, confirmation = f"settled {payee.name}", f"{standing} {decision} {cents}"
        with study.database.read() as connection:
            is_repeat = standing is not None and get_fact(connection, fact) == confirmation
        if not is_repeat and standing not in (None, proposal.standing):
            raise InputError(f"The case of {payee.name} has changed meanwhile. Look at it again.")
        if decision == Decision.COMPENSATE:  # which does no harm twice
            link = decide.compensate(payroll, payee, reason)
        elif not is_repeat:
            _decide(payroll, payee, decision, reason, cents)
        if standing is not None:
            with study.database.write() as connection:
                set_fact(connection, fact, confirmation)
    return replace(proposal, owed=payee.owed, paid=payee.account.paid, link=link)


def _case(study: Study, name: str, decision: Decision, reason: str) -> tuple[Payroll, Payee]:
    if decision in (Decision.ASK_RETURN, Decision.REJECT) and not reason.strip():
        raise InputError("Give a --reason. The participant will read it.")
    refuse_backup(study)
    study = replace(study)  # with the budget as study.toml has it now
    payroll = Payroll(study, recruiter_of(study))
    (payee,) = decide.find_payees(payroll, [name])
    return payroll, payee


def _proposal(payroll: Payroll, payee: Payee, decision: Decision, cents: int) -> Settlement:
    owed, paid, currency = payee.owed, payee.account.paid, payroll.currency
    sums = {"sum": cents, "paid": paid, "left": owed - paid}
    sentence = SENTENCES[decision].format(
        name=payee.name, **{key: money(value, currency) for key, value in sums.items()}
    )
    case = repr((payee.account.last_id, payee.stage, owed, payee.submissions))
    standing = hashlib.sha256(case.encode()).hexdigest()
    return Settlement(payee.name, owed, paid, currency, None, sentence, standing)


def _decide(payroll: Payroll, payee: Payee, decision: Decision, reason: str, cents: int) -> None:
    match decision:
        case Decision.OWE:
            decide.owe(payroll, payee, cents, reason)
        case Decision.PAID:
            decide.mark_paid(payroll, payee, reason)
        case Decision.NOT_PAID:
            decide.mark_not_paid(payroll, payee, reason)
        case Decision.ASK_RETURN:
            decide.ask_return(payroll, payee, reason)
        case Decision.REJECT:
            decide.reject(payroll, payee, reason)
        case Decision.RETURN:
            decide.give_back(payroll, payee, reason)
