"""Seeded schedules of crashes, lost replies, errors, rival payers and changes on the website.

`COVOTE_FAULT_SCHEDULES=200 pytest tests/recruiting/test_faults.py` runs the full number.
"""

import os
import random
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from copy import copy
from importlib import import_module

import pandas as pd
import pytest

from covote.payment import settle
from covote.payment.ledger import Event
from covote.recruiting.failures import ServiceError
from covote.recruiting.postings import LAG_SECONDS
from covote.standins.service import ApiError, Fault
from covote.study.settings import load_settings
from tests.recruiting.market import SERVICES, Market

SCHEDULES = int(os.getenv("COVOTE_FAULT_SCHEDULES", "20"))


class Crash(BaseException):
    """No handler of ours sees it, as with a killed process."""


class Schedule:
    def __init__(self, market, seed, met):
        self.market, self.random, self.met = market, random.Random(seed), met
        self.rate = self.random.choice([0.1, 0.25, 0.4])
        market.service.lag = self.random.choice([0, 0, 30])
        market.service.fault_for = self.service_fault
        client = market.recruiter._client
        self.send, client.send = client.send, self.crashing_send

    def service_fault(self, call):
        if self.random.random() >= self.rate:
            return None
        fault = self.random.choice(list(Fault))
        self.met[fault.name] += 1
        return fault

    def crashing_send(self, *arguments, **options):
        self.maybe_crash("crash before")
        reply = self.send(*arguments, **options)
        self.maybe_crash("crash after")
        return reply

    def maybe_crash(self, when):
        if self.random.random() < self.rate / 8:
            self.met[when] += 1
            raise Crash

    def attempt(self, command):
        with suppress(Crash, ServiceError):
            return command()

    def two_payers(self):
        """Both have read the same books, and no lock keeps them apart."""
        payroll = self.market.payroll
        reviews = [self.attempt(payroll.review) or [] for _ in range(2)]
        self.met["two payers"] += all(any(one.steps for one in review) for review in reviews)
        with ThreadPoolExecutor(2) as pool:
            list(pool.map(lambda review: self.attempt(lambda: payroll.pay(review)), reviews))

    def maybe_raise(self):
        if self.random.random() < 0.25:
            with suppress(ApiError):  # MTurk changes no HIT that has been taken
                reward = self.market.postings()[0].reward + self.random.choice([7, 4_00])
                self.market.service.raise_reward(reward)
                self.met["rise"] += 1
                return True
        return False

    def meddle(self):
        """Someone uses the website while `--watch` runs. Return whether recruiting must stop."""
        market = self.market
        if is_paused := self.random.random() < 0.3:
            self.met["pause"] += 1
            market.service.set_open(False)
        if not (self.maybe_raise() or is_paused):
            return False
        for _ in range(2):
            self.attempt(market.campaign.top_up)
            assert not (is_paused and market.arrive())
        assert self.calmly(market.campaign.top_up) is None
        assert not market.arrive()
        return True

    def calmly(self, command):
        rate, self.rate = self.rate, 0
        self.market.clock.now += LAG_SECONDS
        result, self.rate = command(), rate
        return result


def run(market, seed, met):
    schedule, service = Schedule(market, seed, met), market.service
    if not any(schedule.attempt(lambda: market.launch(2)) for _ in range(3)):
        schedule.calmly(lambda: market.launch(2))
    assert len(market.postings()) == 1
    if schedule.meddle():
        schedule.calmly(lambda: market.launch(2))
    workers = [market.work()]
    if schedule.meddle():
        schedule.calmly(lambda: market.launch(2))
    workers.append(market.work())
    market.clock.now += schedule.random.choice([0, 60, 60])
    for _ in range(2):
        if schedule.random.random() < 0.4:
            schedule.two_payers()
        else:
            schedule.attempt(market.pay)
        market.clock.now += schedule.random.choice([0, 60, 2 * 24 * 3600])
        schedule.maybe_raise()

    schedule.calmly(market.pay)  # an approval that shows late holds back its bonus
    verdicts = schedule.calmly(market.pay)
    for worker in workers:
        verdict, received = verdicts[worker], service.received(worker)
        assert received <= verdict.payee.owed
        if verdict.outcome == "unknown":
            # A person looks at the service, and says what they see.
            met["unknown"] += 1
            market.clock.now += settle.IN_FLIGHT_SECONDS
            assert verdict.payee.account.at_state(Event.SENDING)
            decide = settle.mark_paid if received == verdict.payee.owed else settle.mark_not_paid
            schedule.calmly(lambda: decide(market.payroll, verdict.payee, "looked"))  # noqa: B023
            schedule.calmly(market.pay)
        payee = schedule.calmly(lambda: market.payee(worker))  # noqa: B023
        assert service.received(worker) == payee.owed == payee.account.paid
        # The service adds its rise to a reward, whether or not the bonus has gone out.
        rise = market.postings()[0].reward - 600
        assert payee.earned > 600
        assert max(payee.earned, 600 + rise) <= payee.owed <= payee.earned + rise
    bonuses = Counter(one.worker for one in service.books.transfers if one.is_bonus)
    assert set(bonuses.values()) <= {1}


@pytest.mark.parametrize("name", SERVICES)
def test_nobody_is_paid_twice_or_forgotten(name, stand_in, folder, clock, afresh, monkeypatch):
    """Field fault 1."""
    service, met = stand_in(name, accuracy_bonus=3), Counter()
    gold = pd.read_csv(folder / "gold.csv")  # everyone says "dog", and earns the whole bonus
    gold.assign(label="dog").to_csv(folder / "gold.csv", index=False)
    adapter = import_module(f"covote.{name}.recruiter")
    client = getattr(adapter, f"{service.name}Client")(
        load_settings(folder / "study.toml").recruit
    )  # slow to make
    monkeypatch.setattr(adapter, f"{service.name}Client", lambda _: copy(client))
    for seed, study in enumerate(afresh(SCHEDULES, service)):
        try:
            run(Market(study, service, clock), seed, met)
        except AssertionError as error:
            error.add_note(f"The schedule's seed is {seed}.")
            raise
    kinds = [*Fault.__members__, "crash before", "crash after", "two payers", "pause", "rise"]
    assert min(met[kind] for kind in kinds) >= SCHEDULES / 20, met
