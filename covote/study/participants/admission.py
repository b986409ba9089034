"""Whether there is a place for someone, and money to pay them."""

from sqlalchemy import Connection

from covote.study.allocation.adaptive_state import has_stopped
from covote.study.allocation.slots import spare_slot, take_slot
from covote.study.budget import reserve
from covote.study.database import get_fact, set_fact
from covote.study.database.schema import Listing
from covote.study.launch import Launch, read_launch
from covote.study.participant import Participant, update_person
from covote.study.refusals import (
    ClosedError,
    EndedError,
    NoRoomError,
    StudyFullError,
    UnlistedError,
)

# A service sends a replacement as soon as someone gives up, long before they count as idle.
QUIET_SECONDS = 60


def entry_is_paused(connection: Connection) -> bool:
    return get_fact(connection, "entry") == "paused"


def pause_entry(connection: Connection, paused: bool) -> None:
    set_fact(connection, "entry", "paused" if paused else "open")


def find_place(
    connection: Connection, person: Participant, now: float, has_consented: bool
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
            quiet_since=_quiet_since(launch, now),
        )
    if newcomer and not person.holds_slot:
        raise StudyFullError("All places are taken.")
    if person.slot is None:
        return update_person(connection, person, slot=spare_slot(connection, person.test_run))
    return person


def claim_pay(connection: Connection, person: Participant, cents: int, now: float) -> Participant:
    """Keep back what someone can earn by going on, or refuse them with nothing changed."""
    if person.listing == Listing.UNLISTED:
        raise UnlistedError("The recruiter knows of no such submission.")
    launch = None if person.test_run else read_launch(connection)
    if launch and launch.claims_have_ended(now):
        raise EndedError("The study has ended.")
    if claimed := reserve(connection, person, cents, now, _quiet_since(launch, now)):
        return claimed
    if person.consented_at is None:
        raise StudyFullError("All places are taken.")
    raise NoRoomError("Your place went to someone else while you were away.")


def _quiet_since(launch: Launch | None, now: float) -> float | None:
    return now - QUIET_SECONDS if launch and launch.by_service else None
