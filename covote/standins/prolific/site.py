"""The participants' side of the Prolific stand-in, where they start and complete a study."""

import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from flask import redirect, request

from covote.standins.prolific.books import PostedStudy, ProlificBooks, StudySubmission, fee, new_id
from covote.standins.service import ApiError, StandIn

USING_A_PLACE = ("ACTIVE", "AWAITING REVIEW", "APPROVED")


class ProlificSite(StandIn[ProlificBooks]):
    name = "Prolific"

    def __init__(self, file: Path | None = None, clock: Callable[[], float] = time.time) -> None:
        super().__init__(ProlificBooks, file, clock)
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
            ended = self._count(study, ("AWAITING REVIEW", "APPROVED"))
            if study.status == "ACTIVE" and ended >= study.total_available_places:
                study.status = "AWAITING REVIEW"

    def give_up(self, worker: str) -> None:
        with self.changing():
            for one in self.books.submissions.values():
                if one.worker == worker and one.status in ("ACTIVE", "AWAITING REVIEW"):
                    one.status = "RETURNED"

    def _held_by(self, worker: str) -> StudySubmission | None:
        mine = (one for one in self.books.submissions.values() if one.worker == worker)
        return next((one for one in mine if one.status == "ACTIVE"), None)

    def _assign(self, worker: str) -> StudySubmission | None:
        been_in = {one.study for one in self.books.submissions.values() if one.worker == worker}
        for study in self.books.studies.values():
            barred_by = {study.id, *(key for one in study.filters for key in one.selected_values)}
            has_room = self._count(study, USING_A_PLACE) < study.total_available_places
            if study.status == "ACTIVE" and has_room and not been_in & barred_by:
                new = StudySubmission(id=new_id(), study=study.id, worker=worker)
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
        try:
            self.hand_in(request.cookies.get("stand_in_worker", ""), request.args)
        except ApiError as error:
            return self.page(said=str(error)), 400
        return self.page(said="Your submission is in."), 200

    def _approve(self, submission: StudySubmission) -> None:
        reward = self.books.studies[submission.study].reward
        self.transfer(submission.worker, submission.id, reward, fee(reward), is_bonus=False)
        submission.status = "APPROVED"
