"""The workers' side of the MTurk stand-in, where they accept and submit."""

import time
from collections.abc import Callable, Mapping
from pathlib import Path
from urllib.parse import urlencode

from flask import redirect, request

from covote.standins.mturk import requests as asked
from covote.standins.mturk.books import Assignment, Hit, MTurkBooks, new_id
from covote.standins.service import ApiError, StandIn

WORKER_VALUES = {"000000000000000000L0": 99, "00000000000000000071": 1}
WORKER_LOCALE = {"Country": "US"}


class MTurkSite(StandIn[MTurkBooks]):
    name = "MTurk"

    def __init__(self, file: Path | None = None, clock: Callable[[], float] = time.time) -> None:
        super().__init__(MTurkBooks, file, clock)
        self.app.get("/projects/<group>/tasks", endpoint="project")(lambda group: redirect("/"))
        self.app.get("/accept")(self._task_page)
        self.app.post("/mturk/externalSubmit")(self._submit_page)

    def new_worker(self) -> str:
        return "A" + new_id()[:13]

    def accept(self, worker: str) -> str | None:
        with self.changing():
            held = self._held_by(worker) or self._assign(worker)
        if held is None:
            return None
        ids = {"assignmentId": held.id, "hitId": held.hit, "workerId": worker}
        url = self.books.hits[held.hit].url
        return f"{url}{'&' if '?' in url else '?'}{urlencode({**ids, 'turkSubmitTo': self.url})}"

    def hand_in(self, worker: str, fields: Mapping[str, str]) -> None:
        with self.changing():
            held = self._held_by(worker)
            if not held or held.id != fields.get("assignmentId") or len(fields) < 2:
                raise ApiError("", "There was a problem submitting your results for this HIT.")
            held.status, held.submitted_at = "Submitted", self.clock()

    def give_up(self, worker: str) -> None:
        with self.changing():
            if held := self._held_by(worker):
                held.status = "Returned"

    def _held_by(self, worker: str) -> Assignment | None:
        mine = (one for one in self.books.assignments.values() if one.worker == worker)
        return next((one for one in mine if one.status == "Accepted"), None)

    def _assign(self, worker: str) -> Assignment | None:
        for hit in self.books.hits.values():
            given = [one for one in self.books.assignments.values() if one.hit == hit.id]
            taken = [one.worker for one in given if one.status != "Returned"]
            has_room = len(taken) < hit.places and self.clock() < hit.expires_at
            if has_room and worker not in taken and self._qualifies(worker, hit):
                # A returned assignment's id goes to the next worker.
                key = next((one.id for one in given if one.status == "Returned"), new_id())
                self.books.assignments[key] = Assignment(id=key, hit=hit.id, worker=worker)
                return self.books.assignments[key]
        return None

    def _qualifies(self, worker: str, hit: Hit) -> bool:
        def meets(rule: asked.Requirement) -> bool:
            own = self.books.qualifications.get(rule.QualificationTypeId)
            value = own.holders.get(worker) if own else WORKER_VALUES[rule.QualificationTypeId]
            if rule.Comparator == "In":
                return WORKER_LOCALE in rule.LocaleValues
            if rule.Comparator == "GreaterThanOrEqualTo":
                return value is not None and value >= rule.IntegerValues[0]
            return (value is not None) == (rule.Comparator == "Exists")

        return all(map(meets, hit.requirements))

    def _task_page(self) -> str:
        worker = request.args.get("worker", "")
        if (url := self.accept(worker)) is None:
            return self.page(said="No HIT is open to you.")
        held = self._held_by(worker)
        form = held.id if held and url.startswith("?") else None
        return self.page(frame=url, form=form)

    def _submit_page(self) -> tuple[str, int]:
        held = self.books.assignments.get(request.form.get("assignmentId", ""))
        try:
            self.hand_in(held.worker if held else "", request.form)
        except ApiError as error:
            return self.page(said=str(error)), 400
        return self.page(said="The HIT is submitted."), 200
