"""Practice and catch trials. Both show pictures of `practice.csv`, and neither gives a vote."""

import random
from pathlib import Path
from typing import Literal

from covote.study.files.manifest import PracticePicture
from covote.study.participant import Participant, update_person
from covote.study.participants.catching import apply_catch_rule
from covote.study.participants.participation import Participation
from covote.study.participants.people import by_token
from covote.study.refusals import OutOfTurnError

Kind = Literal["practice", "catch"]


def extra_pictures(
    participation: Participation, person: Participant, kind: Kind
) -> list[PracticePicture]:
    """From the two ends of one order, so that they differ while the pictures last."""
    pool, session = participation.check.pool, participation.study.settings.session
    order = random.Random(f"extra {participation.shuffle_key(person)}").sample(pool, len(pool))
    return order[: session.practice] if kind == "practice" else order[::-1][: session.catch]


def extra_picture(participation: Participation, token: str, kind: Kind, number: int) -> Path:
    with participation.study.database.read() as connection:
        picture = _picture(participation, by_token(connection, token), kind, number)
    return participation.practice_pictures.checked(picture)


def answer_practice(participation: Participation, token: str, number: int) -> str:
    """Return the picture's class, for the feedback."""
    with participation.study.database.write() as connection:
        person = by_token(connection, token)
        picture = _picture(participation, person, "practice", number)
        if number > person.practised:
            raise OutOfTurnError("This practice trial is not open.")
        if number == person.practised:
            person = update_person(connection, person, practised=number + 1)
            participation.stages.keep_at_work(connection, person)
    return picture.label


def answer_catch(participation: Participation, token: str, number: int, label: str) -> None:
    stages = participation.stages
    with participation.study.database.write() as connection:
        person = by_token(connection, token)
        picture, before = _picture(participation, person, "catch", number), person.catches or []
        if number > len(before):
            raise OutOfTurnError("This catch trial is not open.")
        if number == len(before):
            catches, session = [*before, label == picture.label], stages.experiment.session
            apply_catch_rule(connection, person, session, stages.clock(), catches)


def _picture(
    participation: Participation, person: Participant, kind: Kind, number: int
) -> PracticePicture:
    pictures = extra_pictures(participation, person, kind)
    if not person.is_at_work or number >= len(pictures):
        raise OutOfTurnError(f"There is no such {kind} trial.")
    return pictures[number]
