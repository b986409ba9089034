"""The workers' side of the MTurk stand-in, where they accept and submit."""

import time
from collections.abc import Callable, Mapping
from pathlib import Path
from urllib.parse import urlencode

from flask import request

from covote.standins.mturk import requests as asked
from covote.standins.mturk.books import Assignment, Hit, MTurkBooks, new_id
from covote.standins.service import ApiError, StandIn

WORKER_VALUES = {"000000000000000000L0": 99, "00000000000000000071": 1}
WORKER_LOCALE = {"Country": "US"}
EXTENSION_SECONDS = 7 * 24 * 3600


class MTurkSite(StandIn[MTurkBooks]):
    name = "MTurk"

    def __init__(self, file: Path | None = None, clock: Callable[[], float] = time.time) -> None:
        super().__init__(MTurkBooks, file, clock)
        self.app.get("/projects/<group>/tasks")(self._project_page)
        self.app.get("/accept")(self._task_page)
        self.app.post("/mturk/externalSubmit")(self._submit_page)

    def new_worker(self) -> str:
        return "A" + new_id()[:13]

    def accept(self, worker: str) -> str | None:
        held = self._take(worker)
        return self._address(held) if held else None

    def _take(self, worker: str, hit: str = "") -> Assignment | None:
        with self.changing():
            held = (one for one in self._held_by(worker) if hit in ("", one.hit))
            return next(held, None) or self._assign(worker, hit)

    def _address(self, held: Assignment) -> str:
        ids = {"assignmentId": held.id, "hitId": held.hit, "workerId": held.worker}
        url = self.books.hits[held.hit].url
        return f"{url}{'&' if '?' in url else '?'}{urlencode({**ids, 'turkSubmitTo': self.url})}"

    def hand_in(self, worker: str, fields: Mapping[str, str]) -> None:
        with self.changing():
            named = (one for one in self._held_by(worker) if one.id == fields.get("assignmentId"))
            if not (held := next(named, None)) or len(fields) < 2:
                raise ApiError("", "There was a problem submitting your results for this HIT.")
            held.status, held.submitted_at = "Submitted", self.clock()

    def give_up(self, worker: str) -> None:
        with self.changing():
            for held in self._held_by(worker):
                held.status = "Returned"

    def may_return(self) -> list[str]:
        return [one.worker for one in self.books.assignments.values() if one.status == "Accepted"]

    def set_open(self, is_open: bool) -> None:
        with self.changing():
            for hit in self._public():
                hit.expires_at = self.clock() + (EXTENSION_SECONDS if is_open else 0)

    def raise_reward(self, cents: int) -> None:
        """So that no worker's reward changes under them, only a HIT that nobody has taken."""
        with self.changing():
            taken = {one.hit for one in self.books.assignments.values() if one.status != "Returned"}
            hits = [hit for hit in self._public() if hit.id not in taken and hit.reward < cents]
            if not hits:
                raise ApiError("", "No HIT is both untaken and below that reward.")
            for hit in hits:
                hit.reward = cents

    def _public(self) -> list[Hit]:
        if not (hits := [hit for hit in self.books.hits.values() if hit.url]):
            raise ApiError("", "There is no HIT yet.")
        return hits

    def _held_by(self, worker: str) -> list[Assignment]:
        mine = (one for one in self.books.assignments.values() if one.worker == worker)
        return [one for one in mine if one.status == "Accepted"]

    def _assign(self, worker: str, only: str) -> Assignment | None:
        for hit in (hit for hit in self.books.hits.values() if only in ("", hit.id)):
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

    def _project_page(self, group: str) -> tuple[str, int]:
        """Nobody signs in here, so a HIT for one worker offers their id."""
        if not (hit := self.books.hits.get(group)):
            return self.page(said="There is no such HIT."), 404
        needed = [one.QualificationTypeId for one in hit.requirements if one.Comparator == "Exists"]
        holders = [worker for key in needed for worker in self.books.qualifications[key].holders]
        worker = holders[0] if holders else self.new_worker()
        return self.page(said=hit.title, worker=worker, posting=hit.id), 200

    def _task_page(self) -> str:
        held = self._take(request.args.get("worker", ""), request.args.get("posting", ""))
        if held is None:
            return self.page(said="No HIT is open to you.")
        if not self.books.hits[held.hit].url:  # its question is a form
            return self.page(form=held.id)
        return self.page(frame=self._address(held), holder=held.worker)

    def _submit_page(self) -> tuple[str, int]:
        held = self.books.assignments.get(request.form.get("assignmentId", ""))
        try:
            self.hand_in(held.worker if held else "", request.form)
        except ApiError as error:
            return self.page(said=str(error)), 400
        return self.page(said="The HIT is submitted."), 200
