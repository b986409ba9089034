"""Moves a participant between stages, with the slot, money and trials that each calls for.

Every method runs inside a write transaction.
"""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from sqlalchemy import Connection, bindparam, select

from covote.study.allocation.balance import BalancePlan
from covote.study.allocation.dealing import Dealer
from covote.study.allocation.slots import settle_holder
from covote.study.allocation.trial_lists import add_trials
from covote.study.budget import reserve
from covote.study.database import get_fact
from covote.study.database.schema import UNDER_WAY, Stage, slots
from covote.study.launch import read_launch
from covote.study.participant import Participant, update_person
from covote.study.participants.admission import claim_pay, find_place
from covote.study.refusals import StaleServerError
from covote.study.settings import Settings
from covote.study.terms import Terms

# Before the trials a place is kept only briefly, so that a script cannot sit on many.
HOLD_SECONDS = {Stage.ARRIVED: 300, Stage.CONSENTED: 600}

_TRIAL_LIST = select(slots.c.item_ids).filter_by(
    test_run=bindparam("pool"), number=bindparam("slot")
)


class Stages:
    def __init__(
        self, settings: Settings, plan: BalancePlan, edition: str, clock: Callable[[], float]
    ) -> None:
        self.offered = Terms.offered(settings.pay)
        self.idle_seconds = 60 * settings.timing.idle_minutes
        self.clock = clock
        self._edition = edition
        self._seed, self._has_check = settings.design.seed, settings.check.enabled
        self.dealer = None
        if settings.design.adaptive:
            self.dealer = Dealer(plan.trials, plan.levels, settings.adaptive.gold_share, self._seed)

    def move(self, connection: Connection, person: Participant, stage: Stage) -> None:
        now = self.clock()
        if stage == Stage.CONSENTED and not self._has_check:
            stage = Stage.WORKING
        until = now + min(self.idle_seconds, HOLD_SECONDS.get(stage, math.inf))
        if stage == person.stage and person.answered == 0:
            until = person.holds_until or until  # reloading alone does not keep a place
        if stage in UNDER_WAY and person.started_at is None:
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
        if get_fact(connection, "edition") != self._edition:
            raise StaleServerError("The design has changed. Restart `covote serve`.")

    def _deal_trials(self, connection: Connection, person: Participant, now: float) -> None:
        self.refuse_if_stale(connection)
        update_person(connection, person, started_at=now)
        if self.dealer:
            self.dealer.deal(connection, person, self.dealer.due(0))
            return
        slot = {"pool": person.test_run, "slot": person.slot}
        trial_list = connection.execute(_TRIAL_LIST, slot).scalar_one()
        order = np.random.default_rng([self._seed, person.id]).permutation(trial_list).tolist()
        add_trials(connection, person, 0, [(item, None) for item in order])
