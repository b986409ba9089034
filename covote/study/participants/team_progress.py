"""What a team's members are told of the whole: how far it is, and whether more would help."""

from dataclasses import dataclass

from sqlalchemy import Connection, func, select

from covote.study.allocation.adaptive_state import read_adaptive_state
from covote.study.allocation.counting import COUNTS
from covote.study.database.schema import estimates, items, participants, priorities, trials
from covote.study.design import stored_design

# More answers add little once the best few are each expected to put so few labels right.
BEST, LITTLE_GAIN = 20, 0.025
# One more vote seldom overturns a lone one, though two would. So the gains count only where the
# labels are good already, or the pictures have had several answers each.
GOOD_ACCURACY, SEVERAL_ANSWERS = 0.9, 3
# With fewer answers, the model knows too little of the team to say that or an accuracy.
MIN_ANSWERS, MIN_ANSWERS_A_CLASS = 20, 5


@dataclass(frozen=True)
class TeamProgress:
    classes: list[str]  # as they are now
    answers: int
    pictures: int
    pictures_answered: int
    accuracy: float | None
    audited: int  # how many known labels that estimate was checked against
    enough: bool


def team_progress(connection: Connection, test_run: bool) -> TeamProgress:
    answers, answered = connection.execute(
        select(func.count(), func.count(trials.c.item_id.distinct()))
        .select_from(participants.join(trials))
        .where(participants.c.test_run == test_run, COUNTS, trials.c.label.is_not(None))
    ).one()
    pictures = connection.execute(select(func.count()).select_from(items)).scalar_one()
    classes = stored_design(connection).classes
    latest = select(estimates).filter_by(test_run=test_run).order_by(estimates.c.number.desc())
    estimate = connection.execute(latest.limit(1)).first()
    needed = min(max(MIN_ANSWERS, MIN_ANSWERS_A_CLASS * len(classes)), pictures)
    if estimate is None or estimate.votes < needed:
        return TeamProgress(classes, answers, pictures, answered, None, 0, enough=False)
    is_far = estimate.mean >= GOOD_ACCURACY or estimate.votes >= SEVERAL_ANSWERS * pictures
    state = read_adaptive_state(connection, test_run)
    # A gain includes what an answer teaches the classifier, but only a wrong label can be mended.
    few_are_wrong = (1 - estimate.mean) * pictures <= LITTLE_GAIN * BEST
    adds_little = (
        is_far and not state.failure and (few_are_wrong or _gains_are_small(connection, test_run))
    )
    enough = state.met_target is not None or adds_little
    return TeamProgress(
        classes, answers, pictures, answered, estimate.mean, estimate.audited, enough
    )


def _gains_are_small(connection: Connection, test_run: bool) -> bool:
    queue = select(priorities.c.gain).filter_by(test_run=test_run, probe=False)
    best = queue.where(priorities.c.room > 0).order_by(priorities.c.gain.desc()).limit(BEST)
    gains = connection.scalars(best).all()
    return bool(sum(gains) <= LITTLE_GAIN * len(gains))
