"""What is particular to one service."""

from dataclasses import replace

import pytest
from flask import request

from covote.core.errors import InputError
from covote.mturk.client import SANDBOX, MTurkClient
from covote.payment import settle
from covote.prolific import client as prolific
from covote.prolific.replies import Detail
from covote.recruiters import entry_exit_of, recruiter_of
from covote.recruiting.failures import UnconfirmedError
from covote.recruiting.postings import LAG_SECONDS
from covote.standins.service import Fault
from covote.study.database.schema import Stage
from covote.study.participants.entry_exit import Leaver
from covote.study.settings.recruit import Recruit
from covote.study.setup.create import copy_study
from tests.recruiting.market import SERVICES, Market
from tests.studies import set_options

FINISHER = Leaver(Stage.FINISHED, "A1", "CODE", {}, repeats=False, is_owed=True)


def test_hits_stay_under_ten_places(stand_in, folder, opened, clock):
    service = stand_in("mturk")
    set_options(folder, "design", votes_per_item=5)
    market = Market(opened(), service, clock)
    market.launch(4), market.launch(20)
    assert [hit.places for hit in market.postings()] == [9, 9, 2]
    market.work(), market.pay()
    assert service.books.transfers[0].fee == 1_20


def test_mturk_defaults_to_the_sandbox():
    assert MTurkClient(Recruit(service="mturk"))._boto.meta.endpoint_url == SANDBOX


@pytest.mark.parametrize("rule", [{"countries": ["DE"]}, {"approval_rate": 100}])
def test_qualifications_keep_workers_out(stand_in, folder, opened, clock, rule):
    service = stand_in("mturk")
    set_options(folder, "recruit.mturk", **rule)
    market = Market(opened(), service, clock)
    market.launch(1)
    assert not market.arrive()


@pytest.mark.parametrize(
    ("host", "allowed"),
    [
        ("https://www.mturk.com", True),
        ("https://workersandbox.mturk.com/", True),
        ("https://www.mturk.com.example.org", False),
        ("http://www.mturk.com", False),
        ("", False),
    ],
)
def test_the_browser_submits_to_two_hosts_alone(folder, opened, host, allowed):
    set_options(folder, "recruit", service="mturk")
    leaver = replace(FINISHER, query={"turkSubmitTo": host, "assignmentId": "3X"})
    assert bool(entry_exit_of(opened()).way_out(leaver).url) == allowed


def test_a_finisher_cannot_submit_a_second_hit(market):
    market = market("mturk")
    market.launch(1)
    token = market.tokens[market.work()]
    query = {"turkSubmitTo": market.service.url, "assignmentId": "ANOTHER"}
    way_out = market.entry_exit.way_out(market.participation.leave(token, query, "ANOTHER"))
    assert not way_out.url
    assert "another HIT" in way_out.note


def test_messages_say_whom_they_missed(market):
    market = market("mturk")
    market.launch(1)
    worker = market.work()
    market.pay()
    assert list(market.recruiter.notify([worker, "ANOBODY"], "Thanks", "Hello")) == ["ANOBODY"]
    assert market.service.books.emails == [(worker, "Thanks")]


@pytest.mark.parametrize("name", SERVICES)
def test_a_copy_is_hidden_from_the_pilots_workers(market, name, opened, tmp_path, clock):
    pilot = market(name)
    pilot.launch(1)
    veteran = pilot.work()
    pilot.campaign.postings.stop(for_good=True)
    copy_study(pilot.study, tmp_path / "main")
    main = Market(opened(tmp_path / "main"), pilot.service, clock)
    main.launch(2)
    assert not main.arrive(veteran)
    assert main.arrive()


def test_a_prolific_study_that_lags_is_not_made_twice(market):
    market = market("prolific")
    market.service.lag = 60
    market.service.fault_for = lambda call: Fault.LOST_REPLY if call == "POST studies/" else None
    for message in ("did not answer", "does not list it yet"):
        with pytest.raises(UnconfirmedError, match=message):
            market.launch(2)
    market.clock.now += LAG_SECONDS
    market.launch(2)
    assert [study.status for study in market.postings()] == ["ACTIVE"]


def test_asking_for_a_return_leaves_the_case_waiting(market):
    market = market("prolific")
    market.launch(1)
    worker, query = market.arrive()
    market.submit_anyway(worker, query)
    settle.ask_return(market.payroll, market.payee(worker), "We have no answers from you.")
    assert market.pay()[worker].outcome == "waiting"
    market.service.give_up(worker)
    assert market.pay()[worker].outcome == "skipped"


@pytest.mark.parametrize(("paged", "rows"), [(True, 250), (False, 100), (False, 250)])
def test_prolifics_lists_are_read_whole_without_links(monkeypatch, paged, rows):
    def send(method, path, params):
        listed = list(range(rows))
        return {"results": listed[100 * (params["page"] - 1) :][:100] if paged else listed}

    client = prolific.ProlificClient(Recruit(service="prolific", stand_in=True))
    monkeypatch.setattr(client, "send", send)
    assert list(client.pages("studies/")) == list(range(rows))


def test_prolifics_sums_in_floating_point_are_read_as_cents(market, monkeypatch):
    market = market("prolific")
    market.launch(1)
    worker = market.work()
    detail = Detail(status="APPROVED", bonus_payments=[0.29 * 100])
    monkeypatch.setattr(market.recruiter, "_detail", lambda submission: detail)
    assert market.payee(worker).submissions[0].bonuses == (29,)


def test_prolific_needs_its_token(folder, opened):
    set_options(folder, "recruit", service="prolific")
    with pytest.raises(InputError, match="PROLIFIC_TOKEN"):
        recruiter_of(opened())


@pytest.mark.parametrize("name", SERVICES)
def test_no_key_is_stored_or_shown_to_a_stand_in(market, name, monkeypatch, folder):
    monkeypatch.setenv("PROLIFIC_TOKEN", "dummy-token")
    market, headers = market(name), []
    market.service.fault_for = lambda call: headers.append(str(request.headers))
    market.launch(1), market.work(), market.pay()
    assert headers
    assert "dummy" not in "".join(headers)
    assert not any(b"dummy" in path.read_bytes() for path in folder.glob("*.*"))
