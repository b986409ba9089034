"""The cap on what a study promises. Every change here runs inside a write transaction.

Each real participant has a reserve, `most_owed`: the most that they can still come to be owed.
The reserves, with fees, never exceed the budget. Someone who has gone idle keeps theirs until
another needs the money. It then lapses to what they were promised for withdrawing, and they can
go on only if the budget has room for them again.
"""

from pydantic import BaseModel
from sqlalchemy import ColumnElement, Connection, func, select

from covote.study.database import get_fact, set_fact
from covote.study.database.schema import UNDER_WAY, Stage, ledger, participants
from covote.study.fees import Fees
from covote.study.participant import (
    HOLDS_SLOT,
    Participant,
    people_where,
    read_people,
    update_person,
)
from covote.study.settings import Settings

_REAL = ~participants.c.test_run
_RESERVES = select(participants.c.most_owed, func.count()).group_by(participants.c.most_owed)


class Budget(BaseModel):
    """Kept in the database, so that a running server obeys a change, and needs no service's key."""

    limit: int | None = None  # with fees
    service: str | None = None
    reward: int | None = None  # what exceeds it is paid as a bonus
    quotes: dict[int, int] = {}  # the service's fee on some sums

    def cost(self, cents: int) -> int:
        fees = Fees.quoted(self.quotes) if self.quotes else Fees.listed(self.service)
        return fees.cost(cents, self.reward)


def read_budget(connection: Connection) -> Budget:
    return Budget.model_validate_json(get_fact(connection, "budget") or "{}")


def update_budget(connection: Connection, settings: Settings, **changes: object) -> None:
    """Take up the limit in these settings."""
    changes |= {"limit": settings.pay.budget, "service": settings.recruit.service}
    set_fact(
        connection, "budget", read_budget(connection).model_copy(update=changes).model_dump_json()
    )


def reserved(connection: Connection, budget: Budget, whose: ColumnElement[bool] = _REAL) -> int:
    """The most that the study can come to pay, with fees."""
    reserves = connection.execute(_RESERVES.where(whose))
    return sum(budget.cost(cents) * people for cents, people in reserves)


def reserve(
    connection: Connection,
    person: Participant,
    cents: int,
    now: float,
    quiet_since: float | None = None,
) -> Participant | None:
    """Set a person's reserve. If the budget has no room for it, change and return nothing.

    Those who have lost their slot and been quiet since `quiet_since` count as idle.
    """
    cents = max(cents, _granted(connection, person))
    asks = cents > person.most_owed or (person.is_idle(now))
    if (
        cents
        and asks
        and not person.test_run
        and not _make_room(connection, person, cents, now, quiet_since)
    ):
        return None
    return (
        person if cents == person.most_owed else update_person(connection, person, most_owed=cents)
    )


def _make_room(
    connection: Connection, person: Participant, cents: int, now: float, quiet_since: float | None
) -> bool:
    budget = read_budget(connection)
    if budget.limit is None:
        return True
    rise = budget.cost(cents) - budget.cost(person.most_owed)
    lacking = reserved(connection, budget) + rise - budget.limit
    lapses = []
    for other in _idle(connection, now, quiet_since) if lacking > 0 else ():
        if (
            lacking > 0
            and other.id != person.id
            and (kept := _kept(connection, other)) < other.most_owed
        ):
            lacking -= budget.cost(other.most_owed) - budget.cost(kept)
            lapses.append((other, kept))
    if lacking > 0:
        return False
    for other, kept in lapses:
        update_person(connection, other, most_owed=kept, holds_until=min(other.holds_until, now))
    return True


def _idle(connection: Connection, now: float, quiet_since: float | None) -> list[Participant]:
    """Those who lose least come first."""
    gone: ColumnElement[bool] = participants.c.holds_until <= now
    if quiet_since is not None:
        gone |= ~HOLDS_SLOT & (participants.c.seen_at <= quiet_since)
    query = people_where(
        _REAL, participants.c.stage.in_(UNDER_WAY), participants.c.most_owed > 0, gone
    )
    return sorted(read_people(connection, query), key=lambda one: (one.holds_slot, one.answered))


def _kept(connection: Connection, person: Participant) -> int:
    promised = person.terms.earned(Stage.WITHDRAWN) if person.terms else 0
    return max(promised, _granted(connection, person))


def _granted(connection: Connection, person: Participant) -> int:
    """What the ledger says they are owed, as after `covote settle --owe`."""
    owed = select(ledger.c.cents).filter_by(worker_hash=person.worker_hash, event="owed")
    return connection.scalar(owed.order_by(ledger.c.id.desc()).limit(1)) or 0
