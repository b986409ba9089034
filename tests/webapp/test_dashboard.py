"""The dashboard in Chromium, and the accessibility of every page."""

import pandas as pd
import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from covote.study.refusals import ClosedError
from covote.webapp.dashboard.passwords import set_password
from tests.browsing import press, rate, take_check
from tests.studies import PASSWORD, TRIALS, finish, person, start, votes

MARKUP = "<img src=x onerror=alert(1)>"


def assert_accessible(page):
    results = Axe().run(page)
    assert results.violations_count == 0, results.generate_report()


def log_in(page, server):
    set_password(server.participation.study, PASSWORD)
    page.goto(f"{server.url}/dashboard/")
    page.fill("#password", PASSWORD)
    page.press("#password", "Enter")
    expect(page.locator("h1")).to_have_text("Overview")


def click(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def test_watching_pausing_excluding_and_erasing(page, server):
    participation = server.participation
    log_in(page, server)
    click(page, "Pause entry")
    expect(page.locator("#figures")).to_contain_text("Newcomers are turned away")
    with pytest.raises(ClosedError):
        start(participation, "early")
    click(page, "Resume entry")
    expect(page.locator("#entry")).to_have_text("Pause entry")

    participation.close(token := finish(participation, "WORKER-ANN"), {"comments": MARKUP})
    name = person(participation, token).pseudonym
    expect(page.locator(".tiles")).to_contain_text("1 of 8 places")  # with no reload
    expect(page.locator(".tiles")).to_contain_text("$6.00")
    assert_accessible(page)

    page.click("text=Participants >> nth=0")
    expect(page.locator("tbody")).to_contain_text(name)
    assert_accessible(page)
    page.fill("[name=clue]", "WORKER-ANN")
    click(page, "Find")
    expect(page.locator(".replies dd")).to_have_text(MARKUP)
    expect(page.locator(".trials img")).to_have_count(TRIALS)
    page.locator(".trials img").first.scroll_into_view_if_needed()
    expect(page.locator(".trials img").first).to_have_js_property("naturalWidth", 224)
    assert "WORKER-ANN" not in page.content() + page.url
    assert_accessible(page)

    page.fill("#reason", MARKUP)
    click(page, "Exclude")
    expect(page.locator("#excluded-for")).to_have_text(MARKUP)
    assert set(votes(participation.study)["reason"]) == {"excluded"}
    click(page, "Undo the exclusion")
    expect(page.locator("#reason")).to_be_visible()
    assert set(votes(participation.study)["counted"]) == {1}

    page.fill("#confirmation", "someone else")
    click(page, "Erase for good")
    expect(page.locator("main")).to_contain_text("nothing was erased")
    page.fill("#confirmation", name)
    click(page, "Erase for good")
    expect(page.locator("#trials")).to_contain_text("no answers")
    click(page, "Log out")
    page.goto(f"{server.url}/dashboard/participants")
    expect(page.locator("#password")).to_be_visible()
    assert_accessible(page)


def test_export_and_report(page, server):
    finish(server.participation, "ann")
    log_in(page, server)
    page.click("text=Results")
    click(page, "Make the export")
    page.get_by_role("button", name="Make the report").dblclick()
    with page.expect_download(timeout=180_000) as download:
        page.click("#export >> text=votes.csv", timeout=180_000)
    assert len(pd.read_csv(download.value.path())) == TRIALS
    page.locator("#open-report").wait_for(timeout=180_000)
    assert_accessible(page)
    with page.expect_download() as download:
        page.click("#download-report")
    assert download.value.suggested_filename == "report.html"
    page.click("#open-report")
    expect(page.locator(".brand")).to_have_text("Covote")


def test_the_participants_pages_are_accessible(page, server):
    def look_at(section):
        expect(page.locator(f"#{section}")).to_be_visible()
        assert_accessible(page)

    page.goto(f"{server.url}/?worker=ann")
    look_at("consent")
    press(page, "consent", "agree")
    look_at("instructions")
    take_check(page, server)
    look_at("ready")
    press(page, "ready")
    expect(page.locator("#classes [value=dog]")).to_be_enabled()
    look_at("trial")
    for _ in range(TRIALS):
        rate(page)
    look_at("questions")
    press(page, "questions")
    look_at("finished")


def test_the_browser_holds_an_answer_while_the_database_is_locked(
    page, served, opened, monkeypatch
):
    monkeypatch.setattr("covote.study.database.LOCK_WAIT_SECONDS", 0.1)
    key = start((server := served()).participation, "ann")
    page.goto(f"{server.url}/?worker=ann#key={key}")
    press(page, "ready")
    with opened().database.write():
        rate(page, "cat")
        expect(page.locator("#connection")).to_contain_text("Your answers are kept")
        expect(page.locator("#connection")).to_be_visible()
    expect(page.locator("#connection")).to_be_hidden()
    assert votes(server.participation.study)["label"].tolist() == ["cat"]
