"""One participant's record and trials, for the researcher to look through."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Row, select

from covote.study.database.schema import Stage, items, participants, trials
from covote.study.design import stored_design
from covote.study.folder import Study
from covote.study.gold import gold_or_fault
from covote.study.participant import Participant
from covote.study.participants.people import by_pseudonym
from covote.study.tasks import task_of


@dataclass(frozen=True)
class Trail:
    person: Participant
    trials: Sequence[Row[Any]]
    replies: dict[str, str]
    gold: dict[str, str]


def trail(study: Study, pseudonym: str) -> Trail:
    """Whoever withdrew shows no answers here, as in an export."""
    with study.database.read() as connection:
        person = by_pseudonym(connection, pseudonym)
        if person.stage == Stage.WITHDRAWN:
            return Trail(person, [], {}, {})
        answered = connection.execute(
            select(trials, items.c.name, items.c.condition)
            .join(items)
            .where(trials.c.participant_id == person.id, trials.c.label.is_not(None))
            .order_by(trials.c.position)
        ).all()
        design, names = stored_design(connection), list(connection.scalars(select(items.c.name)))
        replies = connection.scalar(select(participants.c.closing_answers).filter_by(id=person.id))
    gold, _ = gold_or_fault(task_of(study, design), names)  # every page names the fault
    return Trail(person, answered, replies or {}, gold)
