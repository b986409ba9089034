"""The researcher's side of the Prolific stand-in."""

import time
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from decimal import Decimal
from functools import partial
from pathlib import Path
from typing import Any

from flask import Response, jsonify, request

from covote.standins.prolific.books import (
    Draft,
    PostedStudy,
    StudySubmission,
    SubmissionRejection,
    fee,
    new_id,
)
from covote.standins.prolific.site import ProlificSite
from covote.standins.service import ApiError

AUTO_APPROVAL_SECONDS = 21 * 24 * 3600
TRANSITIONS = {
    "PUBLISH": (("UNPUBLISHED",), "ACTIVE"),
    "PAUSE": (("ACTIVE",), "PAUSED"),
    "START": (("PAUSED", "AWAITING REVIEW"), "ACTIVE"),
    "STOP": (("ACTIVE", "PAUSED"), "COMPLETED"),
}

Json = dict[str, Any]


class ProlificStandIn(ProlificSite):
    def __init__(self, file: Path | None = None, clock: Callable[[], float] = time.time) -> None:
        super().__init__(file, clock)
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

    def error_reply(self, error: ApiError) -> Response:
        if error.status >= 500:
            return Response("<html>Bad gateway</html>", 502)
        reply = jsonify(error={"status": error.status, "title": "Error", "detail": str(error)})
        reply.status_code = error.status
        return reply

    def _api(self, call: str, handler: Callable[..., tuple[Any, int]], **path: str) -> Response:
        def work() -> Response:
            if not request.headers.get("Authorization", "").startswith("Token "):
                raise ApiError("", "Authentication credentials were not provided.", 401)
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
        return {"total_cost": rewards + fee(rewards)}, 200

    def _create(self) -> tuple[Json, int]:
        draft = Draft.model_validate(request.get_json())
        study = PostedStudy(**dict(draft), id=new_id(), made_at=self.clock())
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
            raise ApiError("", "Only the places can change, and only upwards.")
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
            raise ApiError("", f"Cannot {action} a study that is {study.status}.")
        if action == "PUBLISH" and study.reward * study.total_available_places > self.books.balance:
            raise ApiError("", "The workspace has insufficient funds.")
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
            "study_id": one.study,
            "status": self._shown_status(one),
            "entered_code": one.code,
            "bonus_payments": [transfer.cents for transfer in paid if transfer.is_bonus],
        }, 200

    def _shown_status(self, submission: StudySubmission) -> str:
        return submission.status if self.shows(submission.completed_at) else "ACTIVE"

    def _decide(self, key: str) -> tuple[Json, int]:
        submission, verdict = _find(self.books.submissions, key), request.get_json()
        move = (verdict.get("action"), self._shown_status(submission))
        if move == ("APPROVE", "AWAITING REVIEW"):
            self._approve(submission)
        elif move == ("REJECT", "AWAITING REVIEW"):
            SubmissionRejection.model_validate(verdict)
            submission.status = "REJECTED"
        elif move != ("APPROVE", "APPROVED"):
            raise ApiError("", "Cannot {} a submission that is {}.".format(*move))
        return self._get_submission(key)

    def _request_return(self, key: str) -> tuple[Json, int]:
        if not request.get_json().get("request_return_reasons"):
            raise ApiError("", "request_return_reasons is required.")
        _find(self.books.submissions, key).return_requested_at = self.clock()
        return self._get_submission(key)

    def _set_up_bonuses(self) -> tuple[Json, int]:
        order, batch, key = request.get_json(), [], new_id()
        for line in order["csv_bonuses"].splitlines():
            who, _, units = line.partition(",")
            named = [one for one in self.books.submissions.values() if who in (one.id, one.worker)]
            if not (inside := [one for one in named if one.study == order["study_id"]]):
                raise ApiError("", f"{who} is not in this study.")
            batch.append((inside[0].id, int(Decimal(units) * 100)))
        self.books.batches[key] = batch
        amount = sum(cents for _, cents in batch)
        fees = fee(amount)
        return {"id": key, "amount": amount, "fees": fees, "total_amount": amount + fees}, 201

    def _pay_bonuses(self, key: str) -> tuple[str, int]:
        """Each repeat pays again."""
        for submission, cents in _find(self.books.batches, key):
            worker = self.books.submissions[submission].worker
            self.transfer(worker, submission, cents, fee(cents), is_bonus=True)
        return "The bonus payments are being processed.", 202


def _page(rows: list[Json]) -> tuple[Json, int]:
    number, size = (
        request.args.get("page", 1, int),
        min(request.args.get("page_size", 20, int), 100),
    )
    page = rows[(number - 1) * size :][:size]
    if not page and number > 1:
        raise ApiError("", "Invalid page.", 404)
    # A full last page links to one that does not exist.
    following = f"{request.base_url}?page={number + 1}" if len(page) == size else None
    return {
        "results": page,
        "_links": {"next": {"href": following}},
        "meta": {"count": len(rows)},
    }, 200


def _find(among: Mapping[str, Any], key: str) -> Any:
    if key not in among:
        raise ApiError("", "Not found.", 404)
    return among[key]


def _iso(seconds: float) -> str | None:
    return datetime.fromtimestamp(seconds, UTC).isoformat() if seconds else None
