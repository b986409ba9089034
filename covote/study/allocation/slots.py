"""Who holds which slot. Every function here runs inside a write transaction.

A participant keeps their slot's number for good, but the slot has one holder. It changes
hands when the holder leaves, is excluded, or idles while someone else needs it. The first to
finish a slot holds it from then on, and only a holder's votes count.
"""

import math

from sqlalchemy import Connection, bindparam, func, select

from covote.study.allocation.balance import MAX_FINISHERS
from covote.study.database.schema import UNDER_WAY, Stage, participants, slots
from covote.study.participant import Participant, people_where, read_people, update_person
from covote.study.refusals import StudyFullError

# Built once: making a statement costs more than running it, and arrivals come in crowds.
_IN_POOL = slots.c.test_run == bindparam("pool")
_OPEN = select(slots.c.number).where(_IN_POOL, slots.c.number < bindparam("among")).limit(1)
_UNHELD = _OPEN.where(slots.c.holder_id.is_(None)).order_by(slots.c.number)
_HELD = _OPEN.join(participants, participants.c.id == slots.c.holder_id).where(
    participants.c.test_run == bindparam("pool"), participants.c.stage.in_(UNDER_WAY)
)
# Whoever has done least is least likely to come back, and loses least.
_IDLE = _HELD.where(participants.c.holds_until <= bindparam("now")).order_by(
    participants.c.answered, slots.c.number
)
_QUIET = _HELD.where(participants.c.seen_at <= bindparam("since")).order_by(participants.c.seen_at)
_HOLDER = select(slots.c.holder_id).where(_IN_POOL, slots.c.number == bindparam("which"))
_SET_HOLDER = slots.update().where(_IN_POOL, slots.c.number == bindparam("which"))
_CLAIMANTS = people_where(
    participants.c.test_run == bindparam("pool"),
    participants.c.slot == bindparam("which"),
    participants.c.stage.in_([*UNDER_WAY, Stage.FINISHED]),
    participants.c.excluded_for.is_(None),
)


def free_slot(
    connection: Connection, test_run: bool, now: float, among: int | None, quiet_since: float | None
) -> int | None:
    """Of the first `among` slots: one that nobody holds, or whose holder is idle, or quiet."""
    pool = {"pool": test_run, "among": MAX_FINISHERS if among is None else among}
    number = connection.scalar(_UNHELD, pool)
    if number is None:
        number = connection.scalar(_IDLE, {**pool, "now": now})
    if number is None and quiet_since is not None:
        number = connection.scalar(_QUIET, {**pool, "since": quiet_since})
    return None if number is None else int(number)


def spare_slot(connection: Connection, test_run: bool) -> int:
    """Some slot's number, for one who goes on although all are held. Their votes are surplus."""
    places = select(func.count()).where(slots.c.test_run == test_run)
    arrivals = select(func.count()).where(participants.c.test_run == test_run)
    if not (count := connection.execute(places).scalar_one()):
        raise StudyFullError("No round is open yet.")
    return connection.execute(arrivals).scalar_one() % count


def take_slot(
    connection: Connection,
    person: Participant,
    now: float,
    among: int | None,
    quiet_since: float | None,
) -> Participant:
    """Keep or find a slot for someone who has no trials yet. In a full study they hold none."""
    if person.holds_slot:
        return person
    number = free_slot(connection, person.test_run, now, among, quiet_since)
    if number is None:
        return person
    _set_holder(connection, person.test_run, number, person.id)
    return update_person(connection, person, slot=number)


def settle_holder(connection: Connection, person: Participant, now: float) -> None:
    """Give this person's slot to whoever has the best claim, after their standing changed."""
    if person.slot is None:
        return
    slot = {"pool": person.test_run, "which": person.slot}
    holder = connection.scalar(_HOLDER, slot)
    claimants = read_people(connection, _CLAIMANTS, **slot)

    def claim(other: Participant) -> tuple[float, bool, bool, int]:
        finished_at = math.inf if other.finished_at is None else other.finished_at
        return finished_at, other.holds_until <= now, other.id != holder, -other.answered

    best = min(claimants, key=claim, default=None)
    _set_holder(connection, person.test_run, person.slot, best.id if best else None)


def _set_holder(connection: Connection, test_run: bool, number: int, holder: int | None) -> None:
    connection.execute(_SET_HOLDER, {"pool": test_run, "which": number, "holder_id": holder})
