"""What a browser may learn about a trial besides its pixels, and when: advice, class, a look."""

from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, Row, select

from covote.core.errors import InputError, counted
from covote.study.database.schema import advice, items, trials
from covote.study.files.manifest import GOLD
from covote.study.folder import Study
from covote.study.participant import Participant
from covote.study.refusals import OutOfTurnError, SeenError
from covote.study.settings.procedure import Procedure
from covote.study.tasks import task_of


@dataclass(frozen=True)
class Advice:
    label: str
    percent: int | None  # its probability, if the design shows that
    first_label: str | None  # the participant's own, if they have answered


def classes_for_feedback(study: Study) -> dict[str, str]:
    """By item. A study that gives no feedback keeps every class out of the server."""
    if not any(one.feedback for one in study.settings.procedures.values()):
        return {}
    with study.database.read() as connection:
        names = list(connection.scalars(select(items.c.name)))
    gold = task_of(study).gold(names)
    if lacking := [name for name in names if name not in gold]:
        raise InputError(
            f"`feedback` needs every picture's class, and {study.folder / GOLD} lacks "
            f"{counted(len(lacking), 'item')}, such as {lacking[0]!r}. Add them, or remove it."
        )
    return gold


def advice_for(
    connection: Connection, person: Participant, procedure: Procedure, position: int
) -> Advice:
    trial = _trial(connection, person, position)
    if not procedure.advice or (procedure.advice == "after" and not trial.label):
        raise OutOfTurnError("There is no advice for this trial yet.")
    given = select(advice).filter_by(advisor=procedure.advisor, item_id=trial.item_id)
    found = connection.execute(given).one()
    percent = round(100 * found.probability) if procedure.advice_probability else None
    return Advice(found.label, percent, trial.label)


def item_for_feedback(
    connection: Connection, person: Participant, procedure: Procedure, position: int
) -> str:
    if not procedure.feedback or position >= person.answered:
        raise OutOfTurnError("There is no feedback for this trial yet.")
    return str(_trial(connection, person, position).name)


def awaits_final_answer(connection: Connection, person: Participant, procedure: Procedure) -> bool:
    if procedure.advice != "after" or not person.is_at_work:
        return False
    return _trial(connection, person, person.answered).label is not None


def take_look(connection: Connection, person: Participant, position: int, page: str) -> None:
    """Give a trial's one showing to this page, unless another has had it."""
    if (trial := _trial(connection, person, position)).shown_by != page:
        _refuse_if_seen(trial)
        theirs = trials.update().filter_by(participant_id=person.id, position=position)
        connection.execute(theirs.values(shown_by=page))


def refuse_second_look(connection: Connection, person: Participant, position: int) -> None:
    _refuse_if_seen(_trial(connection, person, position))


def _refuse_if_seen(trial: Row[Any]) -> None:
    if trial.shown_by is not None or trial.label is not None:
        raise SeenError("This picture has been shown.")


def _trial(connection: Connection, person: Participant, position: int) -> Row[Any]:
    query = select(trials, items.c.name).join(items)
    theirs = query.where(trials.c.participant_id == person.id, trials.c.position == position)
    if (trial := connection.execute(theirs).first()) is None:
        raise OutOfTurnError("There is no such trial.")
    return trial
