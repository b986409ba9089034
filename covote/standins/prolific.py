"""A stand-in for Prolific: its API, and the site where participants start and come back."""

import secrets
import time
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from decimal import Decimal
from functools import partial
from pathlib import Path
from typing import Any, Literal, Self

from flask import Response, jsonify, redirect, request
from pydantic import BaseModel, Field, model_validator

from covote.standins.service import Books, RefusalError, StandIn

AUTO_APPROVAL_SECONDS = 21 * 24 * 3600
USING_A_PLACE = ("ACTIVE", "AWAITING REVIEW", "APPROVED")
TRANSITIONS = {
    "PUBLISH": (("UNPUBLISHED",), "ACTIVE"),
    "PAUSE": (("ACTIVE",), "PAUSED"),
    "START": (("PAUSED", "AWAITING REVIEW"), "ACTIVE"),
    "STOP": (("ACTIVE", "PAUSED"), "COMPLETED"),
}

Json = dict[str, Any]


class Action(BaseModel):
    action: Literal["MANUALLY_REVIEW", "AUTOMATICALLY_APPROVE", "REQUEST_RETURN"]
    return_reason: str = ""


class Code(BaseModel):
    code: str
    code_type: Literal["COMPLETED", "NO_CONSENT", "FAILED_ATTENTION_CHECK", "OTHER"]
    actions: list[Action]


class Filter(BaseModel):
    filter_id: Literal["previous_studies_blocklist"]
    selected_values: list[str]


class Draft(BaseModel):
    name: str = Field(min_length=1)
    internal_name: str | None = None
    description: str = Field(min_length=1)
    external_study_url: str = Field(pattern=r"^https?://")
    prolific_id_option: Literal["url_parameters", "question", "not_required"]
    reward: int = Field(ge=1, strict=True)
    total_available_places: int = Field(ge=1)
    estimated_completion_time: int = Field(ge=1)
    completion_codes: list[Code] = Field(min_length=1)
    filters: list[Filter] = []

    @model_validator(mode="after")
    def _codes_differ(self) -> Self:
        if len({one.code for one in self.completion_codes}) < len(self.completion_codes):
            raise ValueError("completion codes must be unique")
        return self


class Study(Draft):
    id: str
    made_at: float
    status: str = "UNPUBLISHED"


class Rejection(BaseModel):
    message: str = Field(min_length=100)
    rejection_category: str


class Submission(BaseModel):
    id: str
    study: str
    worker: str
    status: str = "ACTIVE"
    code: str | None = None
    completed_at: float = 0
    return_requested_at: float = 0


class ProlificBooks(Books):
    studies: dict[str, Study] = {}
    submissions: dict[str, Submission] = {}
    batches: dict[str, list[tuple[str, int]]] = {}


class ProlificStandIn(StandIn[ProlificBooks]):
    name = "Prolific"

    def __init__(self, file: Path | None = None, clock: Callable[[], float] = time.time) -> None:
        super().__init__(ProlificBooks, file, clock)
        self.app.get("/accept")(self._start_page)
        self.app.get("/submissions/complete")(self._completion_page)
        routes: dict[str, Callable[..., tuple[Any, int]]] = {
            "GET workspaces/<key>/balance/": self._balance,
            "POST study-cost-calculator/": self._cost,
            "POST studies/": self._create,
            "GET studies/": self._list_studies,
            "GET studies/<key>/": self._get_study,
            "PATCH studies/<key>/": self._add_places,
            "POST studies/<key>/transition/": self._move_study,
            "GET submissions/": self._list_submissions,
            "GET submissions/<key>/": self._get_submission,
            "POST submissions/<key>/transition/": self._decide,
            "POST submissions/<key>/request-return/": self._request_return,
            "POST submissions/bonus-payments/": self._set_up_bonuses,
            "POST bulk-bonus-payments/<key>/pay/": self._pay_bonuses,
        }
        for call, handler in routes.items():
            method, path = call.split()
            view = partial(self._api, call, handler)
            self.app.add_url_rule(f"/api/v1/{path}", call, view, methods=[method])

    # The participants' side

    def new_worker(self) -> str:
        return _new_id()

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
                raise RefusalError("", "You have no submission in progress.")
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

    def _held_by(self, worker: str) -> Submission | None:
        mine = (one for one in self.books.submissions.values() if one.worker == worker)
        return next((one for one in mine if one.status == "ACTIVE"), None)

    def _assign(self, worker: str) -> Submission | None:
        been_in = {one.study for one in self.books.submissions.values() if one.worker == worker}
        for study in self.books.studies.values():
            barred_by = {study.id, *(key for one in study.filters for key in one.selected_values)}
            has_room = self._count(study, USING_A_PLACE) < study.total_available_places
            if study.status == "ACTIVE" and has_room and not been_in & barred_by:
                new = Submission(id=_new_id(), study=study.id, worker=worker)
                return self.books.submissions.setdefault(new.id, new)
        return None

    def _count(self, study: Study, statuses: tuple[str, ...]) -> int:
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
        except RefusalError as error:
            return self.page(said=str(error)), 400
        return self.page(said="Your submission is in."), 200

    # The researcher's side

    def error_reply(self, error: RefusalError) -> Response:
        if error.status >= 500:
            return Response("<html>Bad gateway</html>", 502)
        reply = jsonify(error={"status": error.status, "title": "Error", "detail": str(error)})
        reply.status_code = error.status
        return reply

    def _api(self, call: str, handler: Callable[..., tuple[Any, int]], **path: str) -> Response:
        def work() -> Response:
            if not request.headers.get("Authorization", "").startswith("Token "):
                raise RefusalError("", "Authentication credentials were not provided.", 401)
            for one in self.books.submissions.values():
                overdue = self.clock() >= one.completed_at + AUTO_APPROVAL_SECONDS
                if one.status == "AWAITING REVIEW" and overdue:
                    self._approve(one)
            body, status = handler(**path)
            return self.app.make_response((jsonify(body), status))

        return self.answer(call, work)

    def _balance(self, key: str) -> tuple[Json, int]:
        return {"available_balance": self.books.balance, "currency_code": self.books.currency}, 200

    def _cost(self) -> tuple[Json, int]:
        rewards = request.get_json()["reward"] * request.get_json()["total_available_places"]
        return {"total_cost": rewards + _fee(rewards)}, 200

    def _create(self) -> tuple[Json, int]:
        draft = Draft.model_validate(request.get_json())
        study = Study(**dict(draft), id=_new_id(), made_at=self.clock())
        self.books.studies[study.id] = study
        return study.model_dump(), 201

    def _list_studies(self) -> tuple[Json, int]:
        studies = self.books.studies.values()
        return _page([one.model_dump() for one in studies if self.shows(one.made_at)])

    def _get_study(self, key: str) -> tuple[Json, int]:
        return _find(self.books.studies, key).model_dump(), 200

    def _add_places(self, key: str) -> tuple[Json, int]:
        study, change = _find(self.books.studies, key), request.get_json()
        places = change.pop("total_available_places", 0)
        if change or places < study.total_available_places:
            raise RefusalError("", "Only the places can change, and only upwards.")
        if places > study.total_available_places and study.status in (
            "AWAITING REVIEW",
            "COMPLETED",
        ):
            study.status = "ACTIVE"
        study.total_available_places = places
        return study.model_dump(), 200

    def _move_study(self, key: str) -> tuple[Json, int]:
        study, action = _find(self.books.studies, key), request.get_json().get("action")
        sources, target = TRANSITIONS.get(action, ((), ""))
        if study.status not in sources:
            raise RefusalError("", f"Cannot {action} a study that is {study.status}.")
        if action == "PUBLISH" and study.reward * study.total_available_places > self.books.balance:
            raise RefusalError("", "The workspace has insufficient funds.")
        study.status = target
        return study.model_dump(), 200

    def _list_submissions(self) -> tuple[Json, int]:
        study = _find(self.books.studies, request.args.get("study", ""))
        return _page(
            [
                {
                    "id": one.id,
                    "participant_id": one.worker,
                    "status": self._shown_status(one),
                    "study_code": one.code,
                    "completed_at": _iso(one.completed_at),
                    "return_requested": _iso(one.return_requested_at),
                    "reward": 100 * study.reward,
                }
                for one in self.books.submissions.values()
                if one.study == study.id
            ]
        )

    def _get_submission(self, key: str) -> tuple[Json, int]:
        one = _find(self.books.submissions, key)
        paid = [t for t in self.books.transfers if t.submission == key and self.shows(t.at)]
        return {
            "id": key,
            "participant": one.worker,
            "status": self._shown_status(one),
            "entered_code": one.code,
            "bonus_payments": [transfer.cents for transfer in paid if transfer.is_bonus],
        }, 200

    def _shown_status(self, submission: Submission) -> str:
        return submission.status if self.shows(submission.completed_at) else "ACTIVE"

    def _decide(self, key: str) -> tuple[Json, int]:
        submission, verdict = _find(self.books.submissions, key), request.get_json()
        move = (verdict.get("action"), self._shown_status(submission))
        if move == ("APPROVE", "AWAITING REVIEW"):
            self._approve(submission)
        elif move == ("REJECT", "AWAITING REVIEW"):
            Rejection.model_validate(verdict)
            submission.status = "REJECTED"
        elif move != ("APPROVE", "APPROVED"):
            raise RefusalError("", "Cannot {} a submission that is {}.".format(*move))
        return self._get_submission(key)

    def _approve(self, submission: Submission) -> None:
        reward = self.books.studies[submission.study].reward
        self.transfer(submission.worker, submission.id, reward, _fee(reward), is_bonus=False)
        submission.status = "APPROVED"

    def _request_return(self, key: str) -> tuple[Json, int]:
        if not request.get_json().get("request_return_reasons"):
            raise RefusalError("", "request_return_reasons is required.")
        _find(self.books.submissions, key).return_requested_at = self.clock()
        return self._get_submission(key)

    def _set_up_bonuses(self) -> tuple[Json, int]:
        order, batch, key = request.get_json(), [], _new_id()
        for line in order["csv_bonuses"].splitlines():
            who, _, units = line.partition(",")
            named = [one for one in self.books.submissions.values() if who in (one.id, one.worker)]
            if not (inside := [one for one in named if one.study == order["study_id"]]):
                raise RefusalError("", f"{who} is not in this study.")
            batch.append((inside[0].id, int(Decimal(units) * 100)))
        self.books.batches[key] = batch
        amount = sum(cents for _, cents in batch)
        fees = _fee(amount)
        return {"id": key, "amount": amount, "fees": fees, "total_amount": amount + fees}, 201

    def _pay_bonuses(self, key: str) -> tuple[str, int]:
        """Each repeat pays again."""
        for submission, cents in _find(self.books.batches, key):
            worker = self.books.submissions[submission].worker
            self.transfer(worker, submission, cents, _fee(cents), is_bonus=True)
        return "The bonus payments are being processed.", 202


def _page(rows: list[Json]) -> tuple[Json, int]:
    number, size = (
        request.args.get("page", 1, int),
        min(request.args.get("page_size", 20, int), 100),
    )
    page = rows[(number - 1) * size :][:size]
    if not page and number > 1:
        raise RefusalError("", "Invalid page.", 404)
    # A full last page links to one that does not exist.
    following = f"{request.base_url}?page={number + 1}" if len(page) == size else None
    return {
        "results": page,
        "_links": {"next": {"href": following}},
        "meta": {"count": len(rows)},
    }, 200


def _find(among: Mapping[str, Any], key: str) -> Any:
    if key not in among:
        raise RefusalError("", "Not found.", 404)
    return among[key]


def _new_id() -> str:
    return secrets.token_hex(12)


def _iso(seconds: float) -> str | None:
    return datetime.fromtimestamp(seconds, UTC).isoformat() if seconds else None


def _fee(cents: int) -> int:
    """The academic rate, a third."""
    return (cents + 1) // 3
