"""A study's progress and quality. A `Monitor` that is asked again reads only what is new."""

import math
import time
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sqlalchemy import Row, func, select

from covote.core.errors import InputError
from covote.monitoring.answers import NONE, AnswerArrays
from covote.monitoring.figures import Condition, Status
from covote.monitoring.models import ModelLine, model_lines
from covote.monitoring.outlook import read_outlook
from covote.monitoring.roster import Line, roster
from covote.payment.ledger import read_accounts
from covote.payment.payees import Marks, Records
from covote.payment.statement import totals
from covote.study.database import get_fact
from covote.study.database.schema import CONFIDENCES, Stage, slots
from covote.study.design import stored_design, stored_items
from covote.study.files import manifest
from covote.study.files.gold import right_answers
from covote.study.files.rounds import dealt_ids
from covote.study.files.scores import score_files
from covote.study.folder import Study
from covote.study.launch import read_launch
from covote.study.participants.admission import entry_is_paused
from covote.study.participants.people import everyone

PACE_SECONDS = 3600  # the time left follows from the finishers of this long


class Monitor:
    """For one thread at a time."""

    def __init__(
        self, study: Study, test_runs: bool = False, clock: Callable[[], float] = time.time
    ) -> None:
        self._study, self._test_runs, self._clock = study, test_runs, clock
        self._version = "", 0

    def status(self) -> Status:
        with self._study.database.read() as connection:
            places = select(func.count()).where(slots.c.test_run == self._test_runs)
            wanted: int = connection.execute(places).scalar_one()
            if (version := (get_fact(connection, "edition"), wanted)) != self._version:
                self._design = stored_design(connection)
                self._items = stored_items(connection)[["name", "condition"]]
                self._ours = self._items.index.tolist()
                if self._design.kind.in_rounds:
                    self._ours = dealt_ids(connection, self._test_runs)
                self._answers = AnswerArrays(self._design)
                self._files: dict[Path, float] | None = None
                self._version = version
            people, accounts = everyone(connection, self._test_runs), read_accounts(connection)
            answers = self._answers.of(connection, people).copy()
            launch = None if self._test_runs else read_launch(connection)
            paused = entry_is_paused(connection)
            outlook = None
            if self._design.adaptive:
                target = self._study.settings.adaptive.target
                outlook = read_outlook(
                    connection, self._test_runs, target, wanted * self._design.trials
                )
        self._follow_files()
        now = self._clock()
        truth = np.append(self._items["truth"], NONE)[answers["item"]]
        # Taken first, since pay outlasts a withdrawal.
        records = Records(people, accounts, _marks(people, answers["label"], truth))
        withdrew = np.array([person.stage == Stage.WITHDRAWN for person in people], bool)
        answers[withdrew], truth[withdrew] = NONE, NONE
        choices = self._design.kind.choices or len(self._design.classes)
        lines = roster(people, answers, truth, choices, now)
        counted = [row for row, one in enumerate(people) if one.holds_slot and one.finished_at]
        counted.sort(key=lambda row: people[row].slot)
        votes = self._within_quota(answers[counted].ravel())
        per_item = np.bincount(votes["item"], minlength=len(self._items))[self._ours]
        taken = [one.finished_at - one.consented_at for one in people if one.finished_at]
        left = (launch.places if launch else wanted) - len(counted)
        if outlook and outlook.stopped:
            left = 0
        return Status(
            simulated=self._test_runs or bool(launch and launch.simulated),
            places=wanted,
            filled=len(counted),
            funnel=_funnel(people),
            elsewhere=_elsewhere(lines),
            items_by_votes=np.bincount(
                per_item.clip(max=self._design.votes_per_item),
                minlength=self._design.votes_per_item + 1,
            ).tolist(),
            median_minutes=median(taken) / 60 if taken else math.nan,
            minutes_left=_minutes_left([people[row] for row in counted], left, now),
            conditions=self._by_condition(votes),
            models=self._models,
            people=lines,
            money=None if self._test_runs else totals(self._study, records),
            launch=launch,
            entry_paused=paused,
            troubles=self._troubles,
            outlook=outlook,
        )

    def _follow_files(self) -> None:
        """The researcher may add gold and scores while the study runs."""
        folder, classes = self._study.folder, list(self._design.answers)
        scores = score_files(self._study.scores)
        files = {path: path.stat().st_mtime for path in (*folder.glob(str(manifest.GOLD)), *scores)}
        if files == self._files:
            return
        gold = right_answers(self._study, self._design, self._items["name"].tolist())
        self._items["truth"] = pd.Index(classes).get_indexer(
            pd.Index(self._items["name"].map(gold))
        )
        self._models: list[ModelLine] = []
        self._troubles: list[str] = []
        for path in scores:
            try:
                self._models += model_lines(path, self._items, classes)
            except InputError as error:
                self._troubles.append(str(error))
        self._files = files

    def _within_quota(self, votes: NDArray[np.void]) -> NDArray[np.void]:
        """As in an export, the last slot's vote is the surplus."""
        votes = votes[votes["item"] != NONE]
        if self._design.adaptive:
            return np.asarray(votes)
        turn = pd.Series(votes["item"]).groupby(votes["item"]).cumcount().to_numpy()
        return np.asarray(votes[turn < self._design.votes_per_item])

    def _by_condition(self, votes: NDArray[np.void]) -> list[Condition]:
        codes, names = pd.factorize(self._items["condition"])
        conditions = []
        for code in np.unique(codes[self._ours]):
            cast = votes[codes[votes["item"]] == code]
            truth = self._items["truth"].to_numpy()[cast["item"]]
            right = (cast["label"] == truth)[truth != NONE]
            ratings = [cast["confidence"] == level for level in range(len(CONFIDENCES))]
            conditions.append(
                Condition(names[code], len(cast), _share(right), list(map(_share, ratings)))
            )
        return sorted(conditions, key=lambda one: (len(one.name), one.name))


def _share(hits: NDArray[np.bool_]) -> float:
    return float(hits.mean()) if len(hits) else math.nan


def _marks(
    people: Sequence[Row[Any]], labels: NDArray[np.int32], truth: NDArray[np.int32]
) -> Marks:
    right, graded = ((labels == truth) & (truth != NONE)).sum(1), (truth != NONE).sum(1)
    marks: Marks = {}
    for person, hits, tries in zip(people, right.tolist(), graded.tolist(), strict=True):
        if person.finished_at and tries:
            marks[person.id] = Counter({True: hits, False: tries - hits})
    return marks


def _funnel(people: Sequence[Row[Any]]) -> dict[str, int]:
    steps = {"consented": "consented_at", "passed": "started_at", "finished": "finished_at"}
    return {"arrived": len(people)} | {
        step: sum(getattr(person, time) is not None for person in people)
        for step, time in steps.items()
    }


def _elsewhere(lines: list[Line]) -> dict[str, int]:
    standings = Counter({"working": 0, "dropped out": 0})
    standings.update(line.standing for line in lines if line.standing != Stage.FINISHED)
    standings.update("excluded" for line in lines if line.excluded)
    return dict(standings)


def _minutes_left(finishers: list[Row[Any]], left: int, now: float) -> float:
    if left <= 0:
        return 0
    lately = [person for person in finishers if person.finished_at > now - PACE_SECONDS]
    if not lately:
        return math.nan
    began = max(min(person.arrived_at for person in lately), now - PACE_SECONDS)
    return float(left * (now - began) / len(lately) / 60)
