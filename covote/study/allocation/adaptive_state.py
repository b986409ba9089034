"""What refitting has found so far, for the real participants or for the test runs."""

from collections.abc import Sequence
from typing import Any

from pydantic import BaseModel
from sqlalchemy import Connection, Row, func, select

from covote.study.database import get_fact, set_fact
from covote.study.database.schema import estimates, priorities

MAX_POINTS = 200


class AdaptiveState(BaseModel):
    refitted_at: float | None = None
    finishers: int = 0  # whom the last refit had heard
    answers: int = 0  # and how many answers
    met_target: float | None = None  # Once set, the study has stopped.
    closed: bool = False  # whether the recruiter has confirmed that
    failure: str = ""  # of the last attempt to refit
    notices: list[str] = []


def read_adaptive_state(connection: Connection, test_run: bool) -> AdaptiveState:
    return AdaptiveState.model_validate_json(get_fact(connection, _fact(test_run)) or "{}")


def update_adaptive_state(connection: Connection, test_run: bool, **changes: Any) -> None:
    state = read_adaptive_state(connection, test_run).model_copy(update=changes)
    set_fact(connection, _fact(test_run), state.model_dump_json())


def has_stopped(connection: Connection, test_run: bool) -> bool:
    return read_adaptive_state(connection, test_run).met_target is not None


def follow_target(connection: Connection, target: float | None) -> None:
    """A stopped study goes on if its target has been raised or dropped."""
    for test_run in (False, True):
        met = read_adaptive_state(connection, test_run).met_target
        if met is not None and (target is None or target > met):
            update_adaptive_state(connection, test_run, met_target=None)


def forget_adaptive_state(connection: Connection) -> None:
    for table in (priorities, estimates):
        connection.execute(table.delete())
    for test_run in (False, True):
        set_fact(connection, _fact(test_run), "")


def read_estimates(connection: Connection, test_run: bool) -> Sequence[Row[Any]]:
    """In order of time, thinned to about `MAX_POINTS`, with the first and the last."""
    ours = estimates.c.test_run == test_run
    last = connection.scalar(select(func.max(estimates.c.number)).where(ours)) or 0
    kept = (estimates.c.number % (last // MAX_POINTS + 1) == 0) | (estimates.c.number == last)
    return connection.execute(
        select(estimates).where(ours, kept).order_by(estimates.c.number)
    ).all()


def add_estimate(connection: Connection, test_run: bool, **values: float) -> None:
    earlier = select(func.count()).where(estimates.c.test_run == test_run)
    number = connection.execute(earlier).scalar_one()
    connection.execute(estimates.insert().values(test_run=test_run, number=number, **values))


def _fact(test_run: bool) -> str:
    return "test course" if test_run else "course"
