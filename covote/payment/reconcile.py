"""Compares one person's account with what the recruiter shows, and decides. It changes nothing."""

from collections import Counter
from copy import deepcopy
from dataclasses import dataclass, field, replace
from enum import StrEnum

from covote.core.money import money
from covote.core.times import moment
from covote.payment.ledger import Account, Entry, Event, Kind
from covote.payment.payees import Payee
from covote.recruiting.interface import Recruiter, Submission, SubmissionStatus
from covote.study.database.schema import Stage

# After these waits, what the service still does not show is no longer put down to lag.
SUBMISSION_LAG_SECONDS = 3600
BONUS_LAG_SECONDS = 24 * 3600
RAISED = "raised with --at-least"


class Outcome(StrEnum):
    PAID = "paid"  # by this run
    SKIPPED = "skipped"
    WAITING = "waiting"
    UNKNOWN = "unknown"
    FLAGGED = "flagged"


class Decision(StrEnum):
    """What a researcher can say about a case that a run cannot decide."""

    OWE = "owe"
    PAID = "paid"
    NOT_PAID = "not-paid"
    COMPENSATE = "compensate"
    ASK_RETURN = "ask-return"
    REJECT = "reject"


@dataclass(frozen=True)
class Step:
    kind: Kind
    submission: Submission
    cents: int
    reference: str = ""  # empty for a bonus that was never sent


@dataclass
class Verdict:
    payee: Payee
    outcome: Outcome  # provided that the steps succeed
    reason: str
    found: list[Entry] = field(default_factory=list)  # what the ledger lacks so far
    steps: list[Step] = field(default_factory=list)
    unearned: list[Submission] = field(default_factory=list)
    left: int = 0  # owed still, after the steps
    decisions: tuple[Decision, ...] = ()  # those that would settle it

    @property
    def moves(self) -> int:
        """The cents that this run sends, or records as paid by hand."""
        by_hand = [entry for entry in self.found if entry.kind == Kind.BY_HAND]
        return sum(entry.cents for entry in by_hand) + sum(step.cents for step in self.steps)

    @property
    def commits_money(self) -> bool:
        return bool(self.moves or self.steps) or any(entry.note == RAISED for entry in self.found)

    @property
    def deadline(self) -> float | None:
        """When the service will approve one of their submissions by itself."""
        pending = [
            one for one in self.payee.submissions if one.status == SubmissionStatus.SUBMITTED
        ]
        return min((one.approves_at for one in pending if one.approves_at), default=None)


def observe(payee: Payee) -> tuple[list[Entry], list[int]]:
    """Entries for what the service confirms, and its bonuses that we know nothing of."""
    account, found = payee.account, []
    if payee.owed != (account.owed.cents if account.owed else 0):
        found.append(Entry(Event.OWED, payee.owed, reference=payee.stage, note=payee.why))
    for one in payee.submissions:
        known = account.payments.get(one.id)
        if one.status == SubmissionStatus.APPROVED and not (known and known.arrived):
            note = "confirmed later" if known else "approved outside Covote"
            found.append(Entry(Event.PAID, one.reward, Kind.REWARD, one.id, one.id, note))
    listed = Counter(cents for one in payee.submissions for cents in one.bonuses)
    for state in (Event.PAID, Event.ACCEPTED, Event.SENDING):
        for payment in account.at_state(state):
            if payment.first.kind == Kind.BONUS and listed[payment.first.cents]:
                listed[payment.first.cents] -= 1
                if state != Event.PAID:
                    found.append(replace(payment.first, event=Event.PAID, note="confirmed later"))
    return found, list(listed.elements())


def assess(payee: Payee, recruiter: Recruiter, currency: str, now: float) -> Verdict:
    found, strange = observe(payee)
    account = deepcopy(payee.account)
    for entry in found:
        account.follow(entry)
    verdict = Verdict(payee, Outcome.PAID, payee.why, found, left=payee.owed - account.paid)
    if payee.currency != currency and payee.owed and not payee.account.owed:
        promised = money(payee.owed, payee.currency)
        reason = f"was promised {promised}, in another currency; settle with --owe"
        return Verdict(payee, Outcome.FLAGGED, reason)
    if mismatch := _mismatch(payee, account, strange, recruiter.name, currency, now):
        return replace(verdict, outcome=Outcome.FLAGGED, reason=mismatch)
    pending = {one.id: one for one in payee.submissions if one.status == SubmissionStatus.SUBMITTED}
    for payment in account.at_state(Event.SENDING):
        sent = payment.first
        if sent.reference in pending:
            continue  # approving again does no harm
        carrier = next((one for one in payee.submissions if one.id == sent.submission), None)
        if carrier and sent.kind == Kind.BONUS and now < sent.at + recruiter.remembers_keys_for:
            step = Step(Kind.BONUS, carrier, sent.cents, sent.reference)
            return replace(verdict, steps=[step], left=verdict.left - sent.cents)
        reason = (
            f"a {sent.kind} of {money(sent.cents, currency)}, sent {moment(sent.at)}, is not "
            f"listed; if it stays so, look at {recruiter.name} and settle with --paid or --not-paid"
        )
        return replace(verdict, outcome=Outcome.UNKNOWN, reason=reason)
    _plan(verdict, account, list(pending.values()))
    outcome, reason = _explain(verdict, account, recruiter, currency, now)
    return replace(verdict, outcome=outcome, reason=reason)


def _mismatch(
    payee: Payee, account: Account, strange: list[int], service: str, currency: str, now: float
) -> str:
    if strange:
        bonus = money(sum(strange), currency)
        return f"{service} lists {bonus} in bonuses that the ledger lacks; settle with --paid"
    for one in payee.submissions:
        known = account.payments.get(one.id)
        if (
            known
            and known.arrived
            and one.status in (SubmissionStatus.REJECTED, SubmissionStatus.RETURNED)
        ):
            return f"was approved, but is now {one.status}; settle with --not-paid"
    for payment in account.at_state(Event.ACCEPTED):
        if now > payment.first.at + BONUS_LAG_SECONDS:
            return (
                f"{service} accepted a bonus of {money(payment.first.cents, currency)} and never "
                "listed it; settle with --paid or --not-paid"
            )
    if account.paid > payee.owed:
        paid, owed = money(account.paid, currency), money(payee.owed, currency)
        return f"{payee.why}, and got {paid} where {owed} is owed; settle with --paid"
    return ""


def _plan(verdict: Verdict, account: Account, pending: list[Submission]) -> None:
    """Approve what the sum owed covers, and send the rest as a bonus."""
    payee = verdict.payee
    paid = {key for key, payment in account.payments.items() if payment.arrived}
    carriers = [one for one in payee.submissions if one.id in paid]
    # One that we have tried comes first, as it may be approved already.
    for one in sorted(pending, key=lambda one: one.id not in account.payments):
        if one.id in paid:
            continue
        if payee.owed and one.reward <= verdict.left:
            verdict.steps.append(Step(Kind.REWARD, one, one.reward, one.id))
            verdict.left -= one.reward
            carriers.append(one)
        else:
            verdict.unearned.append(one)
    if not verdict.unearned:
        # A finisher's lapsed submission can still be approved by hand, so a person decides.
        usable = [SubmissionStatus.RETURNED] if payee.stage != Stage.FINISHED else []
        usable += (
            [SubmissionStatus.RETURNED, SubmissionStatus.REJECTED] if account.compensate else []
        )
        carriers += [one for one in payee.submissions if one.status in usable]
    if carriers and verdict.left:
        verdict.steps.append(Step(Kind.BONUS, carriers[0], verdict.left))
        verdict.left = 0


def _explain(
    verdict: Verdict, account: Account, recruiter: Recruiter, currency: str, now: float
) -> tuple[Outcome, str]:
    payee = verdict.payee
    if verdict.unearned:
        if all(one.return_asked for one in verdict.unearned):
            return Outcome.WAITING, f"{payee.why}, and was asked to return the submission"
        again = " again" if account.paid or verdict.steps else ""
        return Outcome.FLAGGED, (
            f"{payee.why}, yet submitted{again}; settle with --owe, --ask-return or --reject"
        )
    if not verdict.left:
        if verdict.steps:
            return Outcome.PAID, payee.why
        if payee.at_work:
            return Outcome.WAITING, "is still at work"
        if account.paid:
            return Outcome.SKIPPED, "was paid before"
        why = "did not finish" if payee.why.startswith("stopped") else payee.why
        return Outcome.SKIPPED, f"{why}, and is owed nothing"
    if not recruiter.pays:
        return Outcome.WAITING, "is on the payout sheet"
    status = payee.submissions[-1].status if payee.submissions else None
    if status == SubmissionStatus.WORKING:
        return Outcome.WAITING, f"{payee.why}, and has not submitted yet"
    if status is None and account.compensate:
        return Outcome.WAITING, "has not submitted the task that compensates them"
    if status is None and now < payee.seen_at + SUBMISSION_LAG_SECONDS:
        return Outcome.WAITING, f"{payee.why}, and {recruiter.name} lists no submission yet"
    trouble = f"the submission is {status}" if status else "has no submission under this id"
    return Outcome.FLAGGED, (
        f"{payee.why} and is owed {money(verdict.left, currency)}, but {trouble}; "
        "settle with --compensate, --paid or --owe"
    )
