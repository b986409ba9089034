"""Grades finishers' answers against the gold, for the accuracy bonus."""

from collections.abc import Iterable
from dataclasses import dataclass

from sqlalchemy import Connection, select

from covote.core.errors import InputError
from covote.study.database.schema import items, trials
from covote.study.design import stored_design
from covote.study.files.manifest import GOLD
from covote.study.folder import Study
from covote.study.participant import Participant
from covote.study.tasks import task_of

IDS_A_QUERY = 500


@dataclass
class Marks:
    right: int = 0
    graded: int = 0
    trouble: str = ""  # why nothing can be graded


def bonus_gold(study: Study, connection: Connection) -> dict[str, str]:
    """A bonus for accuracy means nothing without some."""
    names = list(connection.scalars(select(items.c.name)))
    if gold := task_of(study, stored_design(connection)).gold(names):
        return gold
    raise InputError(
        f"The accuracy bonus needs pictures of known class, and {study.folder / GOLD} is missing "
        "or lists none."
    )


class Grader:
    """It reads the gold once, and each finisher's answers once. New gold needs a new one."""

    def __init__(self, study: Study) -> None:
        self._study = study
        self._gold: dict[str, str] | None = None
        self._marks: dict[int, Marks] = {}

    def marks(self, connection: Connection, people: Iterable[Participant]) -> dict[int, Marks]:
        """By id, for the finishers who were promised a bonus."""
        due = [
            one.id for one in people if one.finished_at and one.terms and one.terms.accuracy_bonus
        ]
        new = [person for person in due if person not in self._marks]
        for start in range(0, len(new), IDS_A_QUERY):
            self._marks |= self._grade(connection, new[start : start + IDS_A_QUERY])
        return {person: self._marks[person] for person in due}

    def _grade(self, connection: Connection, people: list[int]) -> dict[int, Marks]:
        if self._gold is None:
            try:
                self._gold = bonus_gold(self._study, connection)
            except InputError as error:  # which must not hold up anything but these bonuses
                return {person: Marks(trouble=str(error)) for person in people}
        answers = select(trials.c.participant_id, items.c.name, trials.c.label).join(items)
        marks = {person: Marks() for person in people}
        for person, item, label in connection.execute(
            answers.where(trials.c.participant_id.in_(people))
        ):
            if item in self._gold:
                marks[person].graded += 1
                marks[person].right += label == self._gold[item]
        return marks
