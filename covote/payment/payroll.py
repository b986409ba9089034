"""Compares the ledger with the service, says who gets what, and writes the ledger."""

import time
from collections.abc import Callable, Iterable
from dataclasses import replace

from sqlalchemy import Connection

from covote.core.errors import InputError
from covote.payment import ledger
from covote.payment.ledger import Entry, Event, Kind
from covote.payment.payees import Payee, gather_payees
from covote.payment.reconcile import RAISED, Verdict, assess
from covote.payment.sending import Sending
from covote.recruiting.following import follow_postings, look, notices
from covote.recruiting.interface import Recruiter
from covote.recruiting.postings import Postings
from covote.study.budget import make_room, require_room
from covote.study.database.schema import Stage
from covote.study.folder import Study
from covote.study.launch import refuse_changed_terms


class Payroll:
    def __init__(
        self, study: Study, recruiter: Recruiter, clock: Callable[[], float] = time.time
    ) -> None:
        refuse_changed_terms(study.launch(), study.settings)
        self.study, self.recruiter, self.clock = study, recruiter, clock
        self.currency = study.settings.pay.currency
        self.postings = Postings(study, recruiter, clock)
        self._failures: list[str] = []

    def payees(self) -> list[Payee]:
        seen = look(self.postings, with_bonuses=True)
        self._failures = [str(seen.failure)] if seen.failure else []
        return gather_payees(self.study, seen.submissions, self.clock())

    def notices(self) -> list[str]:
        return notices(self.study, self.clock()) + self._failures

    def assess(self, payee: Payee) -> Verdict:
        return assess(payee, self.recruiter, self.currency, self.clock())

    def review(self, at_least: int = 0) -> list[Verdict]:
        """What a run would do. `at_least` raises the pay of every finisher who is owed any."""
        verdicts = []
        for payee in self.payees():
            raised = []
            is_due = payee.stage == Stage.FINISHED and not payee.awaits_grading
            if is_due and 0 < payee.owed < at_least:
                raised = [Entry(Event.OWED, at_least, reference=payee.stage, note=RAISED)]
                payee.account.follow(raised[0])
            verdict = self.assess(payee)
            verdicts.append(replace(verdict, found=raised + verdict.found))
        if owed := _owed_if_raised(verdicts):
            self.require_room(owed)
        return verdicts

    def pay(self, verdicts: list[Verdict]) -> list[Verdict]:
        """Return the verdicts as they turned out."""
        self._refuse_changed_rewards(verdicts)
        if owed := _owed_if_raised(verdicts):
            found = [(one.payee, self._priced(one.found)) for one in verdicts]
            with self.study.database.write() as connection:
                make_room(connection, self.study.settings, owed, self.clock())
                for payee, entries in found:
                    self.record_in(connection, payee, entries)
            verdicts = [replace(one, is_recorded=True) for one in verdicts]
        return Sending(self.recruiter, self.record_all, verdicts).carry_out()

    def require_room(self, owed: dict[str, int]) -> None:
        with self.study.database.read() as connection:
            require_room(connection, self.study.settings, owed, self.clock())

    def record(self, payee: Payee, entries: Iterable[Entry]) -> None:
        self.record_all([(payee, entry) for entry in entries])

    def record_all(self, entries: list[tuple[Payee, Entry]]) -> None:
        """All of them, or none."""
        priced = self._priced([entry for _, entry in entries])
        with self.study.database.write() as connection:
            for (payee, _), entry in zip(entries, priced, strict=True):
                self.record_in(connection, payee, [entry])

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

    def _priced(self, entries: list[Entry]) -> list[Entry]:
        """A fee can take a call to the service, which must not hold up the participants' writes."""
        charged = (Kind.REWARD, Kind.BONUS, Kind.ADJUSTMENT)
        return [
            replace(one, fee=self.recruiter.fee(one.cents)) if one.kind in charged else one
            for one in entries
        ]

    def _refuse_changed_rewards(self, verdicts: list[Verdict]) -> None:
        """A confirmation can come long after the review."""
        submissions = [step.submission for one in verdicts for step in one.steps]
        remotes = follow_postings(self.postings) if submissions else {}
        if any(
            one.posting in remotes and remotes[one.posting].reward != one.reward
            for one in submissions
        ):
            raise InputError(
                f"The reward was changed at {self.recruiter.name} meanwhile, so nobody was paid. "
                "Run this again."
            )


def _owed_if_raised(verdicts: list[Verdict]) -> dict[str, int]:
    """Every sum that the ledger is about to get, if the researcher is raising any."""
    owed = [
        (one.payee, entry) for one in verdicts for entry in one.found if entry.event == Event.OWED
    ]
    if any(entry.note == RAISED for _, entry in owed):
        return {payee.worker_hash: entry.cents for payee, entry in owed}
    return {}
