"""Stops counting a participant's votes, or counts them again."""

import time

from covote.study.allocation.slots import settle_holder
from covote.study.folder import Study
from covote.study.participant import update_person
from covote.study.participants.people import by_pseudonym


def set_exclusion(study: Study, pseudonym: str, reason: str | None) -> None:
    """Exclude a participant's votes and free their slot; with no reason, undo that."""
    with study.database.write() as connection:
        person = update_person(connection, by_pseudonym(connection, pseudonym), excluded_for=reason)
        settle_holder(connection, person, time.time())
