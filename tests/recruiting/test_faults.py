"""Seeded schedules of crashes, lost replies, errors and rival payers, against each stand-in.

`COVOTE_FAULT_SCHEDULES=200 pytest tests/recruiting/test_faults.py` runs the full number.
"""

import os
import random
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from copy import copy
from importlib import import_module

import pytest

from covote.payment import settle
from covote.payment.ledger import Event
from covote.recruiting.failures import ServiceError
from covote.recruiting.postings import LAG_SECONDS
from covote.standins.service import Fault
from covote.study.database import sqlite
from covote.study.folder import open_study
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
    workers = [market.work(), market.work()]
    market.clock.now += schedule.random.choice([0, 60, 60])
    for _ in range(2):
        if schedule.random.random() < 0.4:
            schedule.two_payers()
        else:
            schedule.attempt(market.pay)
        market.clock.now += schedule.random.choice([0, 60, 2 * 24 * 3600])

    verdicts = schedule.calmly(market.pay)
    for worker in workers:
        verdict, received = verdicts[worker], service.received(worker)
        assert verdict.payee.owed > 600
        assert received <= verdict.payee.owed
        if verdict.outcome == "unknown":
            # A person looks at the service, and says what they see.
            met["unknown"] += 1
            market.clock.now += settle.IN_FLIGHT_SECONDS
            assert verdict.payee.account.at_state(Event.SENDING)
            decide = settle.mark_paid if received == verdict.payee.owed else settle.mark_not_paid
            schedule.calmly(lambda: decide(market.payroll, verdict.payee, "looked"))  # noqa: B023
            schedule.calmly(market.pay)
        assert service.received(worker) == verdict.payee.owed
    kinds = Counter((one.worker, one.is_bonus) for one in service.books.transfers)
    assert set(kinds.values()) == {1}


@pytest.mark.parametrize("name", SERVICES)
def test_nobody_is_paid_twice_or_forgotten(name, stand_in, folder, clock, monkeypatch):
    """Field fault 1."""
    service, met = stand_in(name, accuracy_bonus=3), Counter()
    (folder / "gold.csv").unlink()  # so that everyone earns the whole bonus
    adapter = import_module(f"covote.{name}.recruiter")
    client = getattr(adapter, f"{service.name}Client")(
        load_settings(folder / "study.toml").recruit
    )  # slow to make
    monkeypatch.setattr(adapter, f"{service.name}Client", lambda _: copy(client))
    # No crash here is a power cut, so nothing needs to wait for the disk.
    monkeypatch.setattr(
        sqlite, "_configure", lambda file, _: file.execute("PRAGMA synchronous = 0")
    )
    fresh = (folder / "study.db").read_bytes()
    for seed in range(SCHEDULES):
        (folder / "study.db").write_bytes(fresh)
        service.books = type(service.books)()
        with open_study(folder) as study:
            try:
                run(Market(study, service, clock), seed, met)
            except AssertionError as error:
                error.add_note(f"The schedule's seed is {seed}.")
                raise
    kinds = [*Fault.__members__, "crash before", "crash after", "two payers"]
    assert min(met[kind] for kind in kinds) >= SCHEDULES / 20, met
