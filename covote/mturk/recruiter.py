"""A study's postings as HITs, and its submissions as assignments."""

import hashlib
import re
import time
from collections import defaultdict
from collections.abc import Callable
from datetime import UTC, datetime
from functools import partial
from typing import Any
from xml.sax.saxutils import escape

from covote.core.errors import InputError
from covote.core.money import in_units, portion, to_cents
from covote.mturk.client import MTurkClient
from covote.mturk.qualifications import Qualifications
from covote.recruiting.failures import RefusedError, ServiceError
from covote.recruiting.interface import (
    BonusOrder,
    Funds,
    Offer,
    PostingState,
    Recruiter,
    RemotePosting,
    Submission,
    SubmissionStatus,
)
from covote.study.folder import Study

DAY = 24 * 3600
LIFETIME_SECONDS = 14 * DAY
AUTO_APPROVAL_SECONDS = 7 * DAY
CLOCK_SKEW_SECONDS = 60
MAX_TITLE, MAX_FEEDBACK, MAX_SUBJECT, MAX_MESSAGE, MAX_RECIPIENTS = 128, 1024, 200, 4096, 100

SCHEMAS = "http://mechanicalturk.amazonaws.com/AWSMechanicalTurkDataSchemas"
EXTERNAL_QUESTION = (
    f'<ExternalQuestion xmlns="{SCHEMAS}/2006-07-14/ExternalQuestion.xsd">'
    "<ExternalURL>{url}</ExternalURL><FrameHeight>720</FrameHeight></ExternalQuestion>"
)
# MTurk shows this one itself, so it works after the study's server is gone.
COMPENSATION_QUESTION = (
    f'<QuestionForm xmlns="{SCHEMAS}/2005-10-01/QuestionForm.xsd"><Question>'
    "<QuestionIdentifier>comment</QuestionIdentifier><QuestionContent><Text>"
    "Submit this HIT to be paid for your earlier work. A comment is optional."
    "</Text></QuestionContent><AnswerSpecification><FreeTextAnswer/></AnswerSpecification>"
    "</Question></QuestionForm>"
)
STATUSES = {
    "Submitted": SubmissionStatus.SUBMITTED,
    "Approved": SubmissionStatus.APPROVED,
    "Rejected": SubmissionStatus.REJECTED,
}


class MTurk(Recruiter):
    name = "MTurk"
    has_private_postings = True
    largest_posting = 9  # from ten places up, the fee doubles
    remembers_keys_for = DAY - 3600

    def __init__(self, study: Study, clock: Callable[[], float] = time.time) -> None:
        self._settings, self._clock = study.settings, clock
        self._client = MTurkClient(study.settings.recruit)
        self._qualifications = Qualifications(study, self._client)

    def funds(self) -> Funds:
        return Funds(to_cents(self._client.call("get_account_balance")["AvailableBalance"]), "USD")

    def fee(self, cents: int) -> int:
        return max(portion(cents, 20, 100), 1)

    def create(self, offer: Offer) -> str:
        title = self._settings.title
        if offer.only_for:
            title, question = f"Compensation: {title}", COMPENSATION_QUESTION
            rules = self._qualifications.for_one(offer.only_for, offer.key)
        else:
            question = EXTERNAL_QUESTION.format(url=escape(f"{self._settings.recruit.address}/"))
            rules = self._qualifications.for_public()
        try:
            made = self._client.call_once(
                "create_hit",
                Title=title[:MAX_TITLE],
                Description=self._settings.recruit.description,
                Keywords="pictures, classification, research",
                Reward=in_units(offer.reward),
                MaxAssignments=offer.places,
                Question=question,
                QualificationRequirements=rules,
                LifetimeInSeconds=LIFETIME_SECONDS,
                AssignmentDurationInSeconds=60 * max(60, 4 * self._settings.minutes),
                AutoApprovalDelayInSeconds=AUTO_APPROVAL_SECONDS,
                RequesterAnnotation=offer.key,
                UniqueRequestToken=offer.key,
            )
        except RefusedError as error:
            # A repeat gets an error that names the first HIT, not the first reply.
            named = re.search(r"HitAlreadyExists.*?\b([A-Z0-9]{20,64})\b", str(error))
            if named and self._hit(named[1]).get("RequesterAnnotation") == offer.key:
                return named[1]
            raise
        return str(made["HIT"]["HITId"])

    def find(self, key: str) -> str | None:
        hits = self._client.pages("list_hits", "HITs")
        return next((hit["HITId"] for hit in hits if hit.get("RequesterAnnotation") == key), None)

    def top_up(self, posting: str, places: int) -> None:
        if self._is_running(hit := self._hit(posting)) or self._is_full(hit):
            self.open(posting, places)

    def open(self, posting: str, places: int) -> None:
        hit = self._hit(posting)
        if hit["MaxAssignments"] < places:
            self._change(
                "create_additional_assignments_for_hit",
                lambda: self._hit(posting)["MaxAssignments"] >= places,
                HITId=posting,
                NumberOfAdditionalAssignments=places - hit["MaxAssignments"],
                UniqueRequestToken=hashlib.sha256(f"{posting} {places}".encode()).hexdigest(),
            )
        if hit["Expiration"].timestamp() < self._clock() + DAY:
            self._expire(posting, LIFETIME_SECONDS)

    def stop(self, posting: str, for_good: bool) -> None:
        if self.is_open(posting):
            self._expire(posting, -DAY)

    def read(self, posting: str) -> RemotePosting:
        hit = self._hit(posting)
        state = PostingState.OPEN if self._is_running(hit) else PostingState.ENDED
        return RemotePosting(state, hit["MaxAssignments"], to_cents(hit["Reward"]))

    def submissions(self, posting: str, reward: int, with_bonuses: bool) -> list[Submission]:
        bonuses = defaultdict(list)
        if with_bonuses:
            for bonus in self._client.pages("list_bonus_payments", "BonusPayments", HITId=posting):
                bonuses[bonus["AssignmentId"]].append(to_cents(bonus["BonusAmount"]))
        return [
            Submission(
                one["AssignmentId"],
                one["WorkerId"],
                STATUSES.get(one["AssignmentStatus"], SubmissionStatus.OTHER),
                reward,
                uses_place=True,
                posting=posting,
                bonuses=tuple(bonuses[one["AssignmentId"]]),
                approves_at=at.timestamp() if (at := one.get("AutoApprovalTime")) else None,
            )
            for one in self._client.pages("list_assignments_for_hit", "Assignments", HITId=posting)
        ]

    def keep_out(self, worker_ids: list[str]) -> None:
        self._qualifications.mark_as_seen(worker_ids)

    def approve(self, submissions: list[Submission]) -> set[str]:
        (submission,) = submissions
        is_done = partial(self._is, submission, "Approved")
        self._change("approve_assignment", is_done, AssignmentId=submission.id)
        return {submission.id}

    def prepare_bonuses(self, orders: list[BonusOrder]) -> Callable[[], None]:
        (order,) = orders
        return partial(
            self._client.call_once,
            "send_bonus",
            WorkerId=order.submission.worker_id,
            AssignmentId=order.submission.id,
            BonusAmount=in_units(order.cents),
            Reason=f"Thank you for taking part in {self._settings.title}.",
            UniqueRequestToken=order.key,
        )

    def reject(self, submission: Submission, reason: str) -> None:
        _refuse_longer(reason, MAX_FEEDBACK, "reason")
        self._change(
            "reject_assignment",
            partial(self._is, submission, "Rejected"),
            AssignmentId=submission.id,
            RequesterFeedback=reason,
        )

    def notify(self, worker_ids: list[str], subject: str, text: str) -> dict[str, str]:
        _refuse_longer(subject, MAX_SUBJECT, "subject")
        _refuse_longer(text, MAX_MESSAGE, "message")
        failures: dict[str, str] = {}
        for start in range(0, len(worker_ids), MAX_RECIPIENTS):
            batch = worker_ids[start : start + MAX_RECIPIENTS]
            try:
                reply = self._client.call_once(
                    "notify_workers", Subject=subject, MessageText=text, WorkerIds=batch
                )
            except ServiceError as error:
                failures |= dict.fromkeys(batch, str(error))
                continue
            for failure in reply.get("NotifyWorkersFailureStatuses", ()):
                failures[failure["WorkerId"]] = failure.get("NotifyWorkersFailureMessage", "")
        return failures

    def private_link(self, posting: str) -> str:
        recruit = self._settings.recruit
        site = f"https://worker{'sandbox' if recruit.mturk.sandbox else ''}.mturk.com"
        site = str(recruit.service_address) if recruit.stand_in else site
        return f"{site}/projects/{self._hit(posting)['HITGroupId']}/tasks"

    def _hit(self, posting: str) -> Any:
        return self._client.call("get_hit", HITId=posting)["HIT"]

    def _is_running(self, hit: Any) -> bool:
        return bool(hit["Expiration"].timestamp() > self._clock() + CLOCK_SKEW_SECONDS)

    def _is_full(self, hit: Any) -> bool:
        return bool(len(self.submissions(hit["HITId"], 0, False)) >= hit["MaxAssignments"])

    def _is(self, submission: Submission, status: str) -> bool:
        found = self._client.call("get_assignment", AssignmentId=submission.id)["Assignment"]
        return bool(found["AssignmentStatus"] == status)

    def _expire(self, posting: str, seconds: int) -> None:
        self._change(
            "update_expiration_for_hit",
            lambda: self.is_open(posting) == (seconds > 0),
            HITId=posting,
            ExpireAt=datetime.fromtimestamp(self._clock() + seconds, UTC),
        )

    def _change(self, operation: str, is_done: Callable[[], bool], **parameters: Any) -> None:
        """MTurk answers a repeat with an error, whose code is not documented. The state decides."""
        try:
            self._client.call(operation, **parameters)
        except ServiceError:
            if not is_done():
                raise


def _refuse_longer(text: str, most: int, what: str) -> None:
    if len(text) > most:
        raise InputError(f"MTurk takes a {what} of at most {most:,} characters. Shorten it.")
