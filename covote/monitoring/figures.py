"""What `covote status` and the dashboard show."""

import math
from dataclasses import dataclass

from covote.monitoring.models import ModelLine
from covote.monitoring.outlook import Outlook
from covote.monitoring.prospect import Prospect
from covote.monitoring.roster import Line
from covote.payment.statement import Totals
from covote.study.launch import Launch


@dataclass(frozen=True)
class Condition:
    name: str
    votes: int
    graded: int  # those on gold items
    accuracy: float  # of those; NaN without any
    confidence: list[float]  # the shares of low, medium and high


@dataclass(frozen=True)
class Status:
    simulated: bool
    places: int
    filled: int
    funnel: dict[str, int]  # how many got at least as far as each step
    elsewhere: dict[str, int]  # where those are who did not finish, or do not count
    items_by_votes: list[int]  # how many items have 0, 1, … counted votes
    median_minutes: float  # NaN until someone has finished
    prospect: Prospect
    conditions: list[Condition]
    models: list[ModelLine]
    people: list[Line]
    money: Totals | None  # test runs have none
    launch: Launch | None
    budget: int | None  # as the server enforces it
    entry_paused: bool
    gold_fault: str
    stimulus_fault: str
    pay_is_graded: bool  # if not, what is owed lacks the accuracy bonuses
    notices: list[str]  # of changes made at the service, and of any excess over the budget
    troubles: list[str]  # with the models' scores
    outlook: Outlook | None  # of an adaptive study

    @property
    def faults(self) -> list[str]:
        """What the researcher must mend."""
        return list(filter(None, [self.gold_fault, self.stimulus_fault]))

    @property
    def recruiting(self) -> str:
        """The launch's state, but "open" only while someone can come."""
        if self.launch is None:
            return "not launched"
        if self.launch.state == "open" and self.prospect.needs_researcher:
            return "on hold"
        return "complete" if self.launch.state == "open" and self.complete else self.launch.state

    @property
    def complete(self) -> bool:
        return self.filled == self.places or bool(self.outlook and self.outlook.stopped)

    @property
    def items(self) -> int:
        return sum(self.items_by_votes)

    @property
    def votes_counted(self) -> int:
        return sum(condition.votes for condition in self.conditions)

    @property
    def votes_needed(self) -> int:
        if self.outlook:
            return self.outlook.budget_answers
        return self.items * (len(self.items_by_votes) - 1)

    @property
    def hourly_pay(self) -> int | None:
        """The median finisher's pay over the median time, in cents."""
        if not self.money or not self.median_minutes > 0 or math.isnan(self.money.median_pay):
            return None
        return round(self.money.median_pay * 60 / self.median_minutes)
