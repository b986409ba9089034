"""A participant's steps, from arrival to completion code. Any step may be sent again safely."""

import time
from collections.abc import Callable, Mapping
from dataclasses import asdict, replace
from functools import cache
from pathlib import Path

from sqlalchemy import Connection

from covote.study.allocation.trial_lists import Upcoming, doubt_first_viewings
from covote.study.budget import update_budget
from covote.study.database.batches import Batches
from covote.study.database.home import adopt_home
from covote.study.database.schema import UNDER_WAY, Stage
from covote.study.design import sync_design
from covote.study.editions import design_number
from covote.study.folder import Study
from covote.study.history import note_serving
from covote.study.launch import refuse_changed_terms
from covote.study.participant import Participant, reread, update_person
from covote.study.participants import disclosure
from covote.study.participants.answers import Answer, store_answers, store_first_answer, take_back
from covote.study.participants.check import ComprehensionCheck
from covote.study.participants.entrance import ask_service, recognise, register
from covote.study.participants.entry_exit import Leaver
from covote.study.participants.identity import Credentials, Identity
from covote.study.participants.members import member_keys
from covote.study.participants.people import by_identity, by_token
from covote.study.participants.practice_pictures import PracticePictures
from covote.study.participants.progress import Progress, for_the_page
from covote.study.participants.stages import Stages
from covote.study.refusals import (
    BadLinkError,
    BarredError,
    EndedError,
    MalformedError,
    NoRoomError,
    NothingLeftError,
    OutOfTurnError,
)
from covote.study.settings.procedure import NO_GROUP, Experiment, Procedure
from covote.study.tasks import task_of

__all__ = ["Answer", "Participation"]

MAX_UNANSWERED = 200  # pictures that a team's member can be dealt


class Participation:
    def __init__(self, study: Study, clock: Callable[[], float] = time.time) -> None:
        refuse_changed_terms(study.launch(), study.settings)
        self.study = study
        self.check = ComprehensionCheck.load(study)
        self.plan = sync_design(study)
        self.practice_pictures = PracticePictures(study, self.check.pool)
        self._classes = disclosure.classes_for_feedback(study)
        if study.settings.team:
            member_keys(study)
        task, experiment = task_of(study), study.settings.experiment
        if not task.rated:
            experiment = Experiment(procedures={NO_GROUP: Procedure(confidence="none")})
        self._gives_one_look = any(one.one_look for one in experiment.procedures.values())
        self._database = study.database
        self._batches = Batches(study.database)
        self._upcoming = Upcoming(study.database)
        self._clock = clock
        with self._database.write() as connection:
            update_budget(connection, study.settings)
            adopt_home(connection, study.folder)
            note_serving(connection, study.settings, clock())
            design = design_number(connection)
        self.stages = Stages(
            study.settings,
            experiment,
            task.answers,
            self.plan,
            design,
            clock,
            study.secret,
            self.check.pool,
        )

    def enter(
        self,
        who: str,
        *,
        recruited: bool = True,
        test_run: bool = False,
        credentials: Credentials | None = None,
        before_admitting: Callable[[], None] = lambda: None,
    ) -> Progress:
        """Admit a newcomer, or resume. `who` is a recruiter's id or a visitor's random one.

        Only a caller who holds the study may leave out `credentials`, and is then believed.
        """
        if self.stages.team and not test_run:
            raise BadLinkError("A team's members come by their private links.")
        identity = Identity.of(self.study, who, recruited, test_run)
        given, limit = credentials or Credentials(), cache(before_admitting)  # counted once
        confirmed = ask_service(self._database, identity, given, limit)
        with self._database.write() as connection:
            self.stages.refuse_if_stale(connection)
            now, offered = self._clock(), self.stages.offered
            if (person := by_identity(connection, identity)) is None:
                limit()
                person = register(connection, identity, given, confirmed, now)
                if self.stages.team:
                    person = update_person(connection, person, in_team=True)
            elif credentials:
                person = recognise(connection, person, identity, given, confirmed, offered, now)
                person = self._follow_browser(connection, person, given.browser)
            return self._go_on(connection, person)

    def resume(self, token: str) -> Progress:
        """For a page that was left open: whether they can go on, before they do more work."""
        with self._database.write() as connection:
            return self._go_on(connection, by_token(connection, token))

    def consent(self, token: str, agreed: bool) -> Progress:
        with self._database.write() as connection:
            person = by_token(connection, token)
            if person.stage in (Stage.ARRIVED, Stage.DECLINED):
                if agreed and person.erased_at:
                    raise BarredError("Your record in this study was erased.")
                if agreed:
                    self._begin(connection, person)
                else:
                    self.stages.move(connection, person, Stage.DECLINED)
            return self._progress(connection, person)

    def check_picture(self, token: str, attempt: int, position: int) -> Path:
        with self._database.read() as connection:
            person = by_token(connection, token)
        if not self._is_at_check(person, attempt) or position >= self.check.rules.pictures:
            raise OutOfTurnError("There is no such picture in this attempt.")
        shown = self.check.pictures(self.shuffle_key(person), attempt)
        return self.practice_pictures.checked(shown[position])

    def grade_check(self, token: str, attempt: int, labels: list[str], first: int = 0) -> Progress:
        """Store labels from the position `first` on, and grade the attempt once it is complete."""
        rules = self.check.rules
        if not labels or first + len(labels) > rules.pictures:
            raise MalformedError(f"The check takes {rules.pictures} labels.")
        with self._database.write() as connection:
            if not (current := self.stages.labels(connection)).keys() >= set(labels):
                raise MalformedError("A label is not one of the study's answers.")
            person = by_token(connection, token)
            if attempt < person.check_attempts:  # sent again: the first grading stands
                return self._progress(connection, person)
            stored = (person.check_labels or [])[: rules.pictures]
            if not self._is_at_check(person, attempt) or first > len(stored):
                raise OutOfTurnError("This attempt is not open.")
            person = self.stages.claim(connection, person)
            labels = stored + labels[len(stored) - first :]
            if len(labels) < rules.pictures:
                update_person(connection, person, check_labels=labels, seen_at=self._clock())
                return self._progress(connection, person)
            person = update_person(
                connection, person, check_attempts=attempt + 1, check_labels=None
            )
            if self.check.passes(self.shuffle_key(person), attempt, labels, current):
                stage = Stage.WORKING
            else:
                stage = Stage.CONSENTED if attempt + 1 < rules.attempts else Stage.FAILED
            self.stages.move(connection, person, stage)
            return self._progress(connection, person)

    def trial_picture(self, token: str, number: int) -> Path:
        position = number
        if self._gives_one_look or self.stages.experiment.session.catch:
            with self._database.read() as connection:
                person = by_token(connection, token)
                catches = self.stages.catch_trials(person.id)
                if person.started_at is not None and number in catches.pictures:
                    return self.practice_pictures.checked(catches.pictures[number])
                position = catches.position(number)
                if self.stages.procedure(person.group).one_look:
                    disclosure.refuse_second_look(connection, person, position)
        file = self._upcoming.file(token, position)
        if file is None and self._deal_up_to(token, position):
            file = self._upcoming.file(token, position)
            if file is None:
                raise NothingLeftError("You have seen every picture.")
        if file is None:
            raise OutOfTurnError("There is no such trial.")
        return self.study.stored_stimuli.checked(file)

    def answer(self, token: str, answers: list[Answer]) -> int:
        """Store those that are new, and return how many are stored. A trial's first one stands."""
        return self._batches.write(
            lambda connection: store_answers(connection, self.stages, token, answers)
        )

    def answer_first(self, token: str, answer: Answer) -> None:
        """Store the answer that advice is to follow."""
        with self._database.write() as connection:
            store_first_answer(connection, self.stages, by_token(connection, token), answer)

    def undo(self, token: str, trial: int) -> int:
        with self._database.write() as connection:
            return take_back(connection, self.stages, by_token(connection, token), trial)

    def look(self, token: str, number: int, page: str) -> None:
        """Note that this page is about to show a timed picture. Refused if another has."""
        with self._database.write() as connection:
            person = by_token(connection, token)
            disclosure.take_look(connection, person, self._position(person, number), page)

    def advice(self, token: str, number: int) -> disclosure.Advice:
        with self._database.read() as connection:
            person = by_token(connection, token)
            procedure = self.stages.procedure(person.group)
            return disclosure.advice_for(
                connection, person, procedure, self._position(person, number)
            )

    def feedback(self, token: str, number: int) -> str:
        """The class of a completed trial's picture."""
        with self._database.read() as connection:
            person = by_token(connection, token)
            procedure = self.stages.procedure(person.group)
            position = self._position(person, number)
            item = disclosure.item_for_feedback(connection, person, procedure, position)
        return self._classes[item]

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
            return self._progress(connection, person)

    def withdraw(self, token: str) -> Progress:
        if not self.study.settings.asks_consent:
            raise OutOfTurnError("This study asked for no consent that could be withdrawn.")
        with self._database.write() as connection:
            person = by_token(connection, token)
            if person.stage in (Stage.CONSENTED, Stage.WORKING, Stage.FINISHED):
                terms = person.terms and asdict(self.stages.terms_now(connection, person))
                person = update_person(
                    connection, person, terms=terms, withdrawn_at=self._clock(), check_labels=None
                )
                self.stages.move(connection, person, Stage.WITHDRAWN)
            elif person.stage == Stage.ARRIVED:
                self.stages.move(connection, person, Stage.DECLINED)
            return self._progress(connection, person)

    def leave(self, token: str, query: Mapping[str, str], submission: str | None) -> Leaver:
        """Describe one who goes back to their recruiter. A finisher may complete one submission."""
        with self._database.write() as connection:
            person = by_token(connection, token)
            if (stage := person.outcome) in UNDER_WAY:
                raise OutOfTurnError("The study is not over yet.")
            if stage == Stage.FINISHED and submission and not person.handed_in_as:
                person = update_person(connection, person, handed_in_as=submission)
            if person.consented_at is not None:  # whoever declined may yet think again
                update_person(connection, person, holds_key=False)
        repeats = person.handed_in_as not in (None, submission) and submission is not None
        owed = (person.terms or self.stages.offered).earned(stage) > 0
        return Leaver(stage, person.worker_id, person.completion_code, query, repeats, owed)

    def shuffle_key(self, person: Participant) -> str:
        return self.stages.shuffle_key(person.id)

    def _begin(self, connection: Connection, person: Participant) -> None:
        person = update_person(connection, person, terms=asdict(self.stages.offered))
        # They move as a newcomer, who may be turned away.
        self.stages.move(connection, person, Stage.CONSENTED)
        update_person(connection, person, consented_at=self._clock())

    def _deal_up_to(self, token: str, position: int) -> bool:
        """A browser's pictures can run ahead of its answers. Return whether this one may."""
        if not self.stages.dealer:
            return False
        with self._database.write() as connection:
            person = by_token(connection, token)
            reach = self.stages.total or person.answered + MAX_UNANSWERED
            if may := person.is_at_work and position < reach:
                self.stages.dealer.deal(connection, person, position + 1)
        return may

    def _go_on(self, connection: Connection, person: Participant) -> Progress:
        if person.stage == Stage.ARRIVED and not self.study.settings.asks_consent:
            self._begin(connection, person)
        elif person.stage == Stage.ARRIVED:
            self.stages.move(connection, person, person.stage)
        elif person.stage in UNDER_WAY:
            try:
                with connection.begin_nested():
                    self.stages.move(connection, person, person.stage)
            except (NoRoomError, EndedError) as refusal:
                # They get their token all the same, so that they can withdraw.
                return replace(self._progress(connection, person), stopped_by=refusal.code)
        return self._progress(connection, person)

    def _follow_browser(
        self, connection: Connection, person: Participant, browser: str | None
    ) -> Participant:
        """The browser that they leave may have shown pictures whose answers it never sent."""
        if browser == person.browser or person.stage not in UNDER_WAY:
            return person
        doubt_first_viewings(connection, person, self._upcoming.fetched(person.token))
        return update_person(connection, person, browser=browser)

    def _progress(self, connection: Connection, person: Participant) -> Progress:
        person = reread(connection, person.id)
        progress = Progress.of(person, self.stages.terms_now(connection, person))
        if not person.is_at_work:
            return progress
        procedure, catches = (
            self.stages.procedure(person.group),
            self.stages.catch_trials(person.id),
        )
        return replace(
            progress,
            procedure=for_the_page(procedure),
            plain_trials=tuple(catches.pictures) if procedure.sets_catch_trials_apart else (),
            awaits_final=disclosure.awaits_final_answer(connection, person, procedure),
        )

    def _position(self, person: Participant, number: int) -> int:
        if number in (catches := self.stages.catch_trials(person.id)).pictures:
            raise OutOfTurnError("This trial has no limit of time, advice or feedback.")
        return catches.position(number)

    def _is_at_check(self, person: Participant, attempt: int) -> bool:
        at_check = self.check.rules.enabled and person.stage == Stage.CONSENTED
        return bool(at_check and attempt == person.check_attempts)
