"""Catch trials: where they come, and the rule that excludes someone who misses too many.

A browser asks for trials by their *number* in the session, which counts the catch trials too, so
that its requests cannot tell them from the others. The table `trials` has only the others, by
their *position*.
"""

import random
from dataclasses import dataclass
from typing import Self

from sqlalchemy import Connection

from covote.study.allocation.slots import settle_holder
from covote.study.files.manifest import PracticePicture
from covote.study.participant import Participant, update_person
from covote.study.settings.procedure import Session

EXCLUDED_FOR = "catch trials"


@dataclass(frozen=True)
class CatchTrials:
    """One participant's."""

    pictures: dict[int, PracticePicture]  # by number

    @classmethod
    def draw(cls, shuffle_key: str, pictures: list[PracticePicture], trials: int) -> Self:
        """One comes at random in each equal part of the session, and never last."""
        rng, parts = random.Random(f"catch {shuffle_key}"), len(pictures)
        return cls(
            {
                rng.randrange(n * trials // parts, (n + 1) * trials // parts) + n: picture
                for n, picture in enumerate(pictures)
            }
        )

    def position(self, number: int) -> int:
        """How many of the trials before this one are no catch trials."""
        return number - sum(catch < number for catch in self.pictures)


def apply_catch_rule(
    connection: Connection, person: Participant, session: Session, now: float, right: list[bool]
) -> None:
    """Store whether each of their next catch trials was right.

    The miss that breaks the rule frees their slot. They go on, and their pay is as it was.
    """
    before = person.catches or []
    catches = before + right
    breaks = before.count(False) <= (session.catch_misses or 0) < catches.count(False)
    reason = EXCLUDED_FOR if breaks and person.excluded_for is None else person.excluded_for
    person = update_person(connection, person, catches=catches, excluded_for=reason)
    if breaks:
        settle_holder(connection, person, now)
