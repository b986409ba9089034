"""The budget holds, and every finisher is paid or flagged, in seeded orders of events.

`COVOTE_BUDGET_ORDERS=200 pytest tests/recruiting/test_any_order.py` runs more of them.
"""

import os
import random
from collections import Counter
from contextlib import suppress
from copy import copy
from dataclasses import replace

import pytest

from covote.core.errors import InputError
from covote.operations.exclusion import set_exclusion
from covote.payment import settle
from covote.payment.payees import gather_payees
from covote.recruiters import recruiter_of
from covote.standins.service import ApiError
from covote.study.budget import excess
from covote.study.folder import open_study
from covote.study.launch import CLAIM_HOURS
from covote.study.refusals import RefusalError
from tests.recruiting.market import RECRUITERS, Market
from tests.studies import answer, fail_check, person, set_options, start

ORDERS, EVENTS = int(os.getenv("COVOTE_BUDGET_ORDERS", "12")), 30
BUDGET = 30_00
# Every sum is a multiple of 15 cents, so that these fees are exact however it is split.
WITH_FEES = {"prolific": (4, 3), "mturk": (6, 5), "links": (1, 1)}
WEIGHTS = {
    **{"arrive": 8, "idle": 4, "finish": 3, "withdraw": 1, "give_up": 2, "exclude": 1},
    **{"top_up": 2, "resume": 1, "pay": 1, "raise_setting": 1, "raise_all": 1, "raise_one": 1},
    **{"raise_at_service": 0.5, "close": 0.4},
}


class Order:
    def __init__(self, market, name, seed, met):
        self.market, self.name, self.random, self.met = market, name, random.Random(seed), met
        self.under_way, self.has_risen = {}, False

    def happen(self, event):
        try:
            getattr(self, event)()
            self.met[event] += 1
        except (RefusalError, ApiError) as refusal:
            self.met[type(refusal).__name__] += 1
        except InputError as error:
            self.met["refused a raise"] += "That would promise" in str(error)

    def someone(self, among):
        if not (among := list(among)):
            raise ApiError("", "Nobody is there.")
        return self.random.choice(among)

    def arrive(self):
        market = self.market
        worker, query = self.someone(filter(None, [market.arrive()]))
        was_over, fails = self.excess(), self.random.random() < 0.2
        try:
            market.tokens[worker] = (fail_check if fails else start)(market.participation, worker)
        except RefusalError:
            if market.service:
                market.service.give_up(worker)
            raise
        assert not was_over
        if fails:
            self.leave(worker, query, "failed")
        else:
            self.under_way[worker] = query
            answer(market.participation, market.tokens[worker], until=2)

    def idle(self):
        self.market.clock.now += self.random.choice([61, 1801, 1801, 1801, CLAIM_HOURS * 3600])

    def finish(self, worker=None):
        worker = worker or self.someone(self.under_way)
        answer(self.market.participation, self.market.tokens[worker])
        self.leave(worker, self.under_way.pop(worker), "finished")

    def withdraw(self, worker=None):
        worker = worker or self.someone(self.under_way)
        self.market.participation.withdraw(self.market.tokens[worker])
        self.leave(worker, self.under_way.pop(worker), "withdrew")

    def leave(self, worker, query, ending):
        if self.market.service:
            with suppress(ApiError):  # their place has timed out
                self.market.leave(worker, query, ending)

    def give_up(self):
        """They lose their place at the service, and may finish all the same."""
        if self.market.service:
            self.market.service.give_up(self.someone(self.under_way))

    def exclude(self):
        name = self.market.pseudonym(self.someone(self.market.tokens))
        set_exclusion(self.market.study, name, "guessed")

    def top_up(self):
        self.market.campaign.top_up()

    def resume(self):
        self.market.launch()

    def pay(self):
        self.market.pay()

    def raise_setting(self):
        before = self.market
        set_options(
            before.study.folder, "pay", finished=before.study.settings.pay.finished / 100 + 1.5
        )
        self.market = Market(replace(before.study), before.service, before.clock)
        self.market.tokens, self.market._numbers = before.tokens, before._numbers

    def raise_all(self):
        payroll = self.market.payroll
        payroll.pay(payroll.review(at_least=self.random.choice([7_50, 12_00, 24_00])))

    def raise_one(self):
        payee = self.market.payee(self.someone(self.market.tokens))
        settle.owe(self.market.payroll, payee, payee.owed + self.random.choice([1_50, 9_00]), "")

    def raise_at_service(self):
        market = self.market
        if not market.service:
            return
        market.service.raise_reward(market.postings()[0].reward + 3_00)
        self.has_risen = True
        assert market.campaign.top_up() is None
        assert not market.arrive()

    def close(self):
        self.market.campaign.postings.stop(for_good=True)

    def excess(self):
        study = self.market.study
        with study.database.read() as connection:
            return excess(connection, study.settings, self.market.clock())

    def check_promises(self):
        over = self.excess()
        assert self.has_risen or not over
        if not self.has_risen:
            payees = gather_payees(self.market.study, [], self.market.clock())
            times, part = WITH_FEES[self.name]
            assert sum(one.owed for one in payees) * times <= BUDGET * part

    def run(self):
        self.market.launch(self.random.choice([2, 3]))
        for event in self.random.choices(list(WEIGHTS), list(WEIGHTS.values()), k=EVENTS):
            self.happen(event)
            self.check_promises()
        for worker in list(self.under_way):  # everyone takes the most that they can
            try:
                self.finish(worker)
            except RefusalError as refusal:
                self.met[type(refusal).__name__] += 1
                self.withdraw(worker)
        self.check_promises()
        self.check_pay()

    def check_pay(self):
        market, service = self.market, self.market.service
        market.clock.now += 2 * 3600
        market.pay()
        verdicts = market.pay()
        for worker, token in market.tokens.items():
            finisher, verdict = person(market.participation, token), verdicts[worker]
            if finisher.finished_at is None:
                continue
            assert verdict.payee.owed >= finisher.terms.finished
            if service is None:
                assert (verdict.reason, verdict.left) == (
                    "is on the payout sheet",
                    verdict.payee.owed,
                )
            elif verdict.outcome == "flagged":
                self.met["flagged"] += 1
                assert "compensate" in verdict.decisions
            else:
                assert service.received(worker) == verdict.payee.owed
        if service:
            over = self.excess()
            assert 10_000_00 - service.books.balance <= BUDGET + over
            assert any("above the budget" in one for one in market.payroll.notices()) == bool(over)
            self.met["excess"] += bool(over)


@pytest.mark.parametrize("name", RECRUITERS)
def test_the_budget_holds_in_any_order(name, stand_in, afresh, clock, folder, monkeypatch):
    pay = {"finished": 6, "accuracy_bonus": 0.9, "failed_check": 0.6, "withdrew": 0.9}
    service, met = stand_in(name, budget=BUDGET / 100, **pay), Counter()
    if name == "mturk":  # whose client is slow to make
        with open_study(folder) as study:
            client = recruiter_of(study)._client
        monkeypatch.setattr("covote.mturk.recruiter.MTurkClient", lambda _: copy(client))
    for seed, study in enumerate(afresh(ORDERS, service)):
        try:
            Order(Market(study, service, clock), name, seed, met).run()
        except AssertionError as error:
            error.add_note(f"The order's seed is {seed}.")
            raise
    expected = ["close", "raise_all", "raise_one", "refused a raise", "StudyFullError"]
    expected += ["flagged"] if service else ["NoRoomError"]
    assert all(met[kind] for kind in expected), met
