"""Settles the entries that the service could not be asked about when they were made."""

from collections.abc import Set
from dataclasses import asdict

from sqlalchemy import Connection

from covote.study.allocation.slots import settle_holder
from covote.study.budget import reserve
from covote.study.database.schema import UNDER_WAY, Listing, participants
from covote.study.folder import Study
from covote.study.participant import Participant, people_where, read_people, update_person
from covote.study.terms import Terms

# A submission exists before its owner gets the study's address, but lists can lag.
LIST_LAG_SECONDS = 60
UNLISTED = "the recruiter lists no submission of theirs"

_OPEN = people_where(participants.c.listing.is_not(None))


def settle_entries(study: Study, listed_worker_ids: Set[str], asked_at: float) -> None:
    """Follow the service's complete list, which was asked for at that time."""
    listed = {study.hash_worker(worker_id) for worker_id in listed_worker_ids}
    offered = Terms.offered(study.settings.pay)
    with study.database.write() as connection:
        for person in read_people(connection, _OPEN):
            if person.worker_hash in listed:
                confirm_entry(connection, person, offered, asked_at)
            elif person.listing == Listing.UNCONFIRMED and (
                person.arrived_at <= asked_at - LIST_LAG_SECONDS
            ):
                _strike_off(connection, person, asked_at)


def confirm_entry(
    connection: Connection, person: Participant, offered: Terms, now: float
) -> Participant:
    """Someone who was struck off counts again, and is owed their pay if the budget has room."""
    if person.listing == Listing.UNLISTED:
        if person.excluded_for == UNLISTED:
            person = update_person(connection, person, excluded_for=None)
            settle_holder(connection, person, now)
        # Those under way claim their pay with their next step.
        due = 0 if person.stage in UNDER_WAY else offered.earned(person.outcome)
        if person.terms and reserve(connection, person, due, now):
            update_person(connection, person, terms=asdict(offered))
    return update_person(connection, person, listing=None)


def _strike_off(connection: Connection, person: Participant, now: float) -> None:
    person = update_person(
        connection,
        person,
        listing=Listing.UNLISTED,
        excluded_for=person.excluded_for or UNLISTED,
        terms=person.terms and asdict(Terms(person.terms.currency, 0, 0, 0, 0)),
        holds_until=0,
    )
    reserve(connection, person, 0, now)
    settle_holder(connection, person, now)
