"""Sends simulated participants through a study."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

from covote.core.errors import InputError, counted
from covote.core.shell import quoted
from covote.monitoring.figures import Status
from covote.monitoring.monitor import Monitor
from covote.rehearsal.behaviour import RELIANCE, Conduct
from covote.rehearsal.confusion import with_rivals
from covote.rehearsal.run import Rehearsal
from covote.rehearsal.truth import items_with_truth
from covote.study.allocation.balance import BalancePlan
from covote.study.design import sync_design
from covote.study.folder import Study
from covote.study.settings.team import MAX_MEMBERS
from covote.study.tasks import task_of

# Yields the address at which the study is served, for the length of a block.
Serving = Callable[[Study], AbstractContextManager[str]]


@dataclass(frozen=True)
class Rehearsed:
    finishers: int
    dropouts: int
    excluded: int  # by the rule of the catch trials
    answers: int
    right: int
    reliance: float | None  # in a study with advice
    status: Status  # of all test runs


def rehearse_study(
    study: Study,
    serving: Serving,
    finishers: int,
    dropout: float = 0,
    truth: Path | None = None,
    seed: int = 0,
    *,
    answers: int | None = None,
    accuracy: float | None = None,
    reliance: float | None = None,
) -> Rehearsed:
    """In a team study, `finishers` is the number of members, who share the `answers`."""
    plan, settings = sync_design(study), study.settings
    monitor, is_advised = Monitor(study, test_runs=True), bool(settings.experiment.advisors)
    _refuse_idle_options(study, dropout, accuracy, reliance)
    if not (settings.team or monitor.status().places):
        raise InputError(
            f"{study.folder} has no questions to rehearse yet. "
            f"`covote {task_of(study).adds_items} {quoted(study.folder)} --test-runs` "
            "opens a round."
        )
    if settings.team:
        answers = _answers_of_a_team(study, plan, finishers, answers)
    elif answers is not None:
        if answers < plan.trials:
            raise InputError(f"--answers is less than one participant's {plan.trials}. Raise it.")
        finishers = min(finishers, answers // plan.trials)
    items = items_with_truth(study, truth, seed)
    conduct = Conduct(accuracy, RELIANCE if reliance is None else reliance)
    if accuracy is not None:
        items = with_rivals(study, items)
    rehearsal = Rehearsal(study, items, dropout, seed, conduct)
    with serving(study) as address:
        if settings.team and answers:
            rehearsal.run_team(address, finishers, answers)
        else:
            rehearsal.run(address, finishers)
    return Rehearsed(
        rehearsal.finishers,
        rehearsal.dropouts,
        rehearsal.excluded,
        sum(sitting.done for sitting in rehearsal.sittings.values()),
        sum(sitting.right for sitting in rehearsal.sittings.values()),
        conduct.reliance if is_advised else None,
        monitor.status(),
    )


def _refuse_idle_options(
    study: Study, dropout: float, accuracy: float | None, reliance: float | None
) -> None:
    if reliance is not None and not study.settings.experiment.advisors:
        raise InputError(f"{study.folder} gives no advice to rely on. Drop --reliance.")
    if accuracy is not None and task_of(study).adds_items:
        raise InputError(f"--accuracy is for naming classes, which {study.folder} does not ask.")
    if dropout and study.settings.team:
        raise InputError("Nobody drops out of a team, where every answer counts. Drop --dropout.")


def _answers_of_a_team(study: Study, plan: BalancePlan, members: int, answers: int | None) -> int:
    """By default, one for each picture."""
    each = study.settings.design.trials or plan.images
    if members > MAX_MEMBERS:
        raise InputError(f"A team has at most {MAX_MEMBERS} members. Lower --participants.")
    if answers and answers > members * each:
        raise InputError(
            f"{counted(members, 'member')} can give {counted(members * each, 'answer')} at most, "
            f"{each:,} each. Lower --answers, or raise --participants."
        )
    return answers or min(plan.images, members * each)
