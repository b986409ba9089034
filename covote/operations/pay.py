"""Pays everyone who is owed, or lists them on the payout sheet. It is safe to run again."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from covote.core.errors import InputError
from covote.core.money import money
from covote.payment.backups import copy_notices, refuse_backup
from covote.payment.payroll import Payroll
from covote.payment.reconcile import Decision, Outcome, Verdict
from covote.payment.sheet import SHEET, with_marks, write_sheet
from covote.recruiters import recruiter_of
from covote.recruiting.readiness import low_pay_warning
from covote.study.folder import Study
from covote.study.participants.people import everyone, median_minutes


@dataclass(frozen=True)
class PayLine:
    name: str
    why: str  # what they did
    outcome: Outcome
    reason: str  # for that outcome
    cents: int  # that this run sends, or records as paid by hand
    left: int  # owed still, after that
    deadline: float | None  # when the service approves by itself
    decisions: tuple[Decision, ...] = ()  # those that would settle it


@dataclass(frozen=True)
class PayRun:
    """Who gets what: a proposal until it is `done`."""

    done: bool
    service: str
    by_hand: bool
    simulated: bool
    currency: str
    lines: list[PayLine]
    fees: int
    commits_money: bool
    low_pay: str  # a warning, or empty
    notices: tuple[str, ...] = ()  # of what has changed at the service

    @property
    def moves(self) -> int:
        return sum(line.cents for line in self.lines)

    @property
    def total(self) -> int:
        return self.moves + self.fees

    @property
    def due(self) -> int:
        return sum(max(line.left, 0) for line in self.lines)

    @property
    def is_settled(self) -> bool:
        outcomes = {line.outcome for line in self.lines}
        return not self.due and outcomes <= {Outcome.PAID, Outcome.SKIPPED}


class PendingPay:
    def __init__(self, payroll: Payroll, verdicts: list[Verdict]) -> None:
        self._payroll, self._verdicts = payroll, verdicts
        self.proposal = _describe(payroll, verdicts, done=False)

    def refuse_above(self, at_most: int | None) -> None:
        if at_most is not None and self.proposal.total > at_most:
            confirmed = money(at_most, self.proposal.currency)
            raise InputError(f"The total with fees is above {confirmed}, so nobody was paid.")

    def carry_out(self) -> PayRun:
        verdicts = self._payroll.pay(self._verdicts)
        if self.proposal.by_hand:
            write_sheet(self._payroll, self._payroll.study.folder / SHEET)
        return _describe(self._payroll, verdicts, done=True)


@contextmanager
def proposing_pay(
    study: Study, at_least: int = 0, sheet: Path | None = None
) -> Iterator[PendingPay]:
    """Nobody else pays during the block. `sheet` is a marked copy of the payout sheet."""
    refuse_backup(study)
    study = replace(study)  # with the budget as study.toml has it now
    with study.database.exclusive_lock("paying"):
        payroll = Payroll(study, recruiter_of(study))
        verdicts, own = payroll.review(at_least), study.folder / SHEET
        if not payroll.recruiter.pays:
            paths = [own] if own.exists() else []
            verdicts = with_marks(payroll, verdicts, [*paths, sheet] if sheet else paths)
        elif sheet:
            raise InputError(f"{payroll.recruiter.name} does the paying, so leave out --sheet.")
        yield PendingPay(payroll, verdicts)


def review_pay(study: Study, sheet: Path | None = None) -> PayRun:
    with proposing_pay(study, sheet=sheet) as pending:
        return pending.proposal


def pay_up_to(study: Study, at_most: int, sheet: Path | None = None) -> PayRun:
    """For a proposal that was confirmed earlier. If more has fallen due since, nobody is paid."""
    with proposing_pay(study, sheet=sheet) as pending:
        pending.refuse_above(at_most)
        return pending.carry_out()


def _describe(payroll: Payroll, verdicts: list[Verdict], done: bool) -> PayRun:
    return PayRun(
        done=done,
        service=payroll.recruiter.name,
        by_hand=not payroll.recruiter.pays,
        simulated=payroll.study.simulated,
        currency=payroll.currency,
        lines=[
            PayLine(
                one.payee.name,
                one.payee.why,
                one.outcome,
                one.reason,
                one.moves,
                one.left,
                one.deadline,
                one.decisions,
            )
            for one in verdicts
        ],
        fees=payroll.fees(verdicts),
        commits_money=any(verdict.commits_money for verdict in verdicts),
        low_pay=_low_pay(payroll.study, verdicts),
        notices=(*copy_notices(payroll.study), *payroll.notices()),
    )


def _low_pay(study: Study, verdicts: list[Verdict]) -> str:
    earnings = [one.payee.owed for one in verdicts if one.payee.counted and one.payee.owed]
    if not (earnings and (launch := study.launch())):
        return ""
    with study.database.read() as connection:
        minutes = median_minutes(everyone(connection, test_runs=False))
    return low_pay_warning(min(earnings), minutes, launch, "real median")
