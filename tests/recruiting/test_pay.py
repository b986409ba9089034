"""Who gets what, and the cases that need a person."""

import time

import pytest
from sqlalchemy.exc import DBAPIError

from covote.core.errors import InputError
from covote.operations.erasure import erase
from covote.operations.exclusion import set_exclusion
from covote.payment import settle
from covote.payment.statement import statement, totals
from covote.recruiting.interface import BonusOrder
from covote.standins.service import Fault
from covote.study.budget import read_budget, reserved
from covote.study.database.schema import ledger
from covote.study.participants.participation import Participation
from tests.recruiting.market import SERVICES, Market
from tests.studies import answer, finish, set_options, start, votes

DAY = 24 * 3600
both = pytest.mark.parametrize("name", SERVICES)
# For the tests that between them write and read the ledger and the postings.
both_engines = pytest.mark.both_engines


@both_engines
def test_an_inherited_assignment_pays_only_its_submitter(market):
    """Field fault 3."""
    market = market("mturk")
    market.launch(1)
    quitter, query = market.arrive()
    answer(market.participation, start(market.participation, quitter), until=2)
    market.service.give_up(quitter)
    market.clock.now += 120
    heir = market.work()
    assert list(market.service.books.assignments) == [query["assignmentId"]]
    market.pay()
    assert [market.service.received(one) for one in (quitter, heir)] == [0, 600]
    assert sorted(votes(market.study)["worker"].value_counts()) == [2, 6]


@both
def test_a_submission_without_our_data_waits_for_a_person(market, name):
    """Field fault 12."""
    market = market(name)
    market.launch(2)
    (stranger, first), (quitter, second) = market.arrive(), market.arrive()
    answer(market.participation, start(market.participation, quitter), until=2)
    market.submit_anyway(stranger, first), market.submit_anyway(quitter, second)
    verdicts = market.pay()
    assert {verdict.outcome for verdict in verdicts.values()} == {"flagged"}
    assert verdicts[stranger].deadline > market.clock.now
    assert market.service.books.transfers == []

    settle.owe(market.payroll, market.payee(quitter), 600, "their browser crashed")
    settle.reject(market.payroll, market.payee(stranger), "We have no answers from you. " * 4)
    verdicts = market.pay()
    assert [verdicts[one].outcome for one in (stranger, quitter)] == ["skipped", "paid"]
    assert [market.service.received(one) for one in (stranger, quitter)] == [0, 600]


@both
def test_a_made_up_id_is_not_paid_and_stops_nobody(market, name):
    market = market(name)
    market.launch(3)
    made_up = market.service.new_worker()
    finish(market.participation, made_up)
    honest = market.work()
    market.clock.now += DAY
    verdicts = market.pay()
    assert [verdicts[one].outcome for one in (made_up, honest)] == ["flagged", "paid"]
    assert [one.worker for one in market.service.books.transfers] == [honest]
    market.campaign.postings.stop(for_good=True)


@both
def test_a_rehearsal_is_owed_nothing(market, name):
    market = market(name)
    market.launch(1)
    worker, query = market.arrive()
    finish(market.participation, worker, test_run=True)
    market.submit_anyway(worker, query)
    assert market.pay()[worker].payee.owed == totals(market.study).owed == 0
    assert market.service.books.transfers == []


@both
def test_excluded_and_late_finishers_are_paid(market, name):
    market = market(name)
    market.launch(2)
    excluded = market.work()
    set_exclusion(market.study, market.pseudonym(excluded), "one answer throughout")
    late, query = market.arrive()
    market.tokens[late] = start(market.participation, late)
    market.clock.now += 3000
    finish(market.participation, "other"), finish(market.participation, "another")
    answer(market.participation, market.tokens[late])
    market.leave(late, query)
    verdicts = market.pay()
    assert not verdicts[late].payee.counted
    assert [market.service.received(one) for one in (excluded, late)] == [600, 600]


def test_prolific_pays_those_who_return_by_bonus(market):
    market = market("prolific", failed_check=0.5, withdrew=1.25)
    market.launch(3)
    workers = [market.work(ending) for ending in ("failed", "withdrew", "dropped")]
    market.pay(), market.pay()
    assert list(map(market.service.received, workers)) == [50, 125, 0]


@both_engines
def test_mturk_compensates_through_a_private_task(market):
    market = market("mturk")
    market.launch(1)
    worker = market.work(hand_in=False)
    market.service.give_up(worker)
    market.campaign.postings.stop(for_good=True)
    market.clock.now += DAY
    assert "compensate" in market.pay()[worker].decisions
    links = {settle.compensate(market.payroll, market.payee(worker), "") for _ in range(2)}
    assert len(links) == 1
    assert not market.arrive()
    market.submit_anyway(*market.arrive(worker))
    assert market.pay()[worker].outcome == "paid"
    assert market.service.received(worker) == 600


@both_engines
def test_a_bonus_of_unknown_fate_is_never_sent_again_unasked(market):
    market = market("prolific", accuracy_bonus=3)
    market.launch(1)
    worker = market.work()
    market.service.fault_for = lambda call: Fault.ERROR_BEFORE if call.endswith("pay/") else None
    assert market.pay()[worker].outcome == "unknown"
    market.service.fault_for = lambda call: None
    with pytest.raises(InputError, match="on its way"):
        settle.mark_not_paid(market.payroll, market.payee(worker), "")
    market.clock.now += DAY
    assert market.pay()[worker].outcome == "unknown"
    assert market.service.received(worker) == 600
    assert totals(market.study).unknown == market.payee(worker).owed - 600
    settle.mark_not_paid(market.payroll, market.payee(worker), "not on the website")
    assert market.pay()[worker].payee.owed == market.service.received(worker)


@both_engines
@both
def test_what_happened_at_the_service_reaches_the_ledger(market, name):
    market = market(name)
    market.launch(1)
    worker = market.work()
    market.clock.now += 30 * DAY
    assert market.pay()[worker].reason == "was paid before"
    order = BonusOrder(market.payee(worker).submissions[0], 150, "by-hand")
    market.recruiter.prepare_bonuses([order])()
    assert "$1.50 in bonuses" in market.pay()[worker].reason
    settle.mark_paid(market.payroll, market.payee(worker), "sent on the website")
    assert market.pay()[worker].outcome == "skipped"
    assert statement(market.study)["paid_cents"].sum() == market.service.received(worker) == 750


@both
def test_raising_the_pay_adds_only_the_difference(market, name):
    market = market(name)
    market.launch(1)
    worker = market.work()
    market.pay()
    for _ in range(2):
        market.payroll.pay(market.payroll.review(at_least=7_25))
    assert market.pay()[worker].outcome == "skipped"
    assert market.service.received(worker) == 7_25


def test_people_keep_the_terms_that_they_consented_to(market, folder, opened, clock):
    first = market("links")
    first.launch(2)
    early = first.work()
    set_options(folder, "pay", finished=4)
    later = Market(opened(), None, clock)
    finish(later.participation, "late")
    assert {key: one.payee.owed for key, one in later.pay().items()} == {early: 600, "late": 400}


@pytest.mark.parametrize(
    ("table", "change"),
    [("pay", {"finished": 5}), ("pay", {"currency": "GBP"}), ("recruit", {"service": "links"})],
)
def test_a_launch_fixes_its_terms(market, folder, opened, table, change):
    market("prolific").launch(1)
    set_options(folder, table, **change)
    with pytest.raises(InputError, match="was launched"):
        Participation(opened())


@both_engines
@pytest.mark.parametrize("change", [ledger.update().values(cents=0), ledger.delete()])
def test_the_ledger_cannot_be_rewritten(market, change):
    market = market("prolific")
    market.launch(1)
    market.work(), market.pay()
    with pytest.raises(DBAPIError), market.study.database.write() as connection:
        connection.execute(change)


def test_a_payment_is_on_its_way_from_its_latest_sending(market):
    market = market("mturk", accuracy_bonus=3)
    market.launch(1)
    worker = market.work()
    market.service.fault_for = lambda call: Fault.ERROR_BEFORE if call == "SendBonus" else None
    for _ in range(2):
        market.clock.now += 2 * settle.IN_FLIGHT_SECONDS
        assert market.pay()[worker].outcome == "unknown"
    with pytest.raises(InputError, match="on its way"):
        settle.mark_not_paid(market.payroll, market.payee(worker), "")


def test_erasing_a_finisher_does_not_raise_their_accuracy_bonus(market):
    market = market("links", finished=0, accuracy_bonus=3)
    market.launch(1)
    market.tokens["ann"] = token = start(market.participation, "ann")
    gold = market.study.folder / "gold.csv"
    gold.write_text(gold.read_text().replace(",dog", ",cat"))
    answer(market.participation, token, label="dog")
    assert market.payee("ann").owed == 0
    erase(market.study, market.pseudonym("ann"))
    assert totals(market.study).owed == 0
    assert set(statement(market.study)["worker_id"]) == {""}


def test_erasing_a_dropout_keeps_within_the_budget(market, clock):
    market = market("links", withdrew=1)
    market.launch(2)
    granted, gone = market.work("dropped"), market.work("dropped")
    settle.owe(market.payroll, market.payee(granted), 3_00, "their browser crashed")
    clock.now = time.time() - 2 * DAY
    market.campaign.postings.stop(for_good=True)
    for worker in (granted, gone):
        erase(market.study, market.pseudonym(worker))
    with market.study.database.read() as connection:
        assert totals(market.study).owed == reserved(connection, read_budget(connection)) == 3_00
