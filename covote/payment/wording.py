"""A payment run in words: who gets what before it, and the counts after it."""

from collections import defaultdict

from covote.core.errors import counted, some
from covote.core.money import money
from covote.core.shell import quoted
from covote.core.times import moment
from covote.payment.payroll import Payroll
from covote.payment.reconcile import Outcome, Verdict
from covote.recruiting.readiness import low_pay_warning
from covote.study.participants.people import median_minutes


def review(payroll: Payroll, verdicts: list[Verdict]) -> str:
    currency, launch = payroll.currency, payroll.study.launch()
    lines = (
        ["This study is simulated, and its money is pretend."] if payroll.study.simulated else []
    )
    for verdict in verdicts:
        if cents := verdict.moves or (0 if payroll.recruiter.pays else max(verdict.left, 0)):
            amount = money(cents, currency)
            lines.append(f"  {verdict.payee.name:<14}{amount:>10}  {verdict.payee.why}")
    total = sum(verdict.moves for verdict in verdicts)
    if payroll.recruiter.pays:
        fees = payroll.fees(verdicts)
        lines.append(
            f"To pay: {money(total, currency)}, and {money(fees, currency)} in fees: "
            f"{money(total + fees, currency)} in all."
        )
    else:
        due = sum(max(verdict.left, 0) for verdict in verdicts)
        lines.append(f"Marked as paid: {money(total, currency)}. Due: {money(due, currency)}.")
    earnings = [one.payee.owed for one in verdicts if one.payee.counted and one.payee.owed]
    if launch and earnings:
        minutes = median_minutes(payroll.study)
        if warning := low_pay_warning(min(earnings), minutes, launch, "real median"):
            lines.append(f"{warning} `--at-least` raises it.")
    return "\n".join(lines)


def tally(payroll: Payroll, verdicts: list[Verdict], done: bool) -> str:
    """Every count is there, also when it is nought."""
    lines = [""]
    undecided = [one for one in verdicts if not done or one.outcome != Outcome.PAID]
    if deadlines := [one.deadline for one in undecided if one.deadline]:
        lines.append(
            f"{payroll.recruiter.name} approves undecided submissions by itself, the first on "
            f"{moment(min(deadlines))}."
        )
    counts = []
    for outcome in Outcome:
        by_reason = defaultdict(list)
        for verdict in verdicts:
            if verdict.outcome == outcome:
                by_reason[verdict.reason].append(verdict.payee.name)
        label = "to pay" if outcome == Outcome.PAID and not done else outcome
        counts.append(f"{sum(map(len, by_reason.values())):,} {label}")
        for reason, names in by_reason.items():
            if outcome in (Outcome.UNKNOWN, Outcome.FLAGGED):
                lines += [f"{outcome.capitalize()}: {name} {reason}" for name in names]
            elif outcome != Outcome.PAID:
                who = f"{counted(len(names), 'person', 'people')} ({some(names, 3)})"
                each = "each " if len(names) > 1 else ""
                lines.append(f"{outcome.capitalize()}: {who}: {each}{reason}")
    lines.append(f"{', '.join(counts)}.")
    if any(verdict.outcome in (Outcome.UNKNOWN, Outcome.FLAGGED) for verdict in verdicts):
        lines.append(f"`covote settle {quoted(payroll.study.folder)} NAME` takes those options.")
    return "\n".join(lines)
