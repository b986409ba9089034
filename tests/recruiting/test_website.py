"""What a researcher, or the service itself, changes on the service's website."""

import pytest

from covote.core.errors import InputError
from covote.operations.exclusion import set_exclusion
from covote.payment.statement import statement, totals
from covote.standins.service import Fault
from covote.study.refusals import StudyFullError
from tests.recruiting.market import SERVICES
from tests.studies import answer, start

both = pytest.mark.parametrize("name", SERVICES)


def exclude(market, worker):
    set_exclusion(market.study, market.pseudonym(worker), "guessed")


@both
def test_topping_up_never_undoes_a_pause(market, name):
    market = market(name)
    market.launch(3)
    exclude(market, market.work())
    market.service.set_open(False)
    assert [market.campaign.top_up() for _ in range(2)] == [None, None]
    assert not market.arrive()
    assert f"at {market.service.name}, and Covote leaves it so" in market.study.launch().notice
    market.launch()
    assert market.arrive()
    assert market.study.launch().notice == ""


@both
def test_a_pause_in_the_midst_of_a_top_up_holds(market, name):
    market = market(name)
    market.launch(2)
    exclude(market, market.work())
    proposal = market.campaign.propose()
    market.service.set_open(False)
    market.campaign.carry_out(proposal, resume=False)
    assert not market.arrive()


@both
def test_resuming_on_the_website_resumes_the_top_ups(market, name):
    market = market(name)
    market.launch(2)
    market.service.set_open(False)
    assert market.campaign.top_up() is None
    market.service.set_open(True)
    assert market.campaign.top_up()


@pytest.mark.parametrize("status", ["AWAITING REVIEW", "COMPLETED"])
def test_a_stopped_study_is_not_reopened_for_a_lost_place(market, status):
    market = market("prolific")
    market.launch(2)
    exclude(market, market.work())
    market.service.move(market.service.latest(), "STOP")
    if status == "COMPLETED":
        market.pay()
    assert market.campaign.top_up() is None
    assert market.service.latest().status == status


def test_a_study_that_was_stopped_for_good_says_what_reopens_it(market):
    market = market("prolific")
    market.launch(2)
    market.service.move(market.service.latest(), "STOP")
    with pytest.raises(InputError, match="Raise --places"):
        market.launch()
    market.launch(3)
    assert market.arrive()


def test_a_full_study_is_topped_up(market):
    market = market("prolific")
    market.launch(1)
    worker = market.work()
    market.pay()
    assert market.service.latest().status == "COMPLETED"
    exclude(market, worker)
    assert market.campaign.top_up().new_places == 1
    assert market.work()


def test_places_added_on_the_website_are_counted(market):
    market = market("prolific")
    market.launch(1)
    market.service.latest().total_available_places = 3
    market.work()
    assert market.campaign.top_up().spare == 2
    assert not market.arrive()


def test_a_study_that_prolific_pauses_for_underpaying_stays_paused(market, clock):
    market = market("prolific")
    market.launch(4)
    for worker, query in [market.arrive() for _ in range(3)]:
        clock.now += 3600
        answer(market.participation, token := start(market.participation, worker))
        market.tokens[worker] = token
        market.leave(worker, query)
    assert market.campaign.top_up() is None
    assert market.service.latest().status == "PAUSED"


def test_nobody_is_sent_for_a_place_that_is_no_longer_needed(market):
    market = market("prolific")
    market.launch(1)
    failed = market.work("failed", hand_in=False)
    market.submit_anyway(failed, {})
    market.campaign.top_up()
    market.service.give_up(failed)
    market.work()
    assert market.campaign.top_up().is_over
    assert not market.arrive()


@pytest.mark.parametrize("is_listed", [False, True])
def test_a_raised_reward_is_paid_once_and_recorded(market, is_listed):
    market = market("prolific", finished=2)
    market.service.lists_adjustments = is_listed
    market.launch(3)
    early = market.work()
    market.pay()
    late = market.work()
    market.service.raise_reward(3_00)
    for _ in range(2):
        verdicts = market.payroll.pay(market.payroll.review(at_least=3_00))
    assert {one.outcome for one in verdicts} == {"skipped"}
    assert [market.service.received(one) for one in (early, late)] == [3_00, 3_00]
    assert statement(market.study)["paid_cents"].sum() == 6_00
    assert totals(market.study).owed == 0


def test_a_rise_after_the_review_pays_nobody(market):
    market = market("prolific", finished=2)
    market.launch(1)
    market.work()
    verdicts = market.payroll.review(at_least=3_00)
    market.service.raise_reward(3_00)
    with pytest.raises(InputError, match="changed at Prolific meanwhile"):
        market.payroll.pay(verdicts)
    assert market.service.books.transfers == []


def test_a_rise_stops_recruiting_and_reports_the_excess(market):
    market = market("prolific", finished=3, budget=12)
    market.launch(3)
    workers, (waiting, _) = [market.work(), market.work()], market.arrive()
    market.service.raise_reward(6_00)
    market.pay()
    assert market.service.latest().status == "PAUSED"
    rise, over = market.payroll.notices()
    assert "from $3.00 to $6.00" in rise
    assert "$4.00 above the budget" in over
    assert list(map(market.service.received, workers)) == [6_00, 6_00]
    with pytest.raises(StudyFullError):
        start(market.participation, waiting)
    assert market.launch().short == 2
    assert market.service.latest().status == "PAUSED"


@both
def test_a_rise_stops_recruiting_even_if_the_first_try_fails(market, name):
    market = market(name)
    market.launch(2)
    market.service.raise_reward(9_00)
    stops = ("POST studies/<key>/transition/", "UpdateExpirationForHIT")
    market.service.fault_for = lambda call: Fault.ERROR_BEFORE if call in stops else None
    with pytest.raises(InputError, match="may still be recruiting"):
        market.campaign.top_up()
    market.service.fault_for = lambda call: None
    assert market.campaign.top_up() is None
    assert not market.arrive()
    assert market.launch().total == 2 * (9_00 + market.recruiter.fee(9_00))
    worker = market.work()
    assert market.pay()[worker].outcome == "paid"
    assert market.service.received(worker) == 9_00
