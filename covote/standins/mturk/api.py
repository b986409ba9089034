"""The requester's side of the MTurk stand-in."""

import json
import time
from collections.abc import Callable, Mapping
from decimal import Decimal
from pathlib import Path
from typing import Any

from flask import Response, request
from pydantic.alias_generators import to_snake

from covote.standins.mturk import requests as asked
from covote.standins.mturk.books import Assignment, Hit, Qualification, new_id
from covote.standins.mturk.site import WORKER_VALUES, MTurkSite
from covote.standins.service import ApiError

TOKEN_SECONDS = 24 * 3600
MAX_PAGE = 60  # less than was asked for, as could happen on MTurk

Json = dict[str, Any]


class MTurkStandIn(MTurkSite):
    def __init__(self, file: Path | None = None, clock: Callable[[], float] = time.time) -> None:
        super().__init__(file, clock)
        self.app.post("/")(self._api)

    def error_reply(self, error: ApiError) -> Response:
        kind = {429: "ThrottlingException", 503: "ServiceFault"}.get(error.status, "RequestError")
        body = {"__type": kind, "Message": str(error)}
        if error.code:
            body["TurkErrorCode"] = f"AWS.MechanicalTurk.{error.code}"
        return _json(body, 503 if error.status == 503 else 400)

    def _api(self) -> Response:
        operation = request.headers.get("X-Amz-Target", "").partition(".")[2]

        def work() -> Response:
            handler = getattr(self, f"api_{to_snake(operation.replace('HIT', 'Hit'))}", None)
            if not handler or "AWS4-HMAC-SHA256" not in request.headers.get("Authorization", ""):
                raise ApiError("", "Unknown operation, or no signature.")
            self._approve_overdue()
            return _json(handler(request.get_json(force=True)) or {})

        return self.answer(operation, work)

    def api_get_account_balance(self, body: Json) -> Json:
        return {"AvailableBalance": _dollars(self.books.balance)}

    def api_create_hit(self, body: Json) -> Json:
        new, key = asked.NewHit(**body), new_id()
        if first := self._used(new.UniqueRequestToken):
            raise ApiError("HitAlreadyExists", f'The HIT with ID "{first}" already exists.')
        for rule in new.QualificationRequirements:
            if rule.QualificationTypeId not in WORKER_VALUES:
                self._find(self.books.qualifications, rule.QualificationTypeId, "QualificationType")
        if _cents(new.Reward) * new.MaxAssignments > self.books.balance:
            raise ApiError("InsufficientFunds", "The account has insufficient funds.")
        self.books.hits[key] = Hit(
            id=key,
            made_at=self.clock(),
            expires_at=self.clock() + new.LifetimeInSeconds,
            url=new.Question,
            title=new.Title,
            annotation=new.RequesterAnnotation,
            reward=_cents(new.Reward),
            places=new.MaxAssignments,
            auto_approval=new.AutoApprovalDelayInSeconds,
            requirements=new.QualificationRequirements,
        )
        self._remember(new.UniqueRequestToken, key)
        return self.api_get_hit({"HITId": key})

    def api_get_hit(self, body: Json) -> Json:
        return {"HIT": _shown_hit(self._hit(body))}

    def api_list_hits(self, body: Json) -> Json:
        shown = [_shown_hit(hit) for hit in self.books.hits.values() if self.shows(hit.made_at)]
        return _page(body, "HITs", shown)

    def api_create_additional_assignments_for_hit(self, body: Json) -> None:
        more, hit = asked.Extension(**body), self._hit(body)
        self._refuse_repeat(more.UniqueRequestToken)
        if hit.places < 10 <= hit.places + more.NumberOfAdditionalAssignments:
            raise ApiError("InvalidMaximumAssignmentsIncrease", "It cannot reach 10.")
        hit.places += more.NumberOfAdditionalAssignments
        self._remember(more.UniqueRequestToken, new_id())

    def api_update_expiration_for_hit(self, body: Json) -> None:
        hit = self._hit(body)
        if body["ExpireAt"] == hit.expires_at > self.clock():
            raise ApiError("", "The idempotency token has already been processed.")
        hit.expires_at = max(body["ExpireAt"], self.clock())

    def api_list_assignments_for_hit(self, body: Json) -> Json:
        hit = self._hit(body)
        listed = [one for one in self.books.assignments.values() if one.hit == hit.id]
        shown = [self._shown_assignment(one) for one in listed if self._is_listed(one)]
        return _page(body, "Assignments", shown)

    def api_get_assignment(self, body: Json) -> Json:
        return {"Assignment": self._shown_assignment(self._assignment(body))}

    def api_approve_assignment(self, body: Json) -> None:
        self._approve(self._undecided(body))

    def api_reject_assignment(self, body: Json) -> None:
        asked.AssignmentRejection(**body)
        self._undecided(body).status = "Rejected"

    def api_send_bonus(self, body: Json) -> None:
        bonus, assignment = asked.Bonus(**body), self._assignment(body)
        self._refuse_repeat(bonus.UniqueRequestToken)
        if assignment.worker != bonus.WorkerId or not (cents := _cents(bonus.BonusAmount)):
            raise ApiError("InvalidParameterValue", "The worker or the amount is invalid.")
        self.transfer(assignment.worker, assignment.id, cents, _fee(cents, 20), is_bonus=True)
        self._remember(bonus.UniqueRequestToken, new_id())

    def api_list_bonus_payments(self, body: Json) -> Json:
        hit = self._hit(body)
        shown = [
            {
                "WorkerId": one.worker,
                "AssignmentId": one.submission,
                "BonusAmount": _dollars(one.cents),
            }
            for one in self.books.transfers
            if one.is_bonus and self.shows(one.at)
            if self.books.assignments[one.submission].hit == hit.id
        ]
        return _page(body, "BonusPayments", shown)

    def api_create_qualification_type(self, body: Json) -> Json:
        if any(one.name == body["Name"] for one in self.books.qualifications.values()):
            raise ApiError("QualificationTypeAlreadyExists", "That name is taken.")
        key = new_id()
        self.books.qualifications[key] = Qualification(name=body["Name"], made_at=self.clock())
        return {"QualificationType": {"QualificationTypeId": key, "Name": body["Name"]}}

    def api_list_qualification_types(self, body: Json) -> Json:
        shown = [
            {"QualificationTypeId": key, "Name": one.name}
            for key, one in self.books.qualifications.items()
            if body.get("Query", "") in one.name and self.shows(one.made_at)
        ]
        return _page(body, "QualificationTypes", shown)

    def api_associate_qualification_with_worker(self, body: Json) -> None:
        grant = asked.Grant(**body)
        kind = self._find(self.books.qualifications, grant.QualificationTypeId, "QualificationType")
        kind.holders[grant.WorkerId] = grant.IntegerValue
        if grant.SendNotification:
            self.books.emails.append((grant.WorkerId, "You have been granted a qualification"))

    def api_list_workers_with_qualification_type(self, body: Json) -> Json:
        kind = self._find(
            self.books.qualifications, body["QualificationTypeId"], "QualificationType"
        )
        return _page(body, "Qualifications", [{"WorkerId": worker} for worker in kind.holders])

    def api_notify_workers(self, body: Json) -> Json:
        notice, decided = asked.Notice(**body), ("Approved", "Rejected")
        known = {one.worker for one in self.books.assignments.values() if one.status in decided}
        self.books.emails += [(one, notice.Subject) for one in notice.WorkerIds if one in known]
        failures = [
            {"WorkerId": one, "NotifyWorkersFailureMessage": "You have decided none of their work."}
            for one in notice.WorkerIds
            if one not in known
        ]
        return {"NotifyWorkersFailureStatuses": failures}

    def _approve(self, assignment: Assignment) -> None:
        hit = self.books.hits[assignment.hit]
        fee = _fee(hit.reward, 40 if hit.places >= 10 else 20)
        self.transfer(assignment.worker, assignment.id, hit.reward, fee, is_bonus=False)
        assignment.status = "Approved"

    def _approve_overdue(self) -> None:
        for one in self.books.assignments.values():
            if one.status == "Submitted" and self.clock() >= self._approves_at(one):
                self._approve(one)

    def _approves_at(self, assignment: Assignment) -> float:
        return assignment.submitted_at + self.books.hits[assignment.hit].auto_approval

    def _is_listed(self, assignment: Assignment) -> bool:
        return bool(assignment.submitted_at) and self.shows(assignment.submitted_at)

    def _shown_assignment(self, assignment: Assignment) -> Json:
        return {
            "AssignmentId": assignment.id,
            "WorkerId": assignment.worker,
            "AssignmentStatus": assignment.status,
            "AutoApprovalTime": self._approves_at(assignment),
        }

    def _hit(self, body: Json) -> Any:
        return self._find(self.books.hits, body["HITId"], "HIT")

    def _assignment(self, body: Json) -> Any:
        listed = {key: one for key, one in self.books.assignments.items() if self._is_listed(one)}
        return self._find(listed, body["AssignmentId"], "Assignment")

    def _undecided(self, body: Json) -> Any:
        if (assignment := self._assignment(body)).status != "Submitted":
            raise ApiError("InvalidAssignmentState", "The status must be Submitted.")
        return assignment

    @staticmethod
    def _find(among: Mapping[str, Any], key: str, kind: str) -> Any:
        if key not in among:
            raise ApiError(f"{kind}DoesNotExist", f"{kind} {key} does not exist.")
        return among[key]

    def _used(self, token: str | None) -> str | None:
        at, result = self.books.tokens.get(token or "", (0, None))
        return result if self.clock() < at + TOKEN_SECONDS else None

    def _refuse_repeat(self, token: str | None) -> None:
        if first := self._used(token):
            raise ApiError("", f"The idempotency token was used by the request {first}.")

    def _remember(self, token: str | None, result: str) -> None:
        if token:
            self.books.tokens[token] = (self.clock(), result)


def _shown_hit(hit: Hit) -> Json:
    return {
        "HITId": hit.id,
        "HITGroupId": hit.id,
        "MaxAssignments": hit.places,
        "Reward": _dollars(hit.reward),
        "Expiration": hit.expires_at,
        "RequesterAnnotation": hit.annotation,
    }


def _page(body: Json, key: str, rows: list[Json]) -> Json:
    """Every page with rows has a token, so the last page is empty."""
    paging = asked.Paging(**body)
    page = rows[paging.NextToken :][: min(paging.MaxResults, MAX_PAGE)]
    return {key: page} | ({"NextToken": str(paging.NextToken + len(page))} if page else {})


def _json(body: Json, status: int = 200) -> Response:
    return Response(json.dumps(body), status, mimetype="application/x-amz-json-1.1")


def _cents(dollars: str) -> int:
    return int(Decimal(dollars) * 100)


def _dollars(cents: int) -> str:
    return f"{cents // 100}.{cents % 100:02}"


def _fee(cents: int, percent: int) -> int:
    return max((cents * percent + 50) // 100, 1)
