"""Sends simulated participants through a study."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

from covote.core.errors import InputError
from covote.core.shell import quoted
from covote.monitoring.figures import Status
from covote.monitoring.monitor import Monitor
from covote.rehearsal.run import Rehearsal
from covote.rehearsal.truth import items_with_truth
from covote.study.design import sync_design
from covote.study.folder import Study
from covote.study.tasks import task_of

# Yields the address at which the study is served, for the length of a block.
Serving = Callable[[Study], AbstractContextManager[str]]


@dataclass(frozen=True)
class Rehearsed:
    finishers: int
    dropouts: int
    status: Status  # of all test runs


def rehearse_study(
    study: Study,
    serving: Serving,
    finishers: int,
    dropout: float = 0,
    truth: Path | None = None,
    seed: int = 0,
) -> Rehearsed:
    sync_design(study)
    monitor = Monitor(study, test_runs=True)
    if not monitor.status().places:
        raise InputError(
            f"{study.folder} has no questions to rehearse yet. "
            f"`covote {task_of(study).adds_items} {quoted(study.folder)} --test-runs` "
            "opens a round."
        )
    rehearsal = Rehearsal(study, items_with_truth(study, truth, seed), dropout, seed)
    with serving(study) as address:
        rehearsal.run(address, finishers)
    return Rehearsed(rehearsal.finishers, rehearsal.dropouts, monitor.status())
