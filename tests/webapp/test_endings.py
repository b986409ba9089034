"""What each participant is told about pay, and how they go back. In real Chromium."""

import pytest
from playwright.sync_api import expect

from tests.browsing import at_first_trial, link, newest, press
from tests.studies import fail_check, finish, set_options

SHOWN = {"use_inner_text": True}


def test_each_ending_tells_its_pay_and_gives_a_code(page, served, folder):
    set_options(folder, "pay", finished=6, failed_check=0.5, withdrew=1.25)
    server = served()

    def assert_told(section, words):
        expect(page.locator(section)).to_contain_text(words, **SHOWN)
        expect(page.locator(section)).to_contain_text(newest(server).completion_code, **SHOWN)

    page.goto(f"{server.url}/?worker=dee")
    expect(page.locator("#consent")).to_contain_text("24 hours after the study closes")
    press(page, "consent", "decline")
    assert_told("#declined", "There is no pay")

    page.goto(link(server, "fay", fail_check(server.participation, "fay")))
    assert_told("#failed", "You have earned $0.50")

    at_first_trial(page, server)
    page.click("#open-withdraw")
    for words in ("You give up the $6.00 for finishing", "You get $1.25 instead"):
        expect(page.locator("#withdraw")).to_contain_text(words, **SHOWN)
    press(page, "withdraw", "withdraw")
    assert_told("#withdrawn", "You have earned $1.25")


def test_a_site_that_pays_by_itself_gets_its_codes_and_exits(page, served, folder):
    exits = {"completion_code": "DONE1", "screened_out_url": "https://site.example/out?id={id}"}
    set_options(folder, "recruit.links", id_parameter="participantId", **exits)
    server = served()
    page.goto(f"{server.url}/?participantId=new")
    expect(page.locator("#consent")).to_contain_text("The site that sent you pays you")
    assert "$" not in page.inner_text("#consent")

    token = finish(server.participation, "ann")
    page.goto(f"{server.url}/?participantId=ann#key={token}")
    press(page, "questions")
    expect(page.locator("#finished .code")).to_have_text("DONE1")

    token = fail_check(server.participation, "fay")
    page.goto(f"{server.url}/?participantId=fay#key={token}")
    expect(page.locator("#failed a")).to_have_attribute("href", "https://site.example/out?id=fay")
    assert "DONE1" not in page.content()


@pytest.mark.parametrize("age", ["-5", "500"])
def test_an_impossible_age_is_not_taken(page, server, age):
    token = finish(server.participation, "ann")
    page.goto(link(server, "ann", token))
    page.fill("#question-age", age)
    press(page, "questions")
    expect(page.locator("#question-age:invalid")).to_be_focused()
    headers = {"Authorization": f"Bearer {token}"}
    body = {"replies": {"age": age}}
    assert page.request.post(f"{server.url}/api/closing", data=body, headers=headers).status == 400
