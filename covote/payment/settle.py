"""A person's decisions on what `pay` cannot decide. Money moves only at the next `pay`."""

import secrets
from dataclasses import replace

from covote.core.errors import InputError, suggestion
from covote.core.money import money
from covote.core.times import moment
from covote.payment.ledger import Entry, Event, Kind
from covote.payment.payees import Payee
from covote.payment.payroll import Payroll
from covote.payment.reconcile import may_reject, observe
from covote.recruiting.interface import Submission, SubmissionStatus
from covote.study.budget import make_room
from covote.study.database.schema import Stage

# A service moves a bonus within minutes.
IN_FLIGHT_SECONDS = 1800


def find_payees(payroll: Payroll, names: list[str]) -> list[Payee]:
    """By pseudonym or submission id."""
    known = {
        name: payee
        for payee in payroll.payees()
        for name in (payee.name, *(one.id for one in payee.submissions))
    }
    for name in names:
        if name not in known:
            raise InputError(
                f"There is no participant or submission {name!r}.{suggestion(name, known)} "
                "`covote pay --dry-run` names them."
            )
    return list({known[name].worker_hash: known[name] for name in names}.values())


def owe(payroll: Payroll, payee: Payee, cents: int, note: str) -> None:
    """Set the whole sum that they should have had in the end, within the budget."""
    refuse_second_reward(payee, cents)
    with payroll.study.database.write() as connection:
        if raises_pay(payee, cents):
            owed = {payee.worker_hash: cents}
            make_room(connection, payroll.study.settings, owed, payroll.clock())
        payroll.record_in(connection, payee, [_owed(payee, cents, note)])


def refuse_second_reward(payee: Payee, cents: int) -> None:
    """A sum that covers a reward, but not on top of an earlier bonus, would go as another bonus."""
    if payee.stage == Stage.FINISHED:
        return
    for one in payee.submissions:
        with_bonus = one.reward + payee.account.paid - payee.account.rewarded(one.id)
        if one.status == SubmissionStatus.SUBMITTED and one.reward <= cents < with_bonus:
            had, reward, least = (
                money(part, payee.currency) for part in (payee.account.paid, one.reward, with_bonus)
            )
            raise InputError(
                f"{payee.name} has had {had}, and approving their submission adds {reward}. To "
                f"approve it, owe at least {least}. For less, have it returned first."
            )


def raises_pay(payee: Payee, cents: int) -> bool:
    return cents > max(payee.owed, payee.account.paid)


def mark_paid(payroll: Payroll, payee: Payee, note: str) -> None:
    """Accept the payments in doubt and the service's own; failing those, all that is owed."""
    strange = _catch_up(payroll, payee)
    account = payee.account
    doubtful = account.at_state(Event.SENDING, Event.ACCEPTED)
    entries = [replace(payment.first, event=Event.PAID, note=note) for payment in doubtful]
    entries += [Entry(Event.PAID, cents, Kind.BONUS, _key(), note=note) for cents in strange]
    if not entries and account.paid < payee.owed:
        entries = [Entry(Event.PAID, payee.owed - account.paid, Kind.BY_HAND, _key(), note=note)]
    if not entries and account.paid == payee.owed:
        raise InputError(f"{payee.name} is owed nothing, and no payment is in doubt.")
    payroll.record(payee, entries)
    if account.paid > payee.owed:
        payroll.record(payee, [_owed(payee, account.paid, note)])


def mark_not_paid(payroll: Payroll, payee: Payee, note: str) -> None:
    """Void what the service does not confirm, or else the last payment by hand."""
    _catch_up(payroll, payee)
    undone = {
        one.id
        for one in payee.submissions
        if one.status in (SubmissionStatus.REJECTED, SubmissionStatus.RETURNED)
    }
    paid = payee.account.at_state(Event.PAID)
    doubtful = payee.account.at_state(Event.SENDING, Event.ACCEPTED)
    for payment in doubtful:
        sent_at = max(payment.first.at, payment.last_sent_at)
        if payroll.clock() < (safe_at := sent_at + IN_FLIGHT_SECONDS):
            raise InputError(
                f"The payment to {payee.name} may still be on its way. "
                f"Look again after {moment(safe_at)}."
            )
    doubtful += [payment for payment in paid if payment.first.reference in undone]
    doubtful = doubtful or [one for one in paid if one.first.kind == Kind.BY_HAND][-1:]
    if not doubtful:
        raise InputError(f"No payment to {payee.name} is in doubt.")
    payroll.record(payee, [replace(one.first, event=Event.NOT_PAID, note=note) for one in doubtful])


def compensate(payroll: Payroll, payee: Payee, note: str) -> str | None:
    """Pay by bonus where they have a submission; else return the link to a task for them alone."""
    _catch_up(payroll, payee)
    recruiter, left = payroll.recruiter, payee.owed - payee.account.paid
    if left <= 0:
        raise InputError(f"{payee.name} is owed nothing. Set a sum with --owe first.")
    private = not payee.submissions
    if private and not (recruiter.has_private_postings and payee.worker_id):
        raise InputError(
            f"{recruiter.name} has no submission from {payee.name}, so it cannot pay them. "
            "Pay them another way and settle with --paid, or settle with --owe 0."
        )
    if not payee.account.compensate:
        with payroll.study.database.write() as connection:
            payroll.record_in(connection, payee, [Entry(Event.COMPENSATE, left, note=note)])
            if private:
                payroll.postings.intend(connection, 1, left, only_for=payee.worker_id)
    for posting in payroll.postings.stored():
        if private and posting.only_for == payee.worker_id:
            return recruiter.private_link(payroll.postings.make(posting))
    return None


def reject(payroll: Payroll, payee: Payee, reason: str) -> None:
    if not may_reject(payee, payroll.recruiter):
        raise InputError(
            f"{payee.name} {payee.why}, which {payroll.recruiter.name} does not accept as a "
            "ground for rejection. Use --ask-return."
        )
    for submission in _unearned(payroll, payee):
        payroll.record(payee, [Entry(Event.REJECTING, submission=submission.id, note=reason)])
        payroll.recruiter.reject(submission, reason)
    payroll.postings.release_rewards()


def ask_return(payroll: Payroll, payee: Payee, reason: str) -> None:
    for submission in _unearned(payroll, payee):
        payroll.record(payee, [Entry(Event.ASKING_RETURN, submission=submission.id, note=reason)])
        payroll.recruiter.ask_return(submission, reason)


def give_back(payroll: Payroll, payee: Payee, note: str) -> None:
    for submission in _unearned(payroll, payee):
        if not submission.return_asked_at:
            raise InputError(f"{payee.name} has not been asked to return it. Use --ask-return.")
        payroll.record(payee, [Entry(Event.RETURNING, submission=submission.id, note=note)])
        payroll.recruiter.give_back(submission)
    payroll.postings.release_rewards()


def _owed(payee: Payee, cents: int, note: str) -> Entry:
    return Entry(Event.OWED, cents, reference=payee.stage, note=note)


def _unearned(payroll: Payroll, payee: Payee) -> list[Submission]:
    verdict = payroll.assess(payee)
    if verdict.unearned and verdict.steps:
        raise InputError(f"{payee.name} is still owed money. Pay them first, and then do this.")
    if verdict.unearned:
        return verdict.unearned
    raise InputError(
        f"{payee.name} has no undecided submission beyond what they are owed. "
        "To refuse work that was finished, settle with --owe 0 first."
    )


def _catch_up(payroll: Payroll, payee: Payee) -> list[int]:
    """Record what the service confirms, and return its bonuses that the ledger lacks."""
    _, strange = observe(payee)
    payroll.record(payee, payroll.assess(payee).found)
    return strange


def _key() -> str:
    return f"settled-{secrets.token_hex(8)}"
