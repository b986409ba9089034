"""Whether there is a place for someone, and money to pay them."""

from sqlalchemy import Connection, bindparam, func, select

from covote.study.allocation.adaptive_state import has_stopped
from covote.study.allocation.slots import spare_slot, take_slot
from covote.study.database import get_fact, set_fact
from covote.study.database.schema import UNDER_WAY, participants
from covote.study.launch import read_launch
from covote.study.participant import HOLDS_SLOT, Participant, update_person
from covote.study.refusals import ClosedError, StudyFullError
from covote.study.settings.pay import Pay

# A service sends a replacement as soon as someone gives up, long before they count as idle.
QUIET_SECONDS = 60

_AT_WORK = (participants.c.holds_until > bindparam("now")) & HOLDS_SLOT
_OWED = select(func.sum(participants.c.most_owed)).where(~participants.c.test_run)
_PROMISED = _OWED.where(participants.c.stage.not_in(UNDER_WAY) | _AT_WORK)


def entry_is_paused(connection: Connection) -> bool:
    return get_fact(connection, "entry") == "paused"


def pause_entry(connection: Connection, paused: bool) -> None:
    set_fact(connection, "entry", "paused" if paused else "open")


def find_place(
    connection: Connection, person: Participant, pay: Pay, now: float, has_consented: bool
) -> Participant:
    """Give a slot to someone who has no trials yet. Whoever consented before may always go on."""
    launch = None if person.test_run else read_launch(connection)
    newcomer = not (has_consented or person.test_run)
    if newcomer and not person.holds_slot:
        # A service is closed at its own end, and whoever it has already sent is let in.
        door_shut = not (launch and launch.by_service) and (
            (launch and launch.state != "open") or has_stopped(connection, False)
        )
        if door_shut or entry_is_paused(connection):
            raise ClosedError("The study takes no newcomers now.")
    if person.excluded_for is None:
        person = take_slot(
            connection,
            person,
            now,
            among=launch.places if launch else None,
            quiet_since=now - QUIET_SECONDS if launch and launch.by_service else None,
        )
    cap = launch.pay_cap if launch else pay.budget
    if newcomer and (
        not person.holds_slot or (cap is not None and _over_budget(connection, cap, now))
    ):
        raise StudyFullError("All places are taken.")
    if person.slot is None:
        return update_person(connection, person, slot=spare_slot(connection, person.test_run))
    return person


def _over_budget(connection: Connection, cap: int, now: float) -> bool:
    """By what those who have ended are owed, and the most that those at work can earn."""
    if (connection.scalar(_OWED) or 0) <= cap:
        return False  # even with the idle, which is quicker to add up
    return bool((connection.scalar(_PROMISED, {"now": now}) or 0) > cap)
