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
# A return is waited for so long, but not within the margin before the service approves by itself.
RETURN_WAIT_SECONDS, RETURN_MARGIN_SECONDS = 7 * 24 * 3600, 3 * 24 * 3600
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
    RETURN = "return"


IN_DOUBT = (Decision.PAID, Decision.NOT_PAID)
LEFT_EARLY = (Stage.DECLINED, Stage.FAILED, Stage.WITHDRAWN)
Finding = tuple[Outcome, str, tuple[Decision, ...]]  # with its reason, and what would settle it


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
    is_recorded: bool = False  # whether the ledger has `found` by now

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
    account, found = deepcopy(payee.account), list[Entry]()

    def note(entry: Entry) -> None:
        found.append(entry)
        account.follow(entry)

    if payee.owed != (account.owed.cents if account.owed else 0) and not payee.awaits_grading:
        note(Entry(Event.OWED, payee.owed, reference=payee.stage, note=payee.why))
    adjusted = 0
    for one in payee.submissions:
        if one.status != SubmissionStatus.APPROVED:
            continue
        if not ((known := account.payments.get(one.id)) and known.arrived):
            why = "confirmed later" if known else "approved outside Covote"
            note(Entry(Event.PAID, one.reward, Kind.REWARD, one.id, one.id, why))
        if (rise := one.reward - account.rewarded(one.id)) > 0:
            reference, why = f"{one.id}/{one.reward}", "the reward was raised at the service"
            note(Entry(Event.PAID, rise, Kind.ADJUSTMENT, reference, one.id, why))
            adjusted += rise
    listed = Counter(cents for one in payee.submissions for cents in one.bonuses)
    # An adjustment may be listed among the bonuses, or not at all.
    for kind in (Kind.BONUS, Kind.ADJUSTMENT):
        for state in (Event.PAID, Event.ACCEPTED, Event.SENDING):
            for payment in account.at_state(state):
                if payment.first.kind == kind and listed[payment.first.cents]:
                    listed[payment.first.cents] -= 1
                    if state != Event.PAID:
                        note(replace(payment.first, event=Event.PAID, note="confirmed later"))
    if adjusted and payee.stage == Stage.FINISHED and payee.owed:
        # It comes on top of any bonus that has gone out.
        sent = sum(one.first.cents for one in account.at_state(Event.SENDING))
        if payee.owed < (due := min(account.paid + sent, payee.owed + adjusted)):
            note(Entry(Event.OWED, due, reference=payee.stage, note="with an adjustment"))
    return found, list(listed.elements())


def assess(payee: Payee, recruiter: Recruiter, currency: str, now: float) -> Verdict:
    found, strange = observe(payee)
    caught_up = replace(payee, account=deepcopy(payee.account))
    account = caught_up.account
    for entry in found:
        account.follow(entry)
    verdict = Verdict(payee, Outcome.PAID, payee.why, found, left=caught_up.owed - account.paid)
    if payee.currency != currency and payee.owed and not payee.account.owed:
        reason = f"was promised {money(payee.owed, payee.currency)}, in another currency"
        return Verdict(payee, Outcome.FLAGGED, reason, decisions=(Decision.OWE,))
    if payee.awaits_grading:
        reason = f"finished, and cannot be graded ({payee.grading_trouble.rstrip('.')})"
        return Verdict(payee, Outcome.FLAGGED, reason, decisions=(Decision.OWE,))
    if mismatch := _mismatch(caught_up, strange, recruiter.name, currency, now):
        return _judged(verdict, mismatch)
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
            f"listed; if it stays so, look at {recruiter.name}"
        )
        return _judged(verdict, (Outcome.UNKNOWN, reason, IN_DOUBT))
    _plan(verdict, account, list(pending.values()), recruiter)
    return _judged(verdict, _explain(verdict, account, recruiter, currency, now))


def _judged(verdict: Verdict, finding: Finding) -> Verdict:
    outcome, reason, decisions = finding
    return replace(verdict, outcome=outcome, reason=reason, decisions=decisions)


def _flag(reason: str, *decisions: Decision) -> Finding:
    return Outcome.FLAGGED, reason, decisions


def _mismatch(
    payee: Payee, strange: list[int], service: str, currency: str, now: float
) -> Finding | None:
    account = payee.account
    if strange:
        bonus = money(sum(strange), currency)
        return _flag(f"{service} lists {bonus} in bonuses that the ledger lacks", Decision.PAID)
    for one in payee.submissions:
        known = account.payments.get(one.id)
        if (
            known
            and known.arrived
            and one.status in (SubmissionStatus.REJECTED, SubmissionStatus.RETURNED)
        ):
            return _flag(f"was approved, but is now {one.status}", Decision.NOT_PAID)
    for payment in account.at_state(Event.ACCEPTED):
        if now > payment.first.at + BONUS_LAG_SECONDS:
            bonus = money(payment.first.cents, currency)
            return _flag(f"{service} accepted a bonus of {bonus} and never listed it", *IN_DOUBT)
    if account.paid > payee.owed:
        paid, owed = money(account.paid, currency), money(payee.owed, currency)
        return _flag(f"{payee.why}, and got {paid} where {owed} is owed", Decision.PAID)
    return None


def _plan(
    verdict: Verdict, account: Account, pending: list[Submission], recruiter: Recruiter
) -> None:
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
    if recruiter.pays_in_any_state and payee.stage != Stage.FINISHED:
        # Their pay does not wait for a return that may never come.
        carriers += payee.submissions if payee.stage in LEFT_EARLY else verdict.unearned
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


def may_reject(payee: Payee, recruiter: Recruiter) -> bool:
    """Declining, withdrawing and failing the check are no grounds, where one can return."""
    return not (recruiter.has_returns and payee.stage in LEFT_EARLY)


def _explain(
    verdict: Verdict, account: Account, recruiter: Recruiter, currency: str, now: float
) -> Finding:
    payee = verdict.payee
    if verdict.unearned:
        return _explain_unearned(verdict, account, recruiter, now)
    if not verdict.left:
        if verdict.steps:
            return Outcome.PAID, payee.why, ()
        if payee.at_work:
            return Outcome.WAITING, "is still at work", ()
        if account.paid:
            return Outcome.SKIPPED, "was paid before", ()
        why = "did not finish" if payee.why.startswith("stopped") else payee.why
        return Outcome.SKIPPED, f"{why}, and is owed nothing", ()
    if waiting := _waits_for(payee, account, recruiter, now):
        return Outcome.WAITING, waiting, ()
    status = payee.submissions[-1].status if payee.submissions else None
    trouble = f"the submission is {status}" if status else "has no submission under this id"
    reason = f"{payee.why} and is owed {money(verdict.left, currency)}, but {trouble}"
    if status or recruiter.has_private_postings:
        return _flag(reason, Decision.COMPENSATE, Decision.PAID, Decision.OWE)
    return _flag(reason, Decision.PAID, Decision.OWE)


def _waits_for(payee: Payee, account: Account, recruiter: Recruiter, now: float) -> str:
    if not recruiter.pays:
        return "is on the payout sheet"
    if payee.submissions:
        is_working = payee.submissions[-1].status == SubmissionStatus.WORKING
        return f"{payee.why}, and has not submitted yet" if is_working else ""
    if account.compensate:
        return "has not submitted the task that compensates them"
    # Those who leave early are asked not to submit, so there is nothing to wait for.
    if payee.stage not in LEFT_EARLY and now < payee.seen_at + SUBMISSION_LAG_SECONDS:
        return f"{payee.why}, and {recruiter.name} lists no submission yet"
    return ""


def _explain_unearned(
    verdict: Verdict, account: Account, recruiter: Recruiter, now: float
) -> Finding:
    payee, deadline = verdict.payee, verdict.deadline
    asked_at = [one.return_asked_at for one in verdict.unearned if one.return_asked_at]
    if len(asked_at) == len(verdict.unearned):
        is_urgent = deadline and now > deadline - RETURN_MARGIN_SECONDS
        if is_urgent or now > min(asked_at) + RETURN_WAIT_SECONDS:
            reason = f"{payee.why}, and has not returned the submission as asked"
            return _flag(reason, Decision.RETURN, Decision.OWE)
        if verdict.steps:
            return Outcome.PAID, payee.why, ()
        return Outcome.WAITING, f"{payee.why}, and was asked to return the submission", ()
    again = " again" if payee.stage == Stage.FINISHED and (account.paid or verdict.steps) else ""
    decisions = [Decision.OWE]
    decisions += [Decision.ASK_RETURN] if recruiter.has_returns else []
    decisions += [Decision.REJECT] if may_reject(payee, recruiter) else []
    return _flag(f"{payee.why}, yet submitted{again}", *decisions)
