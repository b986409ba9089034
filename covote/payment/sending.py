"""Pays in batches. Each payment is in the ledger before the call that makes it."""

import secrets
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace

from covote.core.progress import progress
from covote.payment.ledger import AccountMovedError, Entry, Event, Kind
from covote.payment.payees import Payee
from covote.payment.reconcile import Outcome, Step, Verdict
from covote.recruiting.failures import BusyError, RefusedError, ServiceError
from covote.recruiting.interface import BonusOrder, Recruiter

# A service that is down would otherwise turn every payment into an unknown one.
MAX_UNKNOWN_IN_A_ROW = 3

Record = Callable[[list[tuple[Payee, Entry]]], None]


@dataclass(frozen=True)
class Order:
    payee: Payee
    step: Step
    entry: Entry


class Sending:
    def __init__(self, recruiter: Recruiter, record: Record, verdicts: list[Verdict]) -> None:
        self._recruiter, self._record, self._verdicts = recruiter, record, verdicts
        self._halted: dict[str, tuple[Outcome, str]] = {}  # by the worker's hash
        self._unknown_in_a_row = 0

    def carry_out(self) -> list[Verdict]:
        """Return the verdicts as they turned out. A bonus goes only once its reward has."""
        for verdict in self._verdicts:
            if verdict.found and not verdict.is_recorded:
                self._write([(verdict.payee, entry) for entry in verdict.found])
        batches = self._batches(Kind.REWARD) + self._batches(Kind.BONUS)
        for batch in progress(batches, "Paying") if batches else ():
            self._attempt(batch)
        return [self._as_it_went(verdict) for verdict in self._verdicts]

    def _batches(self, kind: Kind) -> list[list[Order]]:
        by_posting = defaultdict(list)
        for verdict in self._verdicts:
            for step in (step for step in verdict.steps if step.kind == kind):
                reference = step.reference or f"covote-{secrets.token_hex(12)}"
                entry = Entry(Event.SENDING, step.cents, kind, reference, step.submission.id)
                by_posting[step.submission.posting].append(Order(verdict.payee, step, entry))
        size = self._recruiter.largest_batch
        return [
            orders[start : start + size]
            for orders in by_posting.values()
            for start in range(0, len(orders), size)
        ]

    def _attempt(self, batch: list[Order]) -> None:
        batch = [one for one in batch if one.payee.worker_hash not in self._halted]
        if not batch:
            return
        if self._unknown_in_a_row >= MAX_UNKNOWN_IN_A_ROW:
            reason = f"was not tried, as {self._recruiter.name} keeps failing"
            self._halted |= {one.payee.worker_hash: (Outcome.WAITING, reason) for one in batch}
            return
        try:
            self._send(batch)
        except ServiceError as error:
            is_refused = isinstance(error, RefusedError)
            if is_refused and not isinstance(error, BusyError) and len(batch) > 1:
                for order in batch:  # so that one bad row holds up nobody else
                    self._attempt([order])
                return
            self._halt(batch, str(error))
            self._unknown_in_a_row = 0 if is_refused else self._unknown_in_a_row + 1
        else:
            self._unknown_in_a_row = 0

    def _send(self, batch: list[Order]) -> None:
        pay_bonuses = None
        if batch[0].step.kind == Kind.BONUS:
            pay_bonuses = self._recruiter.prepare_bonuses(
                [
                    BonusOrder(one.step.submission, one.step.cents, one.entry.reference)
                    for one in batch
                ]
            )
        if not self._write([(one.payee, one.entry) for one in batch]):
            return
        try:
            if pay_bonuses:
                pay_bonuses()
                self._enter(batch, Event.ACCEPTED)
                return
            approved = self._recruiter.approve([one.step.submission for one in batch])
        except RefusedError as error:
            self._enter(batch, Event.REFUSED, str(error))
            raise
        self._enter([one for one in batch if one.entry.submission in approved], Event.PAID)
        slow = [one.payee.worker_hash for one in batch if one.entry.submission not in approved]
        reason = f"is being approved, which {self._recruiter.name} does not show yet"
        self._halted |= dict.fromkeys(slow, (Outcome.WAITING, reason))

    def _enter(self, orders: list[Order], event: Event, note: str = "") -> None:
        for order in orders:
            self._write([(order.payee, replace(order.entry, event=event, note=note))])

    def _write(self, entries: list[tuple[Payee, Entry]]) -> bool:
        try:
            self._record(entries)
        except AccountMovedError:
            trouble = "is with another payer"
        except ServiceError as error:  # which was asked for a fee
            trouble = f"{error} Run `pay` again."
        else:
            return True
        self._halted |= {payee.worker_hash: (Outcome.WAITING, trouble) for payee, _ in entries}
        return False

    def _halt(self, orders: list[Order], cause: str) -> None:
        for payee in (order.payee for order in orders):
            outcome = Outcome.UNKNOWN if payee.account.at_state(Event.SENDING) else Outcome.WAITING
            self._halted[payee.worker_hash] = outcome, f"{cause} Run `pay` again."

    def _as_it_went(self, verdict: Verdict) -> Verdict:
        if not (halted := self._halted.get(verdict.payee.worker_hash)):
            return verdict
        return replace(verdict, outcome=halted[0], reason=halted[1], decisions=())
