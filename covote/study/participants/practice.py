"""Practice trials. They show pictures of `practice.csv` with feedback, and give no vote."""

from pathlib import Path

from covote.study.files.manifest import PracticePicture
from covote.study.participant import Participant, update_person
from covote.study.participants.participation import Participation
from covote.study.participants.people import by_token
from covote.study.refusals import OutOfTurnError


def practice_picture(participation: Participation, token: str, number: int) -> Path:
    with participation.study.database.read() as connection:
        picture = _picture(participation, by_token(connection, token), number)
    return participation.practice_pictures.checked(picture)


def answer_practice(participation: Participation, token: str, number: int) -> str:
    """Return the picture's class, for the feedback."""
    with participation.study.database.write() as connection:
        person = by_token(connection, token)
        picture = _picture(participation, person, number)
        if number > person.practised:
            raise OutOfTurnError("This practice trial is not open.")
        if number == person.practised:
            person = update_person(connection, person, practised=number + 1)
            participation.stages.keep_at_work(connection, person)
    return picture.label


def _picture(participation: Participation, person: Participant, number: int) -> PracticePicture:
    if not person.is_at_work or number >= participation.stages.experiment.session.practice:
        raise OutOfTurnError("There is no such practice trial.")
    return participation.stages.easy_pictures(person.id)[number]
