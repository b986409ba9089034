"""Moves a participant between stages, with the slot, money and trials that each calls for.

Every method that takes a connection runs inside a write transaction.
"""

import math
import random
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np
from sqlalchemy import Connection, bindparam, select

from covote.study.allocation.balance import BalancePlan
from covote.study.allocation.dealing import Dealer, TeamDealer
from covote.study.allocation.slots import settle_holder
from covote.study.allocation.trial_lists import add_trials
from covote.study.budget import reserve
from covote.study.database.schema import ABSTENTIONS, UNDER_WAY, Stage, slots
from covote.study.design import stored_design
from covote.study.editions import design_number
from covote.study.files.manifest import PracticePicture
from covote.study.launch import read_launch
from covote.study.participant import Participant, update_person
from covote.study.participants.admission import claim_pay, find_place
from covote.study.participants.catching import CatchTrials
from covote.study.refusals import StaleServerError
from covote.study.renaming import former_names
from covote.study.settings import Settings
from covote.study.settings.procedure import NO_GROUP, Experiment, Procedure
from covote.study.terms import Terms

# Before the trials a place is kept only briefly, so that a script cannot sit on many.
HOLD_SECONDS = {Stage.ARRIVED: 300, Stage.CONSENTED: 600}

_TRIAL_LIST = select(slots.c.item_ids, slots.c.group).filter_by(
    test_run=bindparam("pool"), number=bindparam("slot")
)


class Stages:
    def __init__(
        self,
        settings: Settings,
        experiment: Experiment,
        answers: Sequence[str],
        plan: BalancePlan,
        design: int,
        clock: Callable[[], float],
        secret: str,
        pool: list[PracticePicture],
    ) -> None:
        self._secret, self._pool = secret, pool
        self.offered = Terms.offered(settings.pay)
        self.idle_seconds = 60 * settings.timing.idle_minutes
        self.clock = clock
        self.team, self.experiment = settings.team, experiment
        self.total = settings.design.trials or None
        self._design = design
        self._abstentions = ABSTENTIONS if experiment.common.abstain else ()
        self._labels = {label: label for label in (*answers, *self._abstentions)}
        self._seed, self._has_check = settings.design.seed, settings.check.enabled
        self.dealer = None
        if settings.design.adaptive:
            kind = TeamDealer if self.team else Dealer
            self.dealer = kind(plan.trials, plan.levels, settings.adaptive.gold_share, self._seed)

    def procedure(self, group: str | None) -> Procedure:
        """Someone who has no trials yet is in no group."""
        return self.experiment.procedures.get(group or NO_GROUP) or Procedure()

    def shuffle_key(self, person_id: int) -> str:
        """Orders the pictures of their check, practice and catch trials. No browser learns it."""
        return f"{self._secret}:{person_id}"

    def easy_pictures(self, person_id: int) -> list[PracticePicture]:
        """Practice takes the first and catch trials the last, so they differ while these last."""
        rng = random.Random(f"extra {self.shuffle_key(person_id)}")
        return rng.sample(self._pool, len(self._pool))

    def catch_trials(self, person_id: int) -> CatchTrials:
        if not (count := self.experiment.session.catch):
            return CatchTrials({})
        pictures = self.easy_pictures(person_id)[-count:]
        return CatchTrials.draw(self.shuffle_key(person_id), pictures, self.total or 0)

    def labels(self, connection: Connection) -> Mapping[str, str]:
        """What is stored for each label that may be sent. A team's classes change as it works."""
        if not self.team:
            return self._labels
        current = *stored_design(connection).classes, *self._abstentions
        return former_names(connection) | {label: label for label in current}

    def keep_at_work(self, connection: Connection, person: Participant) -> None:
        """For a step that shows that they are there, but completes no trial."""
        now, person = self.clock(), self.claim(connection, person)
        update_person(connection, person, holds_until=now + self.idle_seconds, seen_at=now)

    def move(self, connection: Connection, person: Participant, stage: Stage) -> None:
        now = self.clock()
        if stage == Stage.CONSENTED and not self._has_check:
            stage = Stage.WORKING
        until = now + min(self.idle_seconds, HOLD_SECONDS.get(stage, math.inf))
        if stage == person.stage and person.answered == 0:
            until = person.holds_until or until  # reloading alone does not keep a place
        if stage in UNDER_WAY and person.started_at is None and not self.team:
            person = find_place(connection, person, now, person.consented_at is not None)
        if stage in UNDER_WAY:
            person = self.claim(connection, person)
        elif person.finished_at is None:
            # It is within their reserve, which can only fall here.
            earned = (person.terms or self.offered).earned(stage)
            person = reserve(connection, replace(person, stage=stage), earned, now) or person
        person = update_person(connection, person, stage=stage, holds_until=until, seen_at=now)
        if stage not in UNDER_WAY or person.started_at is not None:
            settle_holder(connection, person, now)
        elif stage == Stage.WORKING:
            self._deal_trials(connection, person, now)

    def claim(self, connection: Connection, person: Participant) -> Participant:
        return claim_pay(connection, person, (person.terms or self.offered).most, self.clock())

    def terms_now(self, connection: Connection, person: Participant) -> Terms:
        """As they consented to, but that withdrawing earns nothing once claims have ended."""
        terms = person.terms or self.offered
        launch = None if person.test_run else read_launch(connection)
        if person.stage in UNDER_WAY and launch and launch.claims_have_ended(self.clock()):
            return replace(terms, withdrew=0)
        return terms

    def refuse_if_stale(self, connection: Connection) -> None:
        if design_number(connection) != self._design:
            raise StaleServerError("The design has changed. Restart `covote serve`.")

    def _deal_trials(self, connection: Connection, person: Participant, now: float) -> None:
        self.refuse_if_stale(connection)
        update_person(connection, person, started_at=now)
        if self.dealer:
            self.dealer.deal(connection, person, self.dealer.due(0))
            return
        slot = {"pool": person.test_run, "slot": person.slot}
        trial_list, group = connection.execute(_TRIAL_LIST, slot).one()
        if group:
            update_person(connection, person, group=group)
        order = np.random.default_rng([self._seed, person.id]).permutation(trial_list).tolist()
        add_trials(connection, person, 0, [(item, None) for item in order])
