"""A study's one posting as a Prolific study."""

import math
import re
import time
from collections.abc import Callable
from functools import partial
from html import escape

from covote.core.errors import InputError
from covote.core.money import in_units
from covote.prolific import replies
from covote.prolific.client import InvalidError, ProlificClient
from covote.prolific.entry_exit import QUERY, ProlificEntryExit
from covote.prolific.replies import read
from covote.recruiting import failures
from covote.recruiting.failures import RefusedError, ServiceError, persistently
from covote.recruiting.interface import Funds, Offer, Recruiter, Submission, SubmissionStatus
from covote.study.folder import Study
from covote.study.setup.lineage import earlier_postings

AUTO_APPROVAL_SECONDS = 21 * 24 * 3600
HOURLY_MINIMUM = {"USD": 8_00, "GBP": 6_00}
MIN_REJECTION_LENGTH = 100
SHUT = ("UNPUBLISHED", "PAUSED", "AWAITING REVIEW", "COMPLETED")
STATUSES = {
    "RESERVED": SubmissionStatus.WORKING,
    "ACTIVE": SubmissionStatus.WORKING,
    "AWAITING REVIEW": SubmissionStatus.SUBMITTED,
    "APPROVED": SubmissionStatus.APPROVED,
    "REJECTED": SubmissionStatus.REJECTED,
    "RETURNED": SubmissionStatus.RETURNED,
    "TIMED-OUT": SubmissionStatus.RETURNED,
}


class Prolific(Recruiter):
    name = "Prolific"

    def __init__(self, study: Study) -> None:
        self._study, self._settings = study, study.settings.recruit
        self._client = ProlificClient(self._settings)
        self._fees: dict[int, int] = {}

    def funds(self) -> Funds:
        workspace = self._settings.prolific.workspace or (self._settings.stand_in and "pretend")
        if not workspace:
            raise InputError(
                "Set `workspace` under [recruit.prolific] in study.toml: the id in the address "
                "of your workspace on Prolific."
            )
        held = read(replies.Balance, self._client.call("GET", f"workspaces/{workspace}/balance/"))
        return Funds(math.floor(held.available_balance), held.currency_code)

    def fee(self, cents: int) -> int:
        """The rate and the tax depend on the account, so Prolific is asked."""
        if cents not in self._fees:
            question = {"reward": cents, "total_available_places": 1}
            reply = self._client.call("POST", "study-cost-calculator/", json=question)
            self._fees[cents] = math.ceil(read(replies.Cost, reply).total_cost) - cents
        return self._fees[cents]

    def hourly_minimum(self, currency: str) -> int:
        return HOURLY_MINIMUM.get(currency, 0)

    def create(self, offer: Offer) -> str:
        with self._study.database.read() as connection:
            pilots = earlier_postings(connection).get(self._settings.venue, [])
        blocked = sorted({*pilots, *self._settings.prolific.block_studies})
        blocklist = {"filter_id": "previous_studies_blocklist", "selected_values": blocked}
        draft = {
            "name": self._study.settings.title,
            "internal_name": offer.key,
            "description": escape(self._settings.description, quote=False),
            "external_study_url": f"{self._settings.address}/?{QUERY}",
            "prolific_id_option": "url_parameters",
            "reward": offer.reward,
            "total_available_places": offer.places,
            "estimated_completion_time": self._study.settings.minutes,
            "completion_codes": ProlificEntryExit(self._study).completion_codes(),
            "filters": [blocklist] if blocked else [],
        }
        if project := self._settings.prolific.project:
            draft["project"] = project
        send = partial(self._client.send, "POST", "studies/", json=draft)
        return read(replies.RemoteStudy, persistently(send, harmless_twice=False)).id

    def find(self, key: str) -> str | None:
        ours = (one for one in self._client.pages("studies/") if one.get("internal_name") == key)
        return next((str(one["id"]) for one in ours), None)

    def open(self, posting: str, places: int) -> None:
        remote = self._settled(posting)
        if remote.total_available_places < places:
            total = {"total_available_places": places}
            self._client.call("PATCH", f"studies/{posting}/", json=total)
            remote = self._settled(posting)
        if remote.status == "UNPUBLISHED":
            self._move(posting, "PUBLISH", opens=True)
        elif remote.status in SHUT and self._taken(posting) < places:
            self._move(posting, "START", opens=True)

    def stop(self, posting: str, for_good: bool) -> None:
        status = self._settled(posting).status
        if status not in SHUT or (for_good and status == "PAUSED"):
            self._move(posting, "STOP" if for_good else "PAUSE", opens=False)

    def is_open(self, posting: str) -> bool:
        return self._settled(posting).status not in SHUT

    def submissions(self, posting: str, reward: int, with_bonuses: bool) -> list[Submission]:
        listed = self._client.pages("submissions/", study=posting, ordering="started_at")
        # A newcomer can push a row onto the next page, where it comes again.
        by_id = {one.id: one for one in (read(replies.Listed, row) for row in listed)}
        return [self._submission(posting, one, reward, with_bonuses) for one in by_id.values()]

    def confirms_entry(
        self, postings: list[str], worker_id: str, submission_id: str | None
    ) -> bool:
        ask = self._client.hurried
        if submission_id is None:
            return any(
                read(replies.Listed, row).participant_id == worker_id
                for posting in postings
                for row in self._client.pages(
                    "submissions/", ask, study=posting, ordering="-started_at"
                )
            )
        if not re.fullmatch(replies.REMOTE_ID, submission_id):
            return False
        try:
            sent = read(replies.Sender, ask("GET", f"submissions/{submission_id}/"))
        except InvalidError:
            return False
        return sent.participant == worker_id and sent.study_id in postings

    def approve(self, submission: Submission) -> None:
        path = f"submissions/{submission.id}/transition/"
        self._client.call("POST", path, json={"action": "APPROVE"})

    def prepare_bonus(self, submission: Submission, cents: int, key: str) -> Callable[[], None]:
        # This call takes dollars or pounds, and its reply has cents.
        order = {
            "study_id": submission.posting,
            "csv_bonuses": f"{submission.id},{in_units(cents)}",
        }
        reply = self._client.call("POST", "submissions/bonus-payments/", json=order)
        batch = read(replies.BonusBatch, reply)
        if round(batch.amount) != cents:
            raise RefusedError(f"Prolific read a bonus of {cents} cents as {batch.amount:g}.")
        return partial(self._client.send, "POST", f"bulk-bonus-payments/{batch.id}/pay/")

    def reject(self, submission: Submission, reason: str) -> None:
        if len(reason) < MIN_REJECTION_LENGTH:
            raise InputError(
                f"Prolific takes a reason of at least {MIN_REJECTION_LENGTH} characters, and "
                f"this one has {len(reason)}."
            )
        verdict = {"action": "REJECT", "message": reason, "rejection_category": "OTHER"}
        try:
            self._client.call("POST", f"submissions/{submission.id}/transition/", json=verdict)
        except ServiceError:
            if self._detail(submission.id).status != "REJECTED":
                raise

    def ask_return(self, submission: Submission, reason: str) -> None:
        path = f"submissions/{submission.id}/request-return/"
        self._client.call("POST", path, json={"request_return_reasons": [reason]})

    def _submission(
        self, posting: str, one: replies.Listed, reward: int, with_bonuses: bool
    ) -> Submission:
        status, done = STATUSES.get(one.status, SubmissionStatus.OTHER), one.completed_at
        bonuses = self._detail(one.id).bonus_payments if with_bonuses else None
        return Submission(
            one.id,
            one.participant_id,
            status,
            reward,
            uses_place=status in (SubmissionStatus.SUBMITTED, SubmissionStatus.APPROVED),
            posting=posting,
            bonuses=tuple(map(round, bonuses or ())),
            approves_at=done.timestamp() + AUTO_APPROVAL_SECONDS if done else None,
            return_asked=bool(one.return_requested),
        )

    def _detail(self, submission_id: str) -> replies.Detail:
        return read(replies.Detail, self._client.call("GET", f"submissions/{submission_id}/"))

    def _taken(self, posting: str) -> int:
        listed = self.submissions(posting, 0, with_bonuses=False)
        return sum(one.uses_place or one.status == SubmissionStatus.WORKING for one in listed)

    def _settled(self, posting: str) -> replies.RemoteStudy:
        """The study, after a short wait if it is between two states or in one we do not know."""
        for attempt in range(failures.ATTEMPTS):
            time.sleep(attempt * failures.FIRST_PAUSE_SECONDS)
            remote = read(replies.RemoteStudy, self._client.call("GET", f"studies/{posting}/"))
            if remote.status in (*SHUT, "ACTIVE"):
                break
        return remote

    def _move(self, posting: str, action: str, opens: bool) -> None:
        try:
            self._client.call("POST", f"studies/{posting}/transition/", json={"action": action})
        except ServiceError:  # which is also what a repeat gets
            if self.is_open(posting) != opens:
                raise
