"""Where an adaptive study stands: its estimates of accuracy so far, and whether it has stopped."""

import math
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

MIN_AUDITED = 50  # With fewer, the estimate is mostly its prior, and stops no study.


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
        at_least = math.floor(round(1000 * last.low, 6)) / 1000  # never rounded up onto a target
        estimate = (
            f"Estimated accuracy {last.mean:.1%}, and at least {at_least:.1%} with 95% "
            f"probability, as checked against {counted(last.audited, 'gold item')}."
            if last.audited >= MIN_AUDITED
            else f"Estimated accuracy {last.mean:.1%}, which is the model's own unchecked estimate."
        )
        return [estimate, *filter(None, [self._on_target(last)])]

    def _on_target(self, last: Row[Any]) -> str:
        if (met := self.state.met_target) is not None:
            fallen = " The estimate has fallen since." * (last.low < met)
            return (
                f"The target of {100 * met:g}% was met, so the study has stopped. "
                f"Those at work may finish.{fallen}"
            )
        if not self.target:
            return ""
        spent = "The budget is spent. " * (last.votes >= self.budget_answers > 0)
        if last.low < self.target or last.audited < MIN_AUDITED:
            return f"{spent}It is not 95% sure that the target of {100 * self.target:g}% is met."
        return f"The target of {100 * self.target:g}% looks met, which the next fit must confirm."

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
