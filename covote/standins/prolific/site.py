"""The participants' side of the Prolific stand-in, where they start and complete a study."""

import time
from collections.abc import Callable, Mapping
from pathlib import Path
from statistics import median
from typing import Any

from flask import redirect, request

from covote.standins.prolific.books import (
    BLOCKLIST,
    CHOICES,
    FIRST_PROJECT,
    HOURLY_MINIMUM,
    PostedStudy,
    ProlificBooks,
    StudySubmission,
    fee,
    new_id,
)
from covote.standins.service import ApiError, StandIn

USING_A_PLACE = ("ACTIVE", "AWAITING REVIEW", "APPROVED")
TRANSITIONS = {
    "PUBLISH": (("UNPUBLISHED",), "ACTIVE"),
    "SCHEDULE_PUBLISH": (("UNPUBLISHED",), "SCHEDULED"),
    "CANCEL_PUBLISH": (("SCHEDULED",), "UNPUBLISHED"),
    "PAUSE": (("ACTIVE",), "PAUSED"),
    "START": (("PAUSED", "AWAITING REVIEW"), "ACTIVE"),
    "STOP": (("ACTIVE", "PAUSED"), "AWAITING REVIEW"),
}
MIN_TIMED = 3  # finishers, before their median can pause a study


class ProlificSite(StandIn[ProlificBooks]):
    name = "Prolific"

    def __init__(self, file: Path | None = None, clock: Callable[[], float] = time.time) -> None:
        super().__init__(ProlificBooks, file, clock)
        self.lists_adjustments = False  # among the bonuses, which its documents leave open
        self.app.get("/accept")(self._start_page)
        self.app.get("/submissions/complete")(self._completion_page)

    def new_worker(self) -> str:
        return new_id()

    def accept(self, worker: str) -> str | None:
        with self.changing():
            held = self._held_by(worker) or self._assign(worker)
        if held is None:
            return None
        url = self.books.studies[held.study].external_study_url
        ids = {"PROLIFIC_PID": worker, "STUDY_ID": held.study, "SESSION_ID": held.id}
        for name, value in ids.items():
            url = url.replace(f"{{{{%{name}%}}}}", value)
        return url

    def hand_in(self, worker: str, fields: Mapping[str, str]) -> None:
        """Any code will do, or none."""
        with self.changing():
            if not (held := self._held_by(worker)):
                raise ApiError("", "You have no submission in progress.")
            held.status, held.completed_at = "AWAITING REVIEW", self.clock()
            held.code, study = fields.get("cc", "NOCODE"), self.books.studies[held.study]
            codes = [one for one in study.completion_codes if one.code == held.code]
            for action in (action.action for code in codes for action in code.actions):
                if action == "REQUEST_RETURN":
                    held.return_requested_at = self.clock()
                elif action == "AUTOMATICALLY_APPROVE":
                    self._approve(held)
            if study.status == "ACTIVE" and self._is_full(study):
                study.status = "AWAITING REVIEW"
            elif study.status == "ACTIVE" and self._underpays(study):
                study.status = "PAUSED"
            elif study.status == "COMPLETED":
                study.status = "AWAITING REVIEW"
            self._complete_if_reviewed(study)

    def give_up(self, worker: str) -> None:
        with self.changing():
            for one in self.books.submissions.values():
                if one.worker == worker and one.status in ("ACTIVE", "AWAITING REVIEW"):
                    self._free(one, "RETURNED")

    def may_return(self) -> list[str]:
        held = ("ACTIVE", "AWAITING REVIEW")
        return [one.worker for one in self.books.submissions.values() if one.status in held]

    def set_open(self, is_open: bool) -> None:
        with self.changing():
            opening = "PUBLISH" if self.latest().status == "UNPUBLISHED" else "START"
            self.move(self.latest(), opening if is_open else "PAUSE")

    def raise_reward(self, cents: int) -> None:
        """An adjustment. Those who were approved get the difference at once."""
        with self.changing():
            study = self.latest()
            if (rise := cents - study.reward) <= 0:
                raise ApiError("", "The reward can only rise.")
            for one in self.books.submissions.values():
                if one.study == study.id and one.status == "APPROVED":
                    self.transfer(one.worker, one.id, rise, fee(rise), self.lists_adjustments)
            study.reward = cents

    def latest(self) -> PostedStudy:
        if not self.books.studies:
            raise ApiError("", "There is no study yet.")
        return list(self.books.studies.values())[-1]

    def move(self, study: PostedStudy, action: str) -> None:
        sources, target = TRANSITIONS.get(action, ((), ""))
        if study.status not in sources:
            raise ApiError("", f"Cannot {action} a study that is {study.status}.")
        funds = 0 if study.project == FIRST_PROJECT else self.books.balance
        if action == "PUBLISH" and study.reward * study.total_available_places > funds:
            raise ApiError("", "The workspace has insufficient funds.")
        study.status = target
        self._complete_if_reviewed(study)

    def _free(self, submission: StudySubmission, status: str) -> None:
        study = self.books.studies[submission.study]
        if study.status == "AWAITING REVIEW" and self._is_full(study):
            study.status = "PAUSED"
        submission.status = status
        self._complete_if_reviewed(study)

    def _is_full(self, study: PostedStudy) -> bool:
        return self._count(study, ("AWAITING REVIEW", "APPROVED")) >= study.total_available_places

    def _complete_if_reviewed(self, study: PostedStudy) -> None:
        if study.status == "AWAITING REVIEW" and not self._count(study, ("AWAITING REVIEW",)):
            study.status = "COMPLETED"

    def _underpays(self, study: PostedStudy) -> bool:
        hours = [
            (one.completed_at - one.started_at) / 3600
            for one in self.books.submissions.values()
            if one.study == study.id and one.started_at and self._code_type(one) == "COMPLETED"
        ]
        minimum = HOURLY_MINIMUM.get(self.books.currency, 0)
        return len(hours) >= MIN_TIMED and study.reward < minimum * median(hours)

    def _code_type(self, submission: StudySubmission) -> str | None:
        codes = self.books.studies[submission.study].completion_codes
        return next((one.code_type for one in codes if one.code == submission.code), None)

    def _held_by(self, worker: str) -> StudySubmission | None:
        mine = (one for one in self.books.submissions.values() if one.worker == worker)
        return next((one for one in mine if one.status == "ACTIVE"), None)

    def _assign(self, worker: str) -> StudySubmission | None:
        been_in = {one.study for one in self.books.submissions.values() if one.worker == worker}
        for study in self.books.studies.values():
            wanted = {one.filter_id: one.selected_values for one in study.filters}
            barred_by = {study.id, *wanted.get(BLOCKLIST, ())}
            fits = "desktop" in (study.device_compatibility or ["desktop"]) and all(
                next(iter(choices)) in wanted.get(key, choices) for key, choices in CHOICES.items()
            )
            has_room = self._count(study, USING_A_PLACE) < study.total_available_places
            if study.status == "ACTIVE" and has_room and fits and not been_in & barred_by:
                new = StudySubmission(
                    id=new_id(), study=study.id, worker=worker, started_at=self.clock()
                )
                return self.books.submissions.setdefault(new.id, new)
        return None

    def _count(self, study: PostedStudy, statuses: tuple[str, ...]) -> int:
        submissions = self.books.submissions.values()
        return sum(one.study == study.id and one.status in statuses for one in submissions)

    def _start_page(self) -> Any:
        worker = request.args.get("worker", "")
        if (url := self.accept(worker)) is None:
            return self.page(said="No study is open to you.")
        onward = redirect(url)
        onward.set_cookie("stand_in_worker", worker, samesite="Lax")
        return onward

    def _completion_page(self) -> tuple[str, int]:
        worker = request.cookies.get("stand_in_worker", "")
        try:
            self.hand_in(worker, request.args)
        except ApiError as error:
            return self.page(said=str(error)), 400
        return self.page(said="Your submission is in.", holder=worker), 200

    def _approve(self, submission: StudySubmission) -> None:
        reward = self.books.studies[submission.study].reward
        self.transfer(submission.worker, submission.id, reward, fee(reward), is_bonus=False)
        submission.status, submission.approved_at = "APPROVED", self.clock()
        self._complete_if_reviewed(self.books.studies[submission.study])
