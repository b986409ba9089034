"""Coming back, in real Chromium: in the same browser, in another, and after a break."""

import time

import pytest
from playwright.sync_api import expect

from covote.operations.private_link import find_private_link
from covote.study.launch import CLAIM_HOURS, Launch, write_launch
from covote.study.participant import update_person
from tests.browsing import at_first_trial, at_trial, link, newest, press, rate, stored
from tests.studies import (
    TRIALS,
    answer,
    check_labels,
    finish,
    person,
    set_options,
    start,
    votes,
)


def go_idle(server, token):
    who = person(server.participation, token)
    with server.participation.study.database.write() as connection:
        update_person(connection, who, holds_until=0, seen_at=0)


def test_a_used_link_says_so_and_takes_the_private_link(page, server):
    token = finish(server.participation, "ann")
    server.participation.close(token, {})
    code = newest(server).completion_code
    page.goto(f"{server.url}/?worker=Ann")
    page.fill("#pasted-link", link(server, "ann", "guess"))
    press(page, "used")
    expect(page.locator("#wrong-link")).to_be_visible()
    expect(page.locator("#open-withdraw")).to_be_hidden()
    assert code not in page.content()
    page.fill("#pasted-link", link(server, "ann", token))
    press(page, "used")
    expect(page.locator("#finished .code")).to_have_text(code)


def test_the_next_person_at_a_computer_finds_nothing_of_a_finisher(page, server):
    token = start(server.participation, "ann")
    answer(server.participation, token)
    page.goto(link(server, "ann", token))
    expect(page.locator("#questions")).to_be_visible()
    page = page.context.new_page()
    page.goto(f"{server.url}/?worker=ann")  # she has yet to see her code
    press(page, "questions")
    expect(page.locator("#finished")).to_be_visible()

    assert page.evaluate("localStorage.length") == 0
    page = page.context.new_page()
    page.goto(f"{server.url}/?worker=ann")
    expect(page.locator("#used")).to_be_visible()


@pytest.mark.parametrize("query", ["?worker=ann", ""])
def test_history_opens_nothing_once_the_last_page_has_been_seen(new_page, server, query):
    lab, phone = new_page(), new_page()
    lab.goto(f"{server.url}/{query}")
    press(lab, "consent", "agree")
    expect(lab.locator("#instructions")).to_be_visible()
    remembered, token = lab.url, newest(server).token
    lab.goto("about:blank")
    server.participation.grade_check(token, 0, check_labels(server.participation, token))
    answer(server.participation, token)
    phone.goto(remembered)
    press(phone, "questions")
    expect(phone.locator("#finished")).to_be_visible()
    phone.reload()
    expect(phone.locator("#finished .code")).to_have_text(code := newest(server).completion_code)
    private = phone.input_value("#finished .private-link")

    phone.goto(f"{server.url}/?worker=bob")
    phone.go_back()
    expect(phone.locator("#used")).to_be_visible()
    lab.goto(remembered)  # whose storage has a key too
    expect(lab.locator("#used")).to_be_visible()
    assert code not in lab.content() + phone.content()
    lab.fill("#pasted-link", private)
    press(lab, "used")
    expect(lab.locator("#finished .code")).to_have_text(code)
    assert token not in lab.url


def test_a_visitor_is_asked_before_going_on_as_the_last_one(page, server):
    page.goto(server.url)
    press(page, "consent", "agree")
    expect(page.locator("#instructions")).to_be_visible()
    for reply, screen, people in (("same", "#instructions", 1), ("other", "#consent", 2)):
        page.goto(server.url)
        press(page, "returning", reply)
        expect(page.locator(screen)).to_be_visible()
        assert newest(server).id == people


def test_the_link_from_the_researcher_lets_one_back_in(page, server):
    token = start(server.participation, "ann")
    answer(server.participation, token, until=2)
    study = server.participation.study
    page.goto(server.url + find_private_link(study, "ann"))
    at_trial(page, 3)


def test_pictures_that_were_seen_before_are_marked(new_page, server):
    first, second = new_page(), new_page()
    at_first_trial(first, server)
    rate(first)
    stored(server, 1)
    expect(first.locator("#classes [value=dog]")).to_be_enabled()
    first.reload()
    rate(first)
    stored(server, 2)
    first.route("**/api/answers", lambda route: route.abort())
    rate(first)
    second.goto(first.url)
    at_trial(second, 3)
    rate(second)
    assert stored(server, 3)["seen_before"].tolist() == ["no", "yes", "maybe"]


def test_a_reload_goes_on_with_the_check(page, server):
    token = server.participation.enter("ann").token
    server.participation.consent(token, True)
    page.goto(link(server, "ann", token))
    press(page, "instructions")
    labels = check_labels(server.participation, token)
    for number, label in enumerate(labels, 1):
        if number == 3:
            expect(page.locator("#count")).to_have_text("Check: picture 3 of 5")
            page.reload()
        rate(page, label)
    expect(page.locator("#ready")).to_be_visible()


def test_a_withdrawal_made_offline_outlasts_the_tab(page, server):
    at_first_trial(page, server)
    rate(page)
    stored(server, 1)
    page.context.route("**/api/**", lambda route: route.abort())
    rate(page)
    expect(page.locator("#connection")).to_be_visible()
    banner, button = (page.locator(one).bounding_box() for one in ("#connection", "#open-withdraw"))
    assert banner["y"] >= button["y"] + button["height"]
    page.click("#open-withdraw")
    press(page, "withdraw", "withdraw")
    expect(page.locator("#withdrawing")).to_be_visible()
    later = page.context.new_page()
    page.close()
    assert newest(server).stage == "working"

    later.context.unroute("**/api/**")
    later.goto(f"{server.url}/?worker=ann")
    expect(later.locator("#withdrawn")).to_be_visible()
    assert votes(server.participation.study).empty


def test_a_hanging_network_is_told_within_seconds(page, server):
    page.clock.install()
    at_first_trial(page, server)
    page.route("**/api/answers", lambda route: None)
    with page.expect_request("**/api/answers"):
        rate(page)
    page.clock.run_for(5_000)
    assert page.locator("#connection").is_visible()


def test_one_who_is_back_at_an_open_tab_learns_of_no_room_before_working(page, served, folder):
    set_options(folder, "pay", finished=6, withdrew=1, budget=7)
    server = served()
    page.clock.install()
    at_first_trial(page, server)
    rate(page)
    stored(server, 1)
    at_trial(page, 2)
    go_idle(server, newest(server).token)
    other = start(server.participation, "other")
    page.clock.fast_forward("31:00")
    page.mouse.move(5, 300)
    expect(page.locator("#no-room")).to_contain_text("and get $1.00")
    page.reload()
    press(page, "no-room")
    expect(page.locator("#still-no-room")).to_be_visible()

    server.participation.withdraw(other)
    press(page, "no-room")
    at_trial(page, 2)


def test_a_returner_learns_that_the_study_has_ended_and_can_withdraw(page, served, folder):
    set_options(folder, "recruit", service="links")
    server = served()
    token = start(server.participation, "ann")
    answer(server.participation, token, until=TRIALS - 1)
    sums = {"currency": "USD", "reward": 600, "hourly_minimum": 0, "places": 8}
    closed = {"state": "closed", "closed_at": time.time() - CLAIM_HOURS * 3600}
    with server.participation.study.database.write() as connection:
        write_launch(connection, Launch(venue="links", simulated=False, **sums, **closed))
    page.goto(link(server, "ann", token))
    expect(page.locator("#ended")).to_be_visible()
    page.click("#open-withdraw")
    press(page, "withdraw", "withdraw")
    expect(page.locator("#withdrawn")).to_be_visible()
