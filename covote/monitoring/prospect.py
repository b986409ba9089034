"""Whether more finishers can be expected, and when."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from sqlalchemy import Connection, func, select

from covote.core.errors import counted
from covote.core.times import duration
from covote.study.allocation.counting import counts
from covote.study.budget import read_budget
from covote.study.database.schema import UNDER_WAY, postings
from covote.study.launch import Launch, read_launch
from covote.study.participant import Participant
from covote.study.participants.admission import entry_is_paused
from covote.study.settings import Settings

PACE_SECONDS = 3600  # the time left follows from the finishers of this long


@dataclass(frozen=True)
class Prospect:
    headline: str  # the time left, or a word for why none can be given
    detail: str
    minutes: float = math.nan
    needs_researcher: bool = False  # nobody new comes until they act


@dataclass(frozen=True)
class Supply:
    """What brings participants, by Covote's own records. Nothing restricts test runs."""

    launch: Launch | None = None
    entry_paused: bool = False
    unoffered: int = 0  # finishers who are wanted, and for whom no place is on offer
    unfunded: bool = False  # whether the budget cannot pay one more

    @classmethod
    def read(
        cls, connection: Connection, settings: Settings, people: Sequence[Participant], now: float
    ) -> Self:
        launch, budget, unoffered = read_launch(connection), read_budget(connection), 0
        if launch and (launch.by_service or settings.recruit.links.single_use):
            public = select(func.sum(postings.c.places)).where(postings.c.only_for.is_(None))
            # A service offers a dropout's place again by itself, but a link stays used.
            lost = sum(
                bool(person.finished_at if launch.by_service else person.consented_at)
                for person in people
                if not (counts(person) or _at_work(person, now))
            )
            unoffered = max(launch.places + lost - (connection.scalar(public) or 0), 0)
        ended = sum(budget.cost(one.most_owed) for one in people if one.stage not in UNDER_WAY)
        needed = ended + budget.cost(settings.pay.most)
        unfunded = budget.limit is not None and needed > budget.limit
        return cls(launch, entry_is_paused(connection), unoffered, unfunded)


def prospect_of(
    supply: Supply, places: int, finishers: Sequence[Participant], target_met: bool, now: float
) -> Prospect:
    launch = supply.launch
    wanted = min(launch.places, places) if launch else places
    if not places:
        return Prospect("Not begun", "The study has no questions yet.")
    if len(finishers) >= places:
        return Prospect("Done", "Every place is filled.", 0)
    if target_met:
        return Prospect("Stopped", "The target was met, so the other places are not needed.", 0)
    if launch and launch.state == "closed":
        return Prospect("Closed", "Recruiting has ended.")
    if launch and launch.state != "open":
        return Prospect("Paused", "Nobody new comes until you resume recruiting.")
    if supply.entry_paused:
        return Prospect("Paused", "Nobody new gets in until you resume entry.")
    if obstacle := _obstacle(supply, places, wanted, len(finishers)):
        return Prospect("On hold", obstacle, needs_researcher=True)
    lately = [person for person in finishers if (person.finished_at or 0) > now - PACE_SECONDS]
    if not lately:
        return Prospect("Unknown", "Nobody has finished in the last hour.")
    began = max(min(person.arrived_at for person in lately), now - PACE_SECONDS)
    minutes = max((wanted - len(finishers)) * (now - began) / len(lately) / 60, 1)
    goal = f"Until {wanted:,} have finished, at" if wanted < places else "At"
    return Prospect(duration(minutes), f"{goal} the last hour's pace.", minutes)


def _obstacle(supply: Supply, places: int, wanted: int, filled: int) -> str:
    if supply.unfunded:
        return "The budget cannot pay another finisher. Raise it, and top up."
    if filled >= wanted:
        return f"You asked for {counted(wanted, 'finisher')}. Top up to get all {places:,}."
    if supply.unoffered:
        return f"Nobody will come for {counted(supply.unoffered, 'lost place')} until you top up."
    return ""


def _at_work(person: Participant, now: float) -> bool:
    return person.stage in UNDER_WAY and not person.is_idle(now)
