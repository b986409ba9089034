"""Where an adaptive study stands: its estimates of accuracy so far, and whether it has stopped."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, Row

from covote.core.errors import counted
from covote.study.allocation.adaptive_state import (
    AdaptiveState,
    read_adaptive_state,
    read_estimates,
)


@dataclass(frozen=True)
class Outlook:
    state: AdaptiveState
    estimates: Sequence[Row[Any]]
    target: float | None
    budget_answers: int

    @property
    def stopped(self) -> bool:
        return self.state.met_target is not None

    @property
    def warnings(self) -> list[str]:
        return [line for line in (self.state.failure, *self.state.notices) if line]

    @property
    def summary(self) -> list[str]:
        if not self.estimates:
            return ["No estimate of accuracy yet. `covote serve` makes them."]
        last = self.estimates[-1]
        lines = [
            f"Estimated accuracy {last.mean:.1%}, and at least {last.low:.1%} with 95% "
            f"credibility, by an audit of {counted(last.audited, 'gold item')}."
            if last.audited
            else f"Estimated accuracy {last.mean:.1%}, by the model's own word."
        ]
        if self.stopped:
            lines.append(
                f"The target of {self.state.met_target:.1%} was met, so the study has stopped. "
                "Those at work may finish."
            )
        elif self.target:
            spent = (
                "The budget is spent, and the" if last.votes >= self.budget_answers > 0 else "The"
            )
            lines.append(f"{spent} target of {self.target:.1%} is not credibly met.")
        return lines

    def sentences(self) -> list[str]:
        return self.summary + self.warnings


def read_outlook(
    connection: Connection, test_run: bool, target: float | None, budget_answers: int
) -> Outlook:
    state, estimates = (
        read_adaptive_state(connection, test_run),
        read_estimates(connection, test_run),
    )
    return Outlook(state, estimates, target, budget_answers)
