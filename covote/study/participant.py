"""A participant's record, as a typed value. It is a snapshot: a change returns a new one."""

from dataclasses import dataclass, fields
from typing import Any

from sqlalchemy import ColumnElement, Connection, Executable, Select, bindparam, select

from covote.study.database.schema import UNDER_WAY, Stage, participants, slots
from covote.study.terms import Terms


@dataclass(frozen=True, slots=True)
class Participant:
    """The table `participants` explains the columns."""

    id: int
    test_run: bool
    worker_id: str | None
    worker_hash: str
    pseudonym: str
    token: str
    completion_code: str
    stage: Stage
    slot: int | None
    holds_slot: bool
    holds_until: float
    check_attempts: int
    answered: int
    closed: bool  # whether the closing questions are behind them
    excluded_for: str | None
    arrived_at: float
    consented_at: float | None
    started_at: float | None
    finished_at: float | None
    withdrawn_at: float | None
    terms: Terms | None
    most_owed: int
    handed_in_as: str | None
    seen_at: float
    erased_at: float | None
    entered_as: str | None
    listing: str | None
    browser: str | None
    holds_key: bool
    check_labels: list[str] | None
    in_team: bool
    group: str | None
    practised: int
    catches: list[bool] | None

    @property
    def is_at_work(self) -> bool:
        """Whether their trials are open."""
        return self.stage == Stage.WORKING and self.started_at is not None

    @property
    def trials_done(self) -> int:
        """With catch trials, which `answered` leaves out."""
        return self.answered + len(self.catches or ())

    @property
    def outcome(self) -> Stage:
        """The stage that decides their pay. Withdrawing after the last trial forfeits none."""
        return self.stage if self.finished_at is None else Stage.FINISHED

    @property
    def minutes(self) -> float | None:
        """How long a finisher took, from consent to the last answer."""
        if self.finished_at is None or self.consented_at is None:
            return None
        return (self.finished_at - self.consented_at) / 60

    def is_idle(self, now: float) -> bool:
        return self.stage in UNDER_WAY and self.holds_until <= now


HOLDS_SLOT = (
    select(slots.c.number)
    .where(slots.c.holder_id == participants.c.id)
    .correlate(participants)
    .exists()
)
_DERIVED = {"holds_slot": HOLDS_SLOT, "closed": participants.c.closing_answers.is_not(None)}
_COLUMNS = [
    {**participants.c, **_DERIVED}[field.name].label(field.name) for field in fields(Participant)
]
_RECORDS = select(*_COLUMNS).order_by(participants.c.id)
_BY_ID = _RECORDS.where(participants.c.id == bindparam("person"))
_UPDATE = participants.update().where(participants.c.id == bindparam("person")).returning(*_COLUMNS)


def people_where(*conditions: ColumnElement[bool]) -> Select[Any]:
    """A query for `read_people`. Build it once where it is run often."""
    return _RECORDS.where(*conditions)


def read_people(connection: Connection, query: Executable, **values: Any) -> list[Participant]:
    """In order of arrival."""
    people = []
    for row in connection.execute(query, values).mappings():
        terms = Terms(**row["terms"]) if row["terms"] else None
        people.append(Participant(**{**row, "stage": Stage(row["stage"]), "terms": terms}))
    return people


def reread(connection: Connection, person_id: int) -> Participant:
    [person] = read_people(connection, _BY_ID, person=person_id)
    return person


def update_person(connection: Connection, person: Participant, **values: Any) -> Participant:
    [changed] = read_people(connection, _UPDATE, person=person.id, **values)
    return changed
