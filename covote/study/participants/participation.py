"""A participant's steps, from arrival to completion code. Any step may be sent again safely."""

import math
import time
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field
from sqlalchemy import Connection, bindparam, select

from covote.study.allocation.dealing import Dealer
from covote.study.allocation.slots import settle_holder
from covote.study.allocation.trial_lists import Upcoming, add_trials
from covote.study.budget import reserve, update_budget
from covote.study.database import get_fact
from covote.study.database.batches import Batches
from covote.study.database.schema import UNDER_WAY, Stage, barred, participants, slots, trials
from covote.study.design import sync_design
from covote.study.folder import Study
from covote.study.launch import read_launch, refuse_changed_terms
from covote.study.participant import Participant, reread, update_person
from covote.study.participants.admission import QUIET_SECONDS, claim_pay, find_place
from covote.study.participants.check import ComprehensionCheck
from covote.study.participants.entry_exit import Leaver
from covote.study.participants.people import add_person, by_token, by_worker_hash
from covote.study.refusals import (
    BarredError,
    EndedError,
    MalformedError,
    NoRoomError,
    OutOfTurnError,
    StaleServerError,
    UnknownTokenError,
)
from covote.study.tasks import task_of
from covote.study.terms import Terms

# Before the trials a place is kept only briefly, so that a script cannot sit on many.
HOLD_SECONDS = {Stage.ARRIVED: 300, Stage.CONSENTED: 600}
MAX_MILLISECONDS = 2**31 - 1

Milliseconds = Annotated[int, Field(ge=0, le=MAX_MILLISECONDS)]

_BARRED = select(barred).where(barred.c.worker_hash == bindparam("hash"))
_TRIAL_LIST = select(slots.c.item_ids).filter_by(
    test_run=bindparam("pool"), number=bindparam("slot")
)
# Answers are most of a study's writes, so they read and write only the columns that they need.
_POSITION = select(
    *participants.c["id", "stage", "started_at", "answered", "holds_until", "seen_at"]
).where(participants.c.token == bindparam("token"))
_STORE_ANSWER = trials.update().where(
    trials.c.participant_id == bindparam("person"), trials.c.position == bindparam("trial")
)
_ADVANCE = participants.update().where(participants.c.id == bindparam("person"))


class Answer(BaseModel):
    """Both times run from the moment that the picture was painted."""

    model_config = ConfigDict(strict=True, extra="forbid")

    trial: int = Field(ge=0)
    label: str
    confidence: Literal["low", "medium", "high"] | None = None
    choice_ms: Milliseconds
    rating_ms: Milliseconds
    away_ms: Milliseconds = 0


@dataclass(frozen=True)
class Progress:
    """All that a browser is told about its participant."""

    token: str
    stage: Stage
    check_attempts: int
    answered: int
    closed: bool
    completion_code: str | None
    stopped_by: str | None = None  # the code of the refusal that their next step would get


class Participation:
    def __init__(self, study: Study, clock: Callable[[], float] = time.time) -> None:
        refuse_changed_terms(study.launch(), study.settings)
        self.study = study
        self._terms = Terms.offered(study.settings.pay)
        self.check = ComprehensionCheck.load(study)
        self.plan = sync_design(study)
        self._design = study.settings.design
        task = task_of(study)
        self._answers, self._rated = frozenset(task.answers), task.rated
        self._dealer = None
        if self._design.adaptive:
            gold_share = study.settings.adaptive.gold_share
            self._dealer = Dealer(self.plan.trials, self.plan.levels, gold_share, self._design.seed)
        self._idle_seconds = 60 * study.settings.timing.idle_minutes
        self._database = study.database
        self._batches = Batches(study.database)
        self._pictures = Upcoming(study.database)
        self._clock = clock
        self._secret = study.secret
        with self._database.write() as connection:
            update_budget(connection, study.settings)
            self._edition = get_fact(connection, "edition")

    def enter(
        self,
        who: str,
        *,
        recruited: bool = True,
        test_run: bool = False,
        before_admitting: Callable[[], None] = lambda: None,
    ) -> Progress:
        """Admit a newcomer, or resume. `who` is a recruiter's id or a visitor's random one."""
        origin = "test:" if test_run else "" if recruited else "visitor:"
        worker_hash = self.study.hash_worker(origin + who)
        with self._database.write() as connection:
            self._refuse_if_stale(connection)
            person = by_worker_hash(connection, worker_hash)
            if person is None:
                if connection.scalar(_BARRED, {"hash": worker_hash}):
                    raise BarredError("You took part in an earlier part of this study.")
                before_admitting()
                worker_id = who if recruited and not test_run else None
                person = add_person(connection, worker_hash, worker_id, test_run, self._clock())
            if person.stage in UNDER_WAY:
                try:
                    with connection.begin_nested():
                        self._move(connection, person, person.stage)
                except (NoRoomError, EndedError) as refusal:
                    if person.consented_at is None:
                        raise
                    # They get their token all the same, so that they can withdraw.
                    return replace(_progress(connection, person), stopped_by=refusal.code)
            return _progress(connection, person)

    def consent(self, token: str, agreed: bool) -> Progress:
        with self._database.write() as connection:
            person = by_token(connection, token)
            if person.stage in (Stage.ARRIVED, Stage.DECLINED):
                if agreed and person.erased_at:
                    raise BarredError("Your record in this study was erased.")
                if agreed:
                    person = update_person(connection, person, terms=asdict(self._terms))
                    stage = Stage.CONSENTED if self.check.rules.enabled else Stage.WORKING
                    self._move(connection, person, stage)  # as a newcomer, who may be turned away
                    update_person(connection, person, consented_at=self._clock())
                else:
                    self._move(connection, person, Stage.DECLINED)
            return _progress(connection, person)

    def check_picture(self, token: str, attempt: int, position: int) -> Path:
        with self._database.read() as connection:
            person = by_token(connection, token)
        if not self._is_at_check(person, attempt) or position >= self.check.rules.pictures:
            raise OutOfTurnError("There is no such picture in this attempt.")
        return self.check.pictures(self.shuffle_key(person), attempt)[position].path

    def grade_check(self, token: str, attempt: int, labels: list[str]) -> Progress:
        rules = self.check.rules
        if len(labels) != rules.pictures:
            raise MalformedError(f"The check takes {rules.pictures} labels.")
        self._refuse_unknown(labels)
        with self._database.write() as connection:
            person = by_token(connection, token)
            if attempt < person.check_attempts:
                return _progress(connection, person)  # sent again: the first grading stands
            if not self._is_at_check(person, attempt):
                raise OutOfTurnError("This attempt is not open.")
            person = self._claim(connection, person)
            person = update_person(connection, person, check_attempts=attempt + 1)
            if self.check.passes(self.shuffle_key(person), attempt, labels):
                stage = Stage.WORKING
            else:
                stage = Stage.CONSENTED if attempt + 1 < rules.attempts else Stage.FAILED
            self._move(connection, person, stage)
            return _progress(connection, person)

    def trial_picture(self, token: str, position: int) -> Path:
        file = self._pictures.file(token, position)
        if file is None and self._dealer and position < self.plan.trials:
            # On a poor connection, a browser's pictures can run ahead of its answers.
            with self._database.write() as connection:
                person = by_token(connection, token)
                if person.stage == Stage.WORKING and person.started_at is not None:
                    self._dealer.deal(connection, person, position + 1)
            file = self._pictures.file(token, position)
        if file is None:
            raise OutOfTurnError("There is no such trial.")
        return self.study.stimuli / file

    def answer(self, token: str, answers: list[Answer]) -> int:
        """Store those that are new, and return how many are stored. A trial's first one stands."""
        self._refuse_unknown([answer.label for answer in answers])
        if any((answer.confidence is None) == self._rated for answer in answers):
            raise MalformedError(f"An answer takes {'a' if self._rated else 'no'} confidence.")
        return self._batches.write(lambda connection: self._store(connection, token, answers))

    def close(self, token: str, replies: dict[str, str]) -> Progress:
        """Store the replies to the closing questions, of which any may be left out."""
        questions = {question.name: question for question in self.study.settings.questions}
        replies = {name: reply.strip() for name, reply in replies.items() if reply.strip()}
        for name, reply in replies.items():
            if name not in questions or not questions[name].accepts(reply):
                raise MalformedError("A reply does not fit its question.")
        with self._database.write() as connection:
            person = by_token(connection, token)
            if person.stage != Stage.FINISHED:
                raise OutOfTurnError("The questions come after the trials.")
            if not person.closed:
                update_person(connection, person, closing_answers=replies)
            return _progress(connection, person)

    def withdraw(self, token: str) -> Progress:
        with self._database.write() as connection:
            person = by_token(connection, token)
            if person.stage in (Stage.CONSENTED, Stage.WORKING, Stage.FINISHED):
                launch = None if person.test_run else read_launch(connection)
                if person.terms and launch and launch.claims_have_ended(self._clock()):
                    terms = asdict(replace(person.terms, withdrew=0))
                    person = update_person(connection, person, terms=terms)
                person = update_person(connection, person, withdrawn_at=self._clock())
                self._move(connection, person, Stage.WITHDRAWN)
            elif person.stage == Stage.ARRIVED:
                self._move(connection, person, Stage.DECLINED)
            return _progress(connection, person)

    def leave(self, token: str, query: Mapping[str, str], submission: str | None) -> Leaver:
        """Describe one who goes back to their recruiter. A finisher may complete one submission."""
        with self._database.write() as connection:
            person = by_token(connection, token)
            if (stage := person.outcome) in UNDER_WAY:
                raise OutOfTurnError("The study is not over yet.")
            if stage == Stage.FINISHED and submission and not person.handed_in_as:
                person = update_person(connection, person, handed_in_as=submission)
        repeats = person.handed_in_as not in (None, submission) and submission is not None
        terms = person.terms or self._terms
        owed = terms.earned(stage) > 0
        return Leaver(stage, person.worker_id, person.completion_code, query, repeats, owed)

    def shuffle_key(self, person: Participant) -> str:
        """Orders a participant's check pictures. The browser cannot work it out."""
        return f"{self._secret}:{person.id}"

    def _is_at_check(self, person: Participant, attempt: int) -> bool:
        at_check = self.check.rules.enabled and person.stage == Stage.CONSENTED
        return bool(at_check and attempt == person.check_attempts)

    def _store(self, connection: Connection, token: str, answers: list[Answer]) -> int:
        if not (found := connection.execute(_POSITION, {"token": token}).all()):
            raise UnknownTokenError
        [(person_id, stage, started_at, before, holds_until, seen_at)], now = found, self._clock()
        if stage not in (Stage.WORKING, Stage.FINISHED) or started_at is None:
            raise OutOfTurnError("The trials are not open.")
        if before == 0:
            self._refuse_if_stale(connection)
        new = self._new_answers(answers, before)
        stored: int = before + len(new)
        if not new:
            return stored
        if now >= min(holds_until, seen_at + QUIET_SECONDS):  # their reserve may have lapsed
            self._claim(connection, reread(connection, person_id))
        if self._dealer and self._dealer.due(stored) > self._dealer.due(before):
            self._dealer.deal(connection, by_token(connection, token), self._dealer.due(stored))
        for answer in new:
            connection.execute(
                _STORE_ANSWER, {"person": person_id, "answered_at": now, **vars(answer)}
            )
        until = now + self._idle_seconds
        connection.execute(
            _ADVANCE,
            {"person": person_id, "answered": stored, "holds_until": until, "seen_at": now},
        )
        if stored == self.plan.trials:
            person = by_token(connection, token)
            person = update_person(connection, person, finished_at=now)
            self._move(connection, person, Stage.FINISHED)
        return stored

    def _new_answers(self, answers: list[Answer], stored: int) -> list[Answer]:
        new: list[Answer] = []
        for answer in answers:
            if answer.trial >= self.plan.trials:
                raise MalformedError("There is no such trial.")
            if answer.trial > (due := stored + len(new)):
                raise OutOfTurnError(f"Trial {due} has no answer yet.")
            if answer.trial == due:
                new.append(answer)
        return new

    def _move(self, connection: Connection, person: Participant, stage: Stage) -> None:
        """Put a participant at a stage, with the slot and the trials that it calls for."""
        now = self._clock()
        if stage == Stage.CONSENTED and not self.check.rules.enabled:
            stage = Stage.WORKING  # the check was switched off while they were at it
        until = now + min(self._idle_seconds, HOLD_SECONDS.get(stage, math.inf))
        if stage == person.stage and person.answered == 0:
            until = person.holds_until or until  # reloading alone does not keep a place
        if stage in UNDER_WAY and person.started_at is None:
            person = find_place(connection, person, now, person.consented_at is not None)
        if stage in UNDER_WAY:
            person = self._claim(connection, person)
        elif person.finished_at is None:
            # It is within their reserve, which can only fall here.
            earned = (person.terms or self._terms).earned(stage)
            person = reserve(connection, replace(person, stage=stage), earned, now) or person
        person = update_person(connection, person, stage=stage, holds_until=until, seen_at=now)
        if stage not in UNDER_WAY or person.started_at is not None:
            settle_holder(connection, person, now)
        elif stage == Stage.WORKING:
            self._deal_trials(connection, person, now)

    def _claim(self, connection: Connection, person: Participant) -> Participant:
        return claim_pay(connection, person, (person.terms or self._terms).most, self._clock())

    def _deal_trials(self, connection: Connection, person: Participant, now: float) -> None:
        self._refuse_if_stale(connection)
        update_person(connection, person, started_at=now)
        if self._dealer:
            self._dealer.deal(connection, person, self._dealer.due(0))
            return
        slot = {"pool": person.test_run, "slot": person.slot}
        trial_list = connection.execute(_TRIAL_LIST, slot).scalar_one()
        order = (
            np.random.default_rng([self._design.seed, person.id]).permutation(trial_list).tolist()
        )
        add_trials(connection, person, 0, [(item, None) for item in order])

    def _refuse_unknown(self, labels: list[str]) -> None:
        if not self._answers.issuperset(labels):
            raise MalformedError("A label is not one of the study's answers.")

    def _refuse_if_stale(self, connection: Connection) -> None:
        if get_fact(connection, "edition") != self._edition:
            raise StaleServerError("The design has changed. Restart `covote serve`.")


def _progress(connection: Connection, person: Participant) -> Progress:
    person = reread(connection, person.id)
    return Progress(
        token=person.token,
        stage=person.stage,
        check_attempts=person.check_attempts,
        answered=person.answered,
        closed=person.closed,
        completion_code=person.completion_code if person.finished_at is not None else None,
    )
