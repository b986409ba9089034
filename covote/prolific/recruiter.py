"""A study's one posting as a Prolific study."""

import math
import re
from collections.abc import Callable
from functools import partial
from html import escape
from typing import Any

from covote.core.errors import InputError
from covote.core.money import in_units, money
from covote.prolific import audience, replies
from covote.prolific.client import InvalidError, ProlificClient
from covote.prolific.entry_exit import QUERY, ProlificEntryExit
from covote.prolific.replies import read
from covote.recruiting.failures import (
    RefusedError,
    ServiceError,
    UnconfirmedError,
    patiently,
    persistently,
)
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
from covote.study.setup.lineage import earlier_postings

AUTO_APPROVAL_SECONDS = 21 * 24 * 3600
HOURLY_MINIMUM = {"USD": 8_00, "GBP": 6_00}
MIN_REJECTION_LENGTH = 100
MIN_CHECK_ATTEMPTS = 2
STATES = {
    "UNPUBLISHED": PostingState.DRAFT,
    "SCHEDULED": PostingState.OPEN,  # it will send people unless someone steps in
    "ACTIVE": PostingState.OPEN,
    "PAUSED": PostingState.PAUSED,
    "AWAITING REVIEW": PostingState.ENDED,
    "COMPLETED": PostingState.ENDED,
}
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
    largest_batch = 200  # as it advises for bonuses
    has_returns = True
    pays_in_any_state = True

    def __init__(self, study: Study) -> None:
        self._study, self._settings = study, study.settings.recruit
        self._client = ProlificClient(self._settings)
        self._fees: dict[int, int] = {}

    def funds(self) -> Funds:
        reply = self._client.call("GET", f"workspaces/{self._workspace()}/balance/")
        held = read(replies.Balance, reply)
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

    def audience(self) -> str:
        return audience.in_words(self._settings.prolific)

    def vet(self, reward: int) -> list[str]:
        settings = self._study.settings
        minutes, currency = settings.minutes, settings.pay.currency
        if reward < (least := math.ceil((hourly := self.hourly_minimum(currency)) * minutes / 60)):
            raise InputError(
                f"Prolific takes no reward below {money(hourly, currency)} an hour, which is "
                f"{money(least, currency)} for {minutes} minutes. Raise `finished` under [pay]."
            )
        if settings.check.enabled and settings.check.attempts < MIN_CHECK_ATTEMPTS:
            raise InputError(
                f"Prolific requires {MIN_CHECK_ATTEMPTS} attempts at a comprehension check. "
                "Raise `attempts` under [check]."
            )
        self._placing()
        if settings.check.enabled and not settings.pay.failed_check:
            return [
                "Warning: those who fail the check get nothing, and Prolific expects screening "
                "for a skill to be paid. Remove `failed_check = 0` under [pay]."
            ]
        return []

    def create(self, offer: Offer) -> str:
        try:
            placing = self._placing()
        except UnconfirmedError as error:  # nothing has been made yet
            raise RefusedError(str(error)) from None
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
            **placing,
        }
        send = partial(self._client.send, "POST", "studies/", json=draft)
        return read(replies.RemoteStudy, persistently(send, harmless_twice=False)).id

    def find(self, key: str) -> str | None:
        ours = (one for one in self._client.pages("studies/") if one.get("internal_name") == key)
        return next((str(one["id"]) for one in ours), None)

    def top_up(self, posting: str, places: int) -> None:
        remote = self._settled(posting)
        if remote.status == "ACTIVE" or self._is_full(remote):
            self._with_places(remote, places)

    def open(self, posting: str, places: int) -> None:
        remote = self._with_places(self._settled(posting), places)
        if _state(remote) == PostingState.OPEN:
            return
        if remote.status == "UNPUBLISHED":
            self._move(posting, "PUBLISH", opens=True)
        elif self._taken(posting) < places:
            if remote.status == "COMPLETED":
                raise InputError(
                    "The study was stopped at Prolific, which reopens it only for more places. "
                    "Raise --places, or go on with a `covote copy`."
                )
            self._move(posting, "START", opens=True)

    def stop(self, posting: str, for_good: bool) -> None:
        remote = self._settled(posting)
        if remote.status == "SCHEDULED":
            self._move(posting, "CANCEL_PUBLISH", opens=False)
        elif _state(remote) == PostingState.OPEN or (for_good and remote.status == "PAUSED"):
            self._move(posting, "STOP" if for_good else "PAUSE", opens=False)

    def read(self, posting: str) -> RemotePosting:
        remote = self._settled(posting)
        return RemotePosting(_state(remote), remote.total_available_places, round(remote.reward))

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
        if not {sent.study_id, sent.parent_study_id} & set(postings):
            return False
        if sent.participant is None:  # which the API may leave out
            return self.confirms_entry(postings, worker_id, None)
        return sent.participant == worker_id

    def approve(self, submissions: list[Submission]) -> set[str]:
        ids = {one.id for one in submissions}
        self._client.call("POST", "submissions/bulk-approve/", json={"submission_ids": sorted(ids)})

        def approved() -> set[str]:
            listed = self.submissions(submissions[0].posting, 0, with_bonuses=False)
            return ids & {one.id for one in listed if one.status == SubmissionStatus.APPROVED}

        try:
            return patiently(approved, until=lambda found: found == ids)  # it replies, then works
        except RefusedError as error:  # of the list, and not of the approval
            raise UnconfirmedError(str(error)) from None

    def prepare_bonuses(self, orders: list[BonusOrder]) -> Callable[[], None]:
        # This call takes dollars or pounds, and its reply has cents.
        rows = "\n".join(f"{one.submission.id},{in_units(one.cents)}" for one in orders)
        asked = {"study_id": orders[0].submission.posting, "csv_bonuses": rows}
        reply = self._client.call("POST", "submissions/bonus-payments/", json=asked)
        batch, cents = read(replies.BonusBatch, reply), sum(one.cents for one in orders)
        # Without `amount`, the total still shows a slip of units. Fees and tax never double it.
        fits = cents <= round(batch.total_amount) <= 2 * cents
        if not (fits if batch.amount is None else round(batch.amount) == cents):
            raise RefusedError(
                f"Prolific would charge {batch.total_amount:g} cents for bonuses of {cents}."
            )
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

    def give_back(self, submission: Submission) -> None:
        """The API lists this action, and does not say when it is allowed. So the state decides."""
        path, said = f"submissions/{submission.id}/transition/", ""
        try:
            self._client.call("POST", path, json={"action": "RETURN"})
        except ServiceError as error:
            said = f"{error} "
        if self._detail(submission.id).status != "RETURNED":
            raise UnconfirmedError(
                f"{said}Prolific does not show the submission {submission.id} as returned. Try "
                "again a week after the request, or decide it on their website."
            )

    def _workspace(self) -> str:
        if workspace := self._settings.prolific.workspace:
            return workspace
        if self._settings.stand_in:
            return "pretend"
        raise InputError(
            "Set `workspace` under [recruit.prolific] in study.toml: the id in the address "
            "of your workspace on Prolific."
        )

    def _placing(self) -> dict[str, Any]:
        wanted = self._settings.prolific
        with self._study.database.read() as connection:
            pilots = earlier_postings(connection).get(self._settings.venue, [])
        return {
            "project": audience.project(self._client, self._workspace(), wanted.project),
            "filters": audience.filters(self._client, wanted, pilots),
            "device_compatibility": wanted.devices,
        }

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
            return_asked_at=one.return_requested.timestamp() if one.return_requested else None,
        )

    def _detail(self, submission_id: str) -> replies.Detail:
        return read(replies.Detail, self._client.call("GET", f"submissions/{submission_id}/"))

    def _taken(self, posting: str) -> int:
        listed = self.submissions(posting, 0, with_bonuses=False)
        return sum(one.uses_place or one.status == SubmissionStatus.WORKING for one in listed)

    def _with_places(self, remote: replies.RemoteStudy, places: int) -> replies.RemoteStudy:
        """More places reopen a study that has ended."""
        if remote.total_available_places >= places:
            return remote
        self._client.call("PATCH", f"studies/{remote.id}/", json={"total_available_places": places})
        return self._settled(remote.id)

    def _is_full(self, remote: replies.RemoteStudy) -> bool:
        """A study that someone stopped has the same status as one that ended by itself."""
        return _state(remote) == PostingState.ENDED and remote.total_available_places <= sum(
            one.uses_place for one in self.submissions(remote.id, 0, with_bonuses=False)
        )

    def _settled(self, posting: str) -> replies.RemoteStudy:
        """The study, after a short wait if it is between two states or in one we do not know."""
        return patiently(
            lambda: read(replies.RemoteStudy, self._client.call("GET", f"studies/{posting}/")),
            until=lambda remote: remote.status in STATES,
        )

    def _move(self, posting: str, action: str, opens: bool) -> None:
        try:
            self._client.call("POST", f"studies/{posting}/transition/", json={"action": action})
        except ServiceError:  # which is also what a repeat gets
            if self.is_open(posting) != opens:
                raise


def _state(remote: replies.RemoteStudy) -> PostingState:
    return STATES.get(remote.status, PostingState.OPEN)
