"""Carries verdicts out. Each payment is in the ledger before the call that makes it."""

import secrets
import time
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial

from sqlalchemy import Connection

from covote.core.progress import progress
from covote.payment import ledger
from covote.payment.ledger import AccountMovedError, Entry, Event, Kind
from covote.payment.payees import Payee, gather_payees
from covote.payment.reconcile import RAISED, Outcome, Step, Verdict, assess
from covote.recruiting.failures import RefusedError, ServiceError
from covote.recruiting.interface import Recruiter
from covote.recruiting.postings import Postings
from covote.study.database.schema import Stage
from covote.study.folder import Study
from covote.study.launch import refuse_changed_terms

# A service that is down would otherwise turn every payment into an unknown one.
MAX_UNKNOWN_IN_A_ROW = 3


class Payroll:
    def __init__(
        self, study: Study, recruiter: Recruiter, clock: Callable[[], float] = time.time
    ) -> None:
        refuse_changed_terms(study.launch(), study.settings)
        self.study, self.recruiter, self.clock = study, recruiter, clock
        self.currency = study.settings.pay.currency
        self.postings = Postings(study, recruiter, clock)

    def payees(self) -> list[Payee]:
        return gather_payees(self.study, self.postings.submissions(with_bonuses=True), self.clock())

    def assess(self, payee: Payee) -> Verdict:
        return assess(payee, self.recruiter, self.currency, self.clock())

    def review(self, at_least: int = 0) -> list[Verdict]:
        """What a run would do. `at_least` raises the pay of every finisher who is owed any."""
        verdicts = []
        for payee in self.payees():
            raised = []
            if payee.stage == Stage.FINISHED and 0 < payee.owed < at_least:
                raised = [Entry(Event.OWED, at_least, reference=payee.stage, note=RAISED)]
                payee.account.follow(raised[0])
            verdict = self.assess(payee)
            verdicts.append(replace(verdict, found=raised + verdict.found))
        return verdicts

    def pay(self, verdicts: list[Verdict]) -> list[Verdict]:
        """Return the verdicts as they turned out."""
        results, unknown = [], 0
        for verdict in progress(verdicts, "Paying") if verdicts else ():
            if verdict.steps and unknown >= MAX_UNKNOWN_IN_A_ROW:
                reason = f"was not tried, as {self.recruiter.name} keeps failing"
                results.append(replace(verdict, outcome=Outcome.WAITING, reason=reason))
                continue
            results.append(self._pay_one(verdict))
            if verdict.steps:
                unknown = unknown + 1 if results[-1].outcome == Outcome.UNKNOWN else 0
        return results

    def record(self, payee: Payee, entries: Iterable[Entry]) -> None:
        # A fee can take a call to the service, which must not hold up the participants' writes.
        priced = [replace(entry, fee=self._fee(entry)) for entry in entries]
        with self.study.database.write() as connection:
            self.record_in(connection, payee, priced)

    def record_in(self, connection: Connection, payee: Payee, entries: Iterable[Entry]) -> None:
        ledger.append(
            connection,
            payee.account,
            [replace(entry, at=self.clock()) for entry in entries],
            worker_hash=payee.worker_hash,
            worker_id=payee.worker_id or next((one.worker_id for one in payee.submissions), ""),
            currency=self.currency,
        )

    def fees(self, verdicts: list[Verdict]) -> int:
        return sum(self.recruiter.fee(step.cents) for one in verdicts for step in one.steps)

    def _fee(self, entry: Entry) -> int:
        return self.recruiter.fee(entry.cents) if entry.kind in (Kind.REWARD, Kind.BONUS) else 0

    def _pay_one(self, verdict: Verdict) -> Verdict:
        payee = verdict.payee
        try:
            if verdict.found:
                self.record(payee, verdict.found)
            for step in verdict.steps:
                self._send(payee, step)
        except AccountMovedError:
            return replace(verdict, outcome=Outcome.WAITING, reason="is with another payer")
        except ServiceError as error:
            in_doubt = payee.account.at_state(Event.SENDING)
            outcome = Outcome.UNKNOWN if in_doubt else Outcome.WAITING
            return replace(verdict, outcome=outcome, reason=f"{error} Run `pay` again.")
        return verdict

    def _send(self, payee: Payee, step: Step) -> None:
        reference = step.reference or f"covote-{secrets.token_hex(12)}"
        entry = Entry(Event.SENDING, step.cents, step.kind, reference, step.submission.id)
        send: Callable[[], None]
        if step.kind == Kind.REWARD:
            send, done = partial(self.recruiter.approve, step.submission), Event.PAID
        else:
            send = self.recruiter.prepare_bonus(step.submission, step.cents, reference)
            done = Event.ACCEPTED
        self.record(payee, [entry])
        try:
            send()
        except RefusedError as error:
            self.record(payee, [replace(entry, event=Event.REFUSED, note=str(error))])
            raise
        self.record(payee, [replace(entry, event=done)])
