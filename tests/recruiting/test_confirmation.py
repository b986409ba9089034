"""Only those whom Prolific sent take places and count. Checked against its stand-in."""

import time

import pytest

from covote.standins.service import Fault
from covote.study.participants.confirmation import LIST_LAG_SECONDS, settle_entries
from covote.study.participants.people import everyone
from covote.webapp.app import create_app
from tests.studies import answer, check_labels, person, votes


@pytest.fixture
def prolific(market, clock):
    clock.now = time.time()
    built = market("prolific")
    built.launch(2)
    built.client = create_app(built.participation).test_client()
    return built


def enter(prolific, who, submission=None):
    return prolific.client.post("/api/enter", json={"id": who, "submission": submission}).json


def work(prolific, token):
    prolific.participation.consent(token, True)
    prolific.participation.grade_check(token, 0, check_labels(prolific.participation, token))
    answer(prolific.participation, token)
    return token


def look(prolific):
    prolific.campaign.postings.submissions()


def test_made_up_ids_take_no_place(prolific):
    (first, query), (second, _) = prolific.arrive(), prolific.arrive()
    session = query["SESSION_ID"]
    for who, submission in (("fake", None), ("fake", "f" * 24), ("fake", session), (first, "../")):
        assert enter(prolific, who, submission)["error"] == "unlisted"
    with prolific.study.database.read() as connection:
        assert everyone(connection, test_runs=False) == []
    assert enter(prolific, first, session)["stage"] == "arrived"
    assert enter(prolific, second)["stage"] == "arrived"


def test_the_session_id_resumes_and_the_participant_id_does_not(prolific):
    worker, query = prolific.arrive()
    token = work(prolific, enter(prolific, worker, query["SESSION_ID"])["token"])
    assert enter(prolific, worker)["error"] == "used"
    assert enter(prolific, worker, query["SESSION_ID"])["token"] == token


def test_while_the_service_is_down_all_enter_and_the_next_look_settles_it(prolific):
    worker, query = prolific.arrive()
    prolific.service.fault_for = lambda call: Fault.ERROR_BEFORE
    real = work(prolific, enter(prolific, worker, query["SESSION_ID"])["token"])
    fake = work(prolific, enter(prolific, "fake", "f" * 24)["token"])
    prolific.service.fault_for = lambda call: None

    look(prolific)  # too soon to trust that the list is complete
    assert person(prolific.participation, fake).excluded_for is None
    prolific.clock.now += LIST_LAG_SECONDS
    look(prolific)
    counted = votes(prolific.study).query("counted == 1")["worker"]
    assert set(counted) == {person(prolific.participation, real).pseudonym}
    assert not person(prolific.participation, fake).holds_slot
    assert {one.worker_id: one.owed for one in prolific.payroll.payees()} == {
        worker: prolific.study.settings.pay.finished,
        "fake": 0,
    }


def test_one_who_is_listed_late_counts_and_is_owed_after_all(prolific):
    prolific.service.fault_for = lambda call: Fault.ERROR_BEFORE
    token = work(prolific, enter(prolific, "slow", "f" * 24)["token"])
    prolific.clock.now += LIST_LAG_SECONDS
    for listed in (set(), {"slow"}):
        settle_entries(prolific.study, listed, prolific.clock())
        found = person(prolific.participation, token)
        assert found.holds_slot == bool(listed)
        assert found.terms.finished == prolific.study.settings.pay.finished * bool(listed)


def test_one_who_is_sent_for_a_returned_place_finds_its_money_free(market):
    market = market("prolific", budget=9)
    market.launch(1)
    leaver = market.work("failed", hand_in=False)
    market.service.hand_in(leaver, {"cc": market.entry_exit.code("failed")})
    look(market)
    market.service.give_up(leaver)
    market.service.set_open(True)
    worker, query = market.arrive()
    market.client = create_app(market.participation).test_client()
    assert enter(market, worker, query["SESSION_ID"])["stage"] == "arrived"
