"""A study's postings at its recruiter. Each is written down before it is asked for."""

import secrets
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, Row, select

from covote.core.errors import InputError, some
from covote.core.times import moment
from covote.recruiting.failures import RefusedError, ServiceError, UnconfirmedError
from covote.recruiting.interface import Offer, Recruiter, Submission, SubmissionStatus
from covote.study.budget import follow_submissions, is_full_with_submissions
from covote.study.database.schema import postings
from covote.study.folder import Study
from covote.study.launch import PauseCause, read_launch, write_launch
from covote.study.participants.confirmation import settle_entries

# A new posting that the service's list lacks after this long was never made.
LAG_SECONDS = 600

Posting = Row[Any]


@dataclass
class Postings:
    study: Study
    recruiter: Recruiter
    clock: Callable[[], float]

    def stored(self) -> list[Posting]:
        with self.study.database.read() as connection:
            return list(connection.execute(select(postings).order_by(postings.c.id)))

    def public(self) -> list[Posting]:
        return [posting for posting in self.stored() if posting.only_for is None]

    def want(self, connection: Connection, places: int, reward: int) -> None:
        """Raise the public places to this total: first in the last posting, then in new ones."""
        public = select(postings).where(postings.c.only_for.is_(None)).order_by(postings.c.id)
        earlier = connection.execute(public).all()
        missing = places - sum(posting.places for posting in earlier)
        largest = self.recruiter.largest_posting or places
        if earlier and missing > 0:
            added = min(missing, largest - earlier[-1].places)
            last = postings.update().where(postings.c.id == earlier[-1].id)
            connection.execute(last.values(places=earlier[-1].places + added))
            missing -= added
        for listed in range(0, missing, largest):
            self.intend(connection, min(largest, missing - listed), reward)

    @staticmethod
    def intend(
        connection: Connection, places: int, reward: int, only_for: str | None = None
    ) -> None:
        key = f"covote-{secrets.token_hex(12)}"
        connection.execute(
            postings.insert().values(key=key, places=places, reward=reward, only_for=only_for)
        )

    def locate(self, posting: Posting) -> str | None:
        """The service's id, looked for again if the reply that held it was lost."""
        if posting.remote_id or posting.asked_at is None:
            return posting.remote_id  # type: ignore[no-any-return]
        if found := self.recruiter.find(posting.key):
            self._update(posting, remote_id=found)
        return found

    def refuse_if_in_doubt(self, posting: Posting) -> None:
        """For a posting that was not found: it may be too new for the list."""
        if posting.asked_at is not None and self.clock() < posting.asked_at + LAG_SECONDS:
            raise UnconfirmedError(
                f"{self.recruiter.name} may have made the posting {posting.key}, but does not "
                f"list it yet. Run this again after {moment(posting.asked_at + LAG_SECONDS)}."
            )

    def make(self, posting: Posting) -> str:
        if found := self.locate(posting):
            return found
        if not self.recruiter.remembers_keys_for:
            self.refuse_if_in_doubt(posting)
        self._update(posting, asked_at=self.clock())
        try:
            offer = Offer(posting.key, posting.places, posting.reward, posting.only_for)
            remote_id = self.recruiter.create(offer)
        except RefusedError:
            self._update(posting, asked_at=posting.asked_at)
            raise
        self._update(posting, remote_id=remote_id)
        return remote_id

    def submissions(self, with_bonuses: bool = False) -> list[Submission]:
        """A complete list also settles the entries that could not be confirmed at the door."""
        asked_at = self.clock()
        located = [(self.locate(posting), posting.reward) for posting in self.stored()]
        found = [
            submission
            for remote_id, reward in located
            if remote_id
            for submission in self.recruiter.submissions(remote_id, reward, with_bonuses)
        ]
        if self.recruiter.pays and located and all(remote_id for remote_id, _ in located):
            settle_entries(self.study, {one.worker_id for one in found}, asked_at)
            self._keep_back_rewards(found)
        return found

    def confirms_entry(self, worker_id: str, submission_id: str | None) -> bool | None:
        """Whether the service sent this person. None while a posting has no id to ask about."""
        remote_ids = [posting.remote_id for posting in self.stored()]
        if not remote_ids or not all(remote_ids):
            return None
        if not self.recruiter.confirms_entry(remote_ids, worker_id, submission_id):
            return False
        with self.study.database.read() as connection:
            is_full = is_full_with_submissions(
                connection, self.study.settings.pay.most, self.clock()
            )
        if is_full:  # they may have been sent for a place that was returned since the last look
            self.release_rewards()
        return True

    def release_rewards(self) -> None:
        """A returned or rejected place is offered again, so the budget must learn of its room."""
        with suppress(ServiceError):  # the next look will do
            self.submissions()

    def stop(self, for_good: bool, cause: PauseCause | None = None, notice: str = "") -> None:
        """Pause or close recruiting, here and at the service."""
        with self.study.database.write() as connection:
            if (launch := read_launch(connection)) is None:
                raise InputError(f"{self.study.folder} has not been launched, so nothing is open.")
            for_good = for_good or launch.state == "closed"
            launch.state = "closed" if for_good else "paused"
            launch.paused_for, launch.notice = (None, "") if for_good else (cause, notice)
            if for_good and launch.closed_at is None:
                launch.closed_at = self.clock()
            write_launch(connection, launch)
        self.shut(for_good)
        self.recruiter.keep_out(sorted({one.worker_id for one in self.submissions()}))

    def shut(self, for_good: bool) -> None:
        """Stop every public posting, and read its state back."""
        troubles = []
        for posting in self.public():
            try:
                if not (remote_id := self.locate(posting)):
                    self.refuse_if_in_doubt(posting)
                    continue
                self.recruiter.stop(remote_id, for_good)
                if self.recruiter.is_open(remote_id):
                    troubles.append(f"{remote_id} is still open")
            except ServiceError as error:  # the others must be stopped all the same
                troubles.append(str(error).rstrip("."))
        if troubles:
            raise UnconfirmedError(
                f"{self.recruiter.name} may still be recruiting: {some(troubles, 3)}. "
                "Run this command again, or stop it on their website."
            )

    def _keep_back_rewards(self, submissions: list[Submission]) -> None:
        """Also where a return has been asked for: the service approves one that never comes."""
        rewards = Counter[str]()
        for one in submissions:
            if one.status in (SubmissionStatus.SUBMITTED, SubmissionStatus.APPROVED):
                rewards[self.study.hash_worker(one.worker_id)] += one.reward
        with self.study.database.write() as connection:
            follow_submissions(connection, rewards)

    def _update(self, posting: Posting, **values: Any) -> None:
        with self.study.database.write() as connection:
            connection.execute(postings.update().where(postings.c.id == posting.id).values(values))
