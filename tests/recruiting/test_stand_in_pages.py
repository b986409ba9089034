"""What a person can do by hand at the stand-ins."""

import pytest
from playwright.sync_api import expect

from covote.payment import settle
from covote.recruiters import pool_stand_in_of
from covote.recruiting.links import LinkEntryExit
from covote.study.participants.participation import Participation
from tests.recruiting.market import SERVICES, prepare, query_of
from tests.studies import fail_check, finish, set_options


def click(page, name):
    page.get_by_role("button", name=name).click()
    return expect(page.locator("h1"))


@pytest.mark.parametrize("name", SERVICES)
def test_a_place_is_returned_and_the_study_changed_by_hand(market, name, page):
    market = market(name)
    market.launch(1)
    market.arrive()
    assert not market.arrive()
    page.goto(market.service.url)
    click(page, "Return this place").to_have_text("Your place is returned.")
    page.goto(market.service.url)
    page.get_by_label("New reward").fill("7")
    click(page, "Raise the reward").to_have_text("The reward is raised.")
    page.goto(market.service.url)
    click(page, "Pause the study").to_have_text("The study is paused.")
    assert not market.arrive()
    page.goto(market.service.url)
    click(page, "Resume").to_have_text("The study is open.")
    assert market.arrive()
    assert market.postings()[0].reward == 7_00


def test_the_compensation_link_opens_the_compensation_hit(market, page):
    market = market("mturk", failed_check=0.5)
    market.launch(2)
    worker = market.work("failed", hand_in=False)  # who still holds the ordinary HIT
    assert "compensate" in market.pay()[worker].decisions
    page.goto(settle.compensate(market.payroll, market.payee(worker), ""))
    click(page, "Take a place").to_contain_text("paid for your earlier work")
    click(page, "Submit").to_have_text("The HIT is submitted.")
    market.pay()
    assert market.service.received(worker) == 50


@pytest.mark.parametrize(
    ("site", "fate_of_failing"),
    [
        ({"reward": "credit", "id_parameter": "code"}, "at work"),
        ({"id_parameter": "participantId"}, "screened out"),
        ({"completion_code": "DONE", "screened_out_code": "OUT"}, "screened out"),
    ],
)
def test_a_site_rewards_its_finishers_alone(covote, folder, opened, site, fate_of_failing):
    prepare(folder, "links")
    set_options(folder, "recruit.links", **site)
    pool = pool_stand_in_of(opened())
    if "completion_code" not in site:
        set_options(folder, "recruit.links", **pool.exits("http://localhost"))
    participation = Participation(study := opened())
    for steps in (finish, fail_check):
        member = pool.app.test_client()
        ((parameter, who),) = (query := query_of(member.post("/start").location)).items()
        assert parameter in LinkEntryExit(study).id_parameters
        leaver = participation.leave(steps(participation, who), query, None)
        if (way_out := LinkEntryExit(study).way_out(leaver)).url:
            member.get(way_out.url)
        else:
            member.post("/code", data={"code": way_out.code or ""})
    assert list(pool.members.values()) == ["rewarded", fate_of_failing]
    assert "Due: $0.00" in covote("pay", folder).out
