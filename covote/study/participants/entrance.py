"""Finds or makes an entrant's record, and keeps out whoever cannot show that it is theirs."""

from collections.abc import Callable

from sqlalchemy import Connection, bindparam, select

from covote.study.database import Database
from covote.study.database.schema import Listing, barred
from covote.study.participant import Participant, update_person
from covote.study.participants.confirmation import confirm_entry
from covote.study.participants.identity import Credentials, Identity, is_unclaimed
from covote.study.participants.people import add_person, by_identity, new_secrets
from covote.study.refusals import BarredError, UnlistedError, UsedLinkError
from covote.study.terms import Terms

_BARRED = select(barred).where(barred.c.worker_hash.in_([bindparam("exact"), bindparam("folded")]))


def ask_service(
    database: Database, identity: Identity, credentials: Credentials, limit: Callable[[], None]
) -> bool | None:
    """Whether the service sent this entrant; None if it was not asked. No lock is held."""
    if credentials.confirm is None:
        return None
    with database.read() as connection:
        person = by_identity(connection, identity)
    if person and person.listing != Listing.UNLISTED and credentials.prove(person):
        return None
    limit()
    if (confirmed := credentials.confirm()) is False:
        raise UnlistedError("The recruiter knows of no such submission.")
    return confirmed


def register(
    connection: Connection,
    identity: Identity,
    credentials: Credentials,
    confirmed: bool | None,
    now: float,
) -> Participant:
    hashes = {"exact": identity.worker_hash, "folded": identity.folded_hash}
    if connection.scalar(_BARRED, hashes):
        raise BarredError("You took part in an earlier part of this study.")
    return add_person(
        connection,
        identity,
        arrived_at=now,
        entered_as=credentials.submission,
        browser=credentials.browser,
        listing=Listing.UNCONFIRMED if credentials.confirm and not confirmed else None,
    )


def recognise(
    connection: Connection,
    person: Participant,
    identity: Identity,
    credentials: Credentials,
    confirmed: bool | None,
    offered: Terms,
    now: float,
) -> Participant:
    """Let someone back into their record, or refuse them."""
    vouched_for = confirmed and credentials.submission
    is_visitor = identity.is_secret and person.holds_key  # their id is in the browser's history
    if not (is_visitor or vouched_for or credentials.prove(person)):
        if not is_unclaimed(person):
            raise UsedLinkError("This link has been used. Go on with your private link.")
        if person.holds_key:  # whoever opened the link before must not follow them in
            person = update_person(connection, person, **new_secrets())
    if confirmed and person.listing:
        person = confirm_entry(connection, person, offered, now)
    if person.listing == Listing.UNLISTED:
        raise UnlistedError("The recruiter knows of no such submission.")
    if person.erased_at:
        return person
    submission = credentials.submission or person.entered_as
    return update_person(connection, person, holds_key=True, entered_as=submission)
