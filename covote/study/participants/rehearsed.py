"""What the holder of a study's secret may learn and do, for simulated participants only."""

import time
from typing import Any

from sqlalchemy import Connection, select

from covote.study.allocation.adaptive_state import read_adaptive_state
from covote.study.allocation.responses import tally
from covote.study.database.schema import items, trials
from covote.study.launch import read_launch
from covote.study.participant import Participant, update_person
from covote.study.participants.participation import Participation
from covote.study.participants.people import by_token
from covote.study.refusals import OutOfTurnError


def answer_key(participation: Participation, token: str, first: int = 0) -> dict[str, Any]:
    """The labels of the run's check and catch trials, and its items from the `first` trial on."""
    with participation.study.database.read() as connection:
        person = _test_run(connection, token)
        shown = select(items.c.name).join(trials).where(trials.c.participant_id == person.id)
        names = list(
            connection.scalars(shown.where(trials.c.position >= first).order_by(trials.c.position))
        )
    check, labels = participation.check, []
    if check.rules.enabled:
        pictures = check.pictures(participation.shuffle_key(person), person.check_attempts)
        labels = [picture.label for picture in pictures]
    catches = participation.stages.catch_trials(person.id)
    return {
        "check": labels,
        "items": names,
        "practice": participation.stages.experiment.session.practice,
        "catch": [(number, picture.label) for number, picture in catches.pictures.items()],
        "excluded": person.excluded_for is not None,
    }


def refit_status(participation: Participation) -> dict[str, bool]:
    """Whether refitting has yet to hear a finished test run, and whether the target is met."""
    with participation.study.database.read() as connection:
        state, given = read_adaptive_state(connection, True), tally(connection, True, time.time())
    behind = state.refitted_at is None or state.finishers != given.finishers
    if participation.stages.team:
        behind = behind or state.answers != given.answers
    return {"behind": behind and not state.failure, "stopped": state.met_target is not None}


def abandon(participation: Participation, token: str) -> None:
    """Make the run idle at once, as a real dropout is after the wait."""
    with participation.study.database.write() as connection:
        update_person(connection, _test_run(connection, token), holds_until=0)


def _test_run(connection: Connection, token: str) -> Participant:
    person = by_token(connection, token)
    launch = read_launch(connection)
    if not (person.test_run or (launch and launch.simulated)):
        raise OutOfTurnError("Only a test run can be steered.")
    return person
