"""A study's progress and quality. A `Monitor` that is asked again reads only what is new."""

import math
import time
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sqlalchemy import func, select

from covote.core.errors import InputError
from covote.monitoring.answers import NONE, AnswerArrays
from covote.monitoring.figures import Condition, Status
from covote.monitoring.models import ModelLine, model_lines
from covote.monitoring.outlook import read_outlook
from covote.monitoring.prospect import Supply, prospect_of
from covote.monitoring.roster import Line, roster
from covote.payment.grading import Grader
from covote.payment.ledger import read_accounts
from covote.payment.payees import Records
from covote.payment.statement import totals
from covote.recruiting.following import notices
from covote.study.allocation.counting import SURPLUS, counts, within_quota
from covote.study.budget import read_budget
from covote.study.database import get_fact
from covote.study.database.schema import CONFIDENCES, Stage, slots
from covote.study.design import stored_design, stored_experiment, stored_items
from covote.study.files import manifest
from covote.study.files.scores import score_files
from covote.study.folder import Study
from covote.study.gold import gold_or_fault
from covote.study.participant import Participant
from covote.study.participants.people import everyone, median_minutes
from covote.study.tasks import task_of


class Monitor:
    """For one thread at a time."""

    def __init__(
        self, study: Study, test_runs: bool = False, clock: Callable[[], float] = time.time
    ) -> None:
        self._study, self._test_runs, self._clock = study, test_runs, clock
        self._version = "", 0

    def status(self) -> Status:
        now, changed_stimulus = self._clock(), self._study.stored_stimuli.fault()
        with self._study.database.read() as connection:
            places = select(func.count()).where(slots.c.test_run == self._test_runs)
            wanted: int = connection.execute(places).scalar_one()
            if (version := (get_fact(connection, "edition"), wanted)) != self._version:
                self._design = stored_design(connection)
                self._groups = len(stored_experiment(connection).procedures)
                self._task = task_of(self._study, self._design)
                self._items = stored_items(connection)[["name", "condition"]]
                self._ours = self._task.own_items(connection, self._items, self._test_runs).index
                self._answers = AnswerArrays(self._design.trials, self._task.answers)
                self._files: dict[Path, float] | None = None
                self._version = version
            self._follow_files()
            people = everyone(connection, self._test_runs)
            marks = self._grader.marks(connection, people)
            ungraded = next((one.trouble for one in marks.values() if one.trouble), "")
            records = Records(people, read_accounts(connection), marks)
            if self._study.settings.team:  # whose answers have no end, and can be undone
                longest = max((person.answered for person in people), default=0)
                self._answers = AnswerArrays(max(longest, 1), self._task.labels)
            answers = self._answers.of(connection, people).copy()
            supply, budget = Supply(), read_budget(connection).limit
            if not self._test_runs:
                supply = Supply.read(connection, self._study.settings, people, now)
            outlook = None
            if self._design.adaptive:
                target = self._study.settings.adaptive.target
                outlook = read_outlook(
                    connection, self._test_runs, target, wanted * self._design.trials
                )
        truth = np.append(self._items["truth"], NONE)[answers["item"]]
        withdrew = np.array([person.stage == Stage.WITHDRAWN for person in people], bool)
        answers[withdrew], truth[withdrew] = NONE, NONE
        lines = roster(people, answers, truth, self._task.chance, now)
        counted = [row for row, person in enumerate(people) if counts(person)]
        votes = answers[counted].ravel()
        slot = np.repeat([people[row].slot or 0 for row in counted], answers.shape[1]).astype(int)
        groups = pd.factorize(pd.Series([people[row].group for row in counted]))[0]
        kept = within_quota(self._design, votes["item"], slot, groups.repeat(answers.shape[1]))
        votes = votes[kept & (votes["item"] != NONE)]
        quota = self._design.votes_per_item * self._groups
        per_item = np.bincount(votes["item"], minlength=len(self._items))[self._ours]
        finishers, launch = [people[row] for row in counted], supply.launch
        return Status(
            simulated=self._test_runs or bool(launch and launch.simulated),
            places=wanted,
            filled=len(counted),
            funnel=_funnel(people),
            elsewhere=_elsewhere(lines),
            items_by_votes=np.bincount(per_item.clip(max=quota), minlength=quota + 1).tolist(),
            median_minutes=median_minutes(people),
            prospect=prospect_of(supply, wanted, finishers, bool(outlook and outlook.stopped), now),
            conditions=self._by_condition(votes),
            models=self._models,
            people=lines,
            money=None if self._test_runs else totals(self._study, records),
            launch=launch,
            budget=budget,
            entry_paused=supply.entry_paused,
            gold_fault=self._gold_fault or ungraded,
            stimulus_fault=changed_stimulus,
            pay_is_graded=not ungraded,
            notices=self._notices(now),
            troubles=self._troubles,
            outlook=outlook,
        )

    def _notices(self, now: float) -> list[str]:
        said = [] if self._test_runs else notices(self._study, now)
        with suppress(InputError):  # the budget may have been raised since the settings were read
            return said and notices(replace(self._study), now)
        return said

    def _follow_files(self) -> None:
        """The researcher may add gold and scores while the study runs."""
        folder, classes = self._study.folder, list(self._task.labels)
        scores = score_files(self._study.scores)
        files = {path: path.stat().st_mtime for path in (*folder.glob(str(manifest.GOLD)), *scores)}
        if files == self._files:
            return
        gold, self._gold_fault = gold_or_fault(self._task, self._items["name"].tolist())
        self._items["truth"] = pd.Index(classes).get_indexer(
            pd.Index(self._items["name"].map(gold))
        )
        self._grader = Grader(self._study)
        self._models: list[ModelLine] = []
        self._troubles: list[str] = []
        for path in scores:
            try:
                self._models += model_lines(path, self._items, classes)
            except InputError as error:
                self._troubles.append(str(error))
        self._files = files

    def _by_condition(self, votes: NDArray[np.void]) -> list[Condition]:
        codes, names = pd.factorize(self._items["condition"])
        conditions = []
        for code in np.unique(codes[self._ours]):
            cast = votes[codes[votes["item"]] == code]
            truth = self._items["truth"].to_numpy()[cast["item"]]
            right = (cast["label"] == truth)[truth != NONE]
            ratings = [cast["confidence"] == level for level in range(len(CONFIDENCES))]
            conditions.append(
                Condition(
                    names[code], len(cast), len(right), _share(right), list(map(_share, ratings))
                )
            )
        return sorted(conditions, key=lambda one: (len(one.name), one.name))


def _share(hits: NDArray[np.bool_]) -> float:
    return float(hits.mean()) if len(hits) else math.nan


def _funnel(people: Sequence[Participant]) -> dict[str, int]:
    steps = {
        "consented": "consented_at",
        "began the trials": "started_at",
        "finished": "finished_at",
    }
    return {"arrived": len(people)} | {
        step: sum(getattr(person, time) is not None for person in people)
        for step, time in steps.items()
    }


def _elsewhere(lines: list[Line]) -> dict[str, int]:
    standings = Counter({"working": 0, "dropped out": 0})
    standings.update(line.standing for line in lines if line.standing != Stage.FINISHED)
    standings.update(SURPLUS for line in lines if line.surplus)
    standings.update("excluded" for line in lines if line.excluded)
    return dict(standings)
