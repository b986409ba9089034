"""The researcher's side of the Prolific stand-in."""

import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from decimal import Decimal
from functools import partial
from pathlib import Path
from typing import Any

from flask import Response, jsonify, request

from covote.standins.prolific.books import (
    CHOICES,
    HOURLY_MINIMUM,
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

Json = dict[str, Any]


class ProlificStandIn(ProlificSite):
    def __init__(self, file: Path | None = None, clock: Callable[[], float] = time.time) -> None:
        super().__init__(file, clock)
        routes: dict[str, Callable[..., tuple[Any, int]]] = {
            "GET workspaces/<key>/balance/": self._balance,
            "GET workspaces/<key>/projects/": self._list_projects,
            "GET filters/": self._list_filters,
            "GET filter-sets/<key>/": self._get_filter_set,
            "POST submissions/bulk-approve/": self._approve_many,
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

    def adopt(self, workspace: str | None, project: str | None, filter_set: str | None) -> None:
        """Have what the settings of a real study name, so that a copy of it can be tried."""
        if project:
            self.books.projects[project] = workspace or "pretend"
        if filter_set:
            self.books.filter_sets.setdefault(filter_set, [])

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

    def _list_projects(self, key: str) -> tuple[Json, int]:
        own = [project for project, workspace in self.books.projects.items() if workspace == key]
        return {"results": [{"id": project} for project in (f"in-{key}"[:64], *own)]}, 200

    def _list_filters(self) -> tuple[Json, int]:
        rows = [{"filter_id": key, "choices": choices} for key, choices in CHOICES.items()]
        return {"results": [{"filter_id": "age", "min": 18, "max": 100}, *rows]}, 200

    def _get_filter_set(self, key: str) -> tuple[Json, int]:
        return {"filters": [one.model_dump() for one in _find(self.books.filter_sets, key)]}, 200

    def _cost(self) -> tuple[Json, int]:
        rewards = request.get_json()["reward"] * request.get_json()["total_available_places"]
        return {"total_cost": rewards + fee(rewards)}, 200

    def _create(self) -> tuple[Json, int]:
        draft = Draft.model_validate(request.get_json())
        minimum = HOURLY_MINIMUM.get(self.books.currency, 0)
        if draft.reward * 60 < minimum * draft.estimated_completion_time:
            raise ApiError("", "The reward is below the hourly minimum.")
        if draft.filters and request.get_json().get("filter_set_id"):
            raise ApiError("", "A filter set cannot be combined with filters.")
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
        study = _find(self.books.studies, key)
        self.move(study, request.get_json().get("action"))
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
        if not self.shows(submission.completed_at):
            return "ACTIVE"
        return submission.status if self.shows(submission.approved_at) else "AWAITING REVIEW"

    def _decide(self, key: str) -> tuple[Json, int]:
        submission, verdict = _find(self.books.submissions, key), request.get_json()
        move = (verdict.get("action"), submission.status)
        if move == ("REJECT", "AWAITING REVIEW"):
            SubmissionRejection.model_validate(verdict)
            if self._code_type(submission) in ("FAILED_ATTENTION_CHECK", "NO_CONSENT"):
                raise ApiError("", "That is no ground for rejection. Ask for a return.")
            self._free(submission, "REJECTED")
        elif move == ("RETURN", "AWAITING REVIEW") and submission.return_requested_at:
            self._free(submission, "RETURNED")
        elif move not in (("REJECT", "REJECTED"), ("RETURN", "RETURNED")):
            raise ApiError("", "Cannot {} a submission that is {}.".format(*move))
        return self._get_submission(key)

    def _approve_many(self) -> tuple[str, int]:
        named = [_find(self.books.submissions, key) for key in request.get_json()["submission_ids"]]
        for one in named:
            if self._shown_status(one) not in ("AWAITING REVIEW", "APPROVED"):
                raise ApiError("", f"Cannot approve {one.id}, which is {self._shown_status(one)}.")
        for one in named:
            if one.status != "APPROVED":
                with suppress(ApiError):  # the reply has gone before the funds run out
                    self._approve(one)
        return "The approvals are in progress.", 200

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
        return {"id": key, "total_amount": amount + fee(amount)}, 201  # all that is promised

    def _pay_bonuses(self, key: str) -> tuple[str, int]:
        """Each repeat pays again."""
        batch = _find(self.books.batches, key)
        if sum(cents + fee(cents) for _, cents in batch) > self.books.balance:
            raise ApiError("", "The workspace has insufficient funds.")
        for submission, cents in batch:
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
