"""The cap on what a study promises. Every change here runs inside a write transaction.

Each real participant has a reserve, `most_owed`: the most that they can still come to be owed.
The reserves, with fees, never exceed the budget. Someone who has gone idle keeps theirs until
another needs the money. It then lapses to what they were promised for withdrawing, and they can
go on only if the budget has room for them again.
"""

from collections.abc import Collection, Mapping

from pydantic import BaseModel
from sqlalchemy import ColumnElement, Connection, func, select

from covote.core.errors import InputError
from covote.core.money import money
from covote.study.database import get_fact, set_fact
from covote.study.database.schema import UNDER_WAY, Stage, ledger, participants
from covote.study.fees import Fees, with_approvals
from covote.study.launch import read_launch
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

Lapses = list[tuple[Participant, int]]  # whose reserve falls, and to what


class Budget(BaseModel):
    """Kept in the database, so that a running server obeys a change, and needs no service's key."""

    limit: int | None = None  # with fees
    service: str | None = None
    reward: int | None = None  # what exceeds it is paid as a bonus
    quotes: dict[int, int] = {}  # the service's fee on some sums
    strangers: dict[str, int] = {}  # reserves of people whom only the service knows, by hash
    # Rewards that the service pays unless someone steps in, where no reserve is sure to cover them.
    submitted: dict[str, int] = {}

    def cost(self, cents: int) -> int:
        fees = Fees.quoted(self.quotes) if self.quotes else Fees.listed(self.service)
        return fees.cost(cents, self.reward)

    def cost_of(self, worker_hash: str, cents: int) -> int:
        submitted = self.submitted.get(worker_hash, 0)
        return self.cost(with_approvals(cents, submitted, self.reward or 0))


def read_budget(connection: Connection) -> Budget:
    return Budget.model_validate_json(get_fact(connection, "budget") or "{}")


def update_budget(connection: Connection, settings: Settings, **changes: object) -> None:
    """Take up the limit in these settings."""
    _write(connection, _by_settings(connection, settings).model_copy(update=changes))


def reserved(connection: Connection, budget: Budget, whose: ColumnElement[bool] = _REAL) -> int:
    """The most that these participants can come to be paid, with fees."""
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
    if cents and person.stage in UNDER_WAY and (launch := read_launch(connection)):
        cents = max(cents, launch.raised_reward)
    cents = max(cents, _granted(connection, person))
    if cents and not person.test_run and (cents > person.most_owed or person.is_idle(now)):
        budget, key = read_budget(connection), person.worker_hash
        rise = budget.cost_of(key, cents) - budget.cost_of(key, person.most_owed)
        lacking, lapses = _find_room(connection, budget, rise, {key}, now, quiet_since)
        if lacking:
            return None
        _lapse(connection, lapses, now)
    if cents == person.most_owed:
        return person
    return update_person(connection, person, most_owed=cents)


def require_room(
    connection: Connection, settings: Settings, owed: Mapping[str, int], now: float
) -> Lapses:
    """Refuse to owe these sums, by workers' hashes, unless the budget has room. It only reads."""
    budget = _by_settings(connection, settings)
    people = {one.worker_hash: one for one in read_people(connection, people_where(_REAL))}
    rise = 0
    for key, cents in owed.items():
        held = people[key].most_owed if key in people else budget.strangers.get(key, 0)
        may_earn_more = key in people and people[key].stage in UNDER_WAY
        rise += budget.cost_of(key, max(cents, held) if may_earn_more else cents)
        rise -= budget.cost_of(key, held)
    lacking, lapses = _find_room(connection, budget, rise, owed, now)
    if lacking:
        limit, currency = budget.limit or 0, settings.pay.currency
        raise InputError(
            f"That would promise {money(limit + lacking, currency)} with fees, and the budget is "
            f"{money(limit, currency)}. Raise `budget` under [pay] in study.toml first."
        )
    return lapses


def make_room(
    connection: Connection, settings: Settings, owed: Mapping[str, int], now: float
) -> None:
    """For a transaction that goes on to enter these sums in the ledger."""
    _lapse(connection, require_room(connection, settings, owed, now), now)
    update_budget(connection, settings)


def follow_ledger(connection: Connection, worker_hash: str, owed: int) -> None:
    """Someone who is under way may yet earn more than this, so their reserve does not fall."""
    found = read_people(connection, people_where(participants.c.worker_hash == worker_hash))
    if not found:
        budget = read_budget(connection)
        budget.strangers[worker_hash] = owed
        _write(connection, budget)
    elif found[0].stage not in UNDER_WAY or found[0].most_owed < owed:
        update_person(connection, found[0], most_owed=owed)


def follow_submissions(connection: Connection, rewards: Mapping[str, int]) -> None:
    """Keep back these rewards, by workers' hashes, whether or not the study was done for them."""
    ended = select(participants.c.worker_hash, participants.c.most_owed).where(
        participants.c.stage.not_in(UNDER_WAY)
    )
    held, budget = dict(connection.execute(ended).all()), read_budget(connection)
    submitted = {key: cents for key, cents in rewards.items() if cents > held.get(key, 0)}
    if submitted != budget.submitted:
        _write(connection, budget.model_copy(update={"submitted": submitted}))


def is_full_with_submissions(connection: Connection, cents: int, now: float) -> bool:
    """Whether there is no room for this reserve, which the return of a submission could change."""
    budget = read_budget(connection)
    return bool(budget.submitted and _find_room(connection, budget, budget.cost(cents), (), now)[0])


def follow_rise(connection: Connection, before: int, reward: int, fee: int) -> None:
    """The service now pays this to all who submit, whatever the budget says."""
    may_submit = participants.c.finished_at.is_not(None) | participants.c.stage.in_(UNDER_WAY)
    below = participants.c.most_owed.between(before, reward)
    connection.execute(
        participants.update().where(_REAL, may_submit, below).values(most_owed=reward)
    )
    budget = read_budget(connection)
    budget.reward, budget.quotes[reward] = reward, fee
    _write(connection, budget)


def excess(connection: Connection, settings: Settings, now: float) -> int:
    """By how much the promises that cannot lapse are above the budget."""
    return _find_room(connection, _by_settings(connection, settings), 0, (), now)[0]


def lasting_reserve(person: Participant, now: float) -> int:
    """As much of a reserve as others cannot take, but for sums that the ledger grants."""
    return (
        min(person.most_owed, _for_withdrawing(person)) if person.is_idle(now) else person.most_owed
    )


def _by_settings(connection: Connection, settings: Settings) -> Budget:
    changes = {"limit": settings.pay.budget, "service": settings.recruit.service}
    return read_budget(connection).model_copy(update=changes)


def _write(connection: Connection, budget: Budget) -> None:
    set_fact(connection, "budget", budget.model_dump_json())


def _find_room(
    connection: Connection,
    budget: Budget,
    rise: int,
    spared: Collection[str],
    now: float,
    quiet_since: float | None = None,
) -> tuple[int, Lapses]:
    """What the budget lacks for this rise, once the reserves that it needs have lapsed."""
    if budget.limit is None:
        return 0, []
    if (lacking := _promised(connection, budget) + rise - budget.limit) <= 0:
        return 0, []
    launch, lapses = read_launch(connection), []
    has_ended = launch is not None and launch.claims_have_ended(now)
    for other in _idle(connection, now, quiet_since):
        kept = max(0 if has_ended else _for_withdrawing(other), _granted(connection, other))
        key = other.worker_hash
        freed = budget.cost_of(key, other.most_owed) - budget.cost_of(key, kept)
        if key not in spared and kept < other.most_owed and freed > 0:
            lapses.append((other, kept))
            if (lacking := lacking - freed) <= 0:
                return 0, lapses
    return lacking, lapses


def _promised(connection: Connection, budget: Budget) -> int:
    promised = reserved(connection, budget) + sum(map(budget.cost, budget.strangers.values()))
    for key in budget.submitted:
        own = select(participants.c.most_owed).where(participants.c.worker_hash == key)
        held = connection.scalar(own) or budget.strangers.get(key, 0)
        promised += budget.cost_of(key, held) - budget.cost(held)
    return promised


def _lapse(connection: Connection, lapses: Lapses, now: float) -> None:
    for other, kept in lapses:
        update_person(connection, other, most_owed=kept, holds_until=min(other.holds_until, now))


def _idle(connection: Connection, now: float, quiet_since: float | None) -> list[Participant]:
    """Those who lose least come first."""
    gone: ColumnElement[bool] = participants.c.holds_until <= now
    if quiet_since is not None:
        gone |= ~HOLDS_SLOT & (participants.c.seen_at <= quiet_since)
    query = people_where(
        _REAL, participants.c.stage.in_(UNDER_WAY), participants.c.most_owed > 0, gone
    )
    return sorted(read_people(connection, query), key=lambda one: (one.holds_slot, one.answered))


def _for_withdrawing(person: Participant) -> int:
    return person.terms.earned(Stage.WITHDRAWN) if person.terms else 0


def _granted(connection: Connection, person: Participant) -> int:
    """What the ledger says they are owed, as after `covote settle --owe`."""
    owed = select(ledger.c.cents).filter_by(worker_hash=person.worker_hash, event="owed")
    return connection.scalar(owed.order_by(ledger.c.id.desc()).limit(1)) or 0
