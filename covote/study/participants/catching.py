"""Catch trials: where they come, and the rule that excludes someone who misses too many."""

import random

from sqlalchemy import Connection

from covote.study.allocation.slots import settle_holder
from covote.study.participant import Participant, update_person
from covote.study.settings.procedure import Session

EXCLUDED_FOR = "catch trials"


def catch_places(shuffle_key: str, session: Session, trials: int) -> list[int]:
    """The trial that each comes before: one at random in each equal part of the session."""
    rng, parts = random.Random(f"catch {shuffle_key}"), session.catch
    return [rng.randrange(n * trials // parts, (n + 1) * trials // parts) for n in range(parts)]


def apply_catch_rule(
    connection: Connection,
    person: Participant,
    session: Session,
    now: float,
    catches: list[bool] | None,
) -> Participant:
    """Store whether each was right so far. For a finisher, any that they skipped was missed.

    The miss that breaks the rule frees their slot. They go on, and their pay is as it was.
    """
    if session.catch_misses is None:
        return person
    catches = list(catches or ())
    if person.finished_at is not None:
        catches += [False] * (session.catch - len(catches))
    breaks = (person.catches or []).count(False) <= session.catch_misses < catches.count(False)
    reason = EXCLUDED_FOR if breaks and person.excluded_for is None else person.excluded_for
    person = update_person(connection, person, catches=catches, excluded_for=reason)
    if breaks:
        settle_holder(connection, person, now)
    return person
