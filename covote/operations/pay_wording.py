"""A payment run in words, for the command and the dashboard alike."""

from collections import defaultdict

from covote.core.errors import counted, some
from covote.core.money import money
from covote.core.times import moment
from covote.operations.pay import PayLine, PayRun
from covote.payment.reconcile import Outcome


def amounts(run: PayRun) -> list[tuple[str, str, str]]:
    """Who gets what, and why."""
    return [
        (line.name, money(cents, run.currency), line.why)
        for line in run.lines
        if (cents := line.cents or (max(line.left, 0) if run.by_hand else 0))
    ]


def sums(run: PayRun) -> str:
    moves, fees, total, due = (
        money(cents, run.currency) for cents in (run.moves, run.fees, run.total, run.due)
    )
    if run.by_hand:
        return f"Marked as paid: {moves}. Due: {due}."
    return f"To pay: {moves}, and {fees} in fees: {total} in all."


def tally(run: PayRun) -> list[str]:
    """Every count is there, also when it is nought."""
    sentences = []
    undecided = [line for line in run.lines if not run.done or line.outcome != Outcome.PAID]
    if deadlines := [line.deadline for line in undecided if line.deadline]:
        sentences.append(
            f"{run.service} approves undecided submissions by itself, the first on "
            f"{moment(min(deadlines))}."
        )
    counts = []
    for outcome in Outcome:
        by_reason = defaultdict(list)
        for line in run.lines:
            if line.outcome == outcome:
                by_reason[line.reason + _remedy(line)].append(line.name)
        label = "to pay" if outcome == Outcome.PAID and not run.done else outcome
        counts.append(f"{sum(map(len, by_reason.values())):,} {label}")
        for reason, names in by_reason.items():
            if outcome in (Outcome.UNKNOWN, Outcome.FLAGGED):
                sentences += [f"{outcome.capitalize()}: {name} {reason}" for name in names]
            elif outcome != Outcome.PAID:
                who = f"{counted(len(names), 'person', 'people')} ({some(names, 3)})"
                each = "each " if len(names) > 1 else ""
                sentences.append(f"{outcome.capitalize()}: {who}: {each}{reason}")
    return [*sentences, f"{', '.join(counts)}."]


def _remedy(line: PayLine) -> str:
    if not line.decisions:
        return ""
    *others, last = (f"--{decision}" for decision in line.decisions)
    return f"; settle with {', '.join(others)}{' or ' if others else ''}{last}"
