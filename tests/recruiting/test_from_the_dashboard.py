"""In Chromium, a researcher runs a study at each stand-in with the dashboard alone."""

import multiprocessing
import re
import time
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from covote.payment.statement import totals
from tests.browsing import at_trial, complete, newest, press, rate, reach_trials, take_check
from tests.postgres import free_port
from tests.recruiting.market import SERVICES
from tests.studies import set_options
from tests.webapp import test_dashboard as dashboard

PATIENCE = 180_000  # each step starts a process
SUBMITTED = re.compile("HIT is submitted|submission is in")


@pytest.fixture(autouse=True)
def _imports_once(monkeypatch):
    """Each step's process is forked from a clean one that has done the imports for it."""
    if "forkserver" in multiprocessing.get_all_start_methods():
        context = multiprocessing.get_context("forkserver")
        recruiters = [f"covote.{name}.recruiter" for name in SERVICES]
        context.set_forkserver_preload(["pytest", "covote.webapp.dashboard", *recruiters])
        forking = SimpleNamespace(get_context=lambda _: context)
        monkeypatch.setattr("covote.core.processes.multiprocessing", forking)


class Researcher:
    def __init__(self, page):
        self.page = page

    def go(self, name):
        self.page.get_by_role("navigation", name="Dashboard").get_by_text(name, exact=True).click()

    def click(self, name, then):
        """Twice, as an impatient person does."""
        with self.page.expect_event("load"):  # of either click, as the second may abort the first
            self.page.get_by_role("button", name=name).dblclick()
        self.sees(then)

    def sees(self, text):
        expect(self.page.locator("main")).to_contain_text(text, timeout=PATIENCE)
        expect(self.page.locator("[role=alert]")).to_have_count(0)

    def pay(self, total):
        self.sees(f"{total} in all")
        self.page.fill("#most", total)
        self.click("Pay", then="Done at")


def take_part(page, service, server, ending):
    """Return the worker's id."""
    page.goto(service.url)
    worker = page.input_value("#worker")
    page.click("text=Take a place")
    study = page.frame_locator("iframe") if service.name == "MTurk" else page
    if ending == "finishes":
        complete(study, server)
        study.get_by_text("Submit the HIT").or_(study.get_by_text("Back to Prolific")).click()
        expect(study.get_by_role("heading", name=SUBMITTED)).to_be_visible()
        return worker
    if ending == "fails":
        press(study, "consent", "agree")
        take_check(study, server, right=0)
        take_check(study, server, right=0, after="retry")
        expect(study.locator("#failed")).to_be_visible()
    else:
        reach_trials(study, server)
        rate(study)
        at_trial(study, 2)
    page.goto(service.url)
    page.click(f"[data-worker='{worker}'] button")
    return worker


@pytest.mark.parametrize("name", SERVICES)
def test_from_launch_to_close(name, folder, stand_in, served, new_page):
    service = stand_in(name, clock=time.time, finished=2, failed_check=0.5, budget=20)
    port = free_port()
    set_options(folder, "recruit", public_url=f"http://localhost:{port}")
    server, me = served(port=port), Researcher(page := new_page())
    dashboard.log_in(page, server)

    me.go("Recruiting")
    page.fill("#finishers", "1")
    me.click("Launch…", then="Launch for 1 finisher?")
    assert service.accept(service.new_worker()) is None
    dashboard.assert_accessible(page)
    me.click("Yes, spend up to", then="The places are open")
    dashboard.assert_accessible(page)
    failed = take_part(new_page(), service, server, "fails")
    case = page.locator(f"#case-{newest(server).pseudonym}")
    first = take_part(new_page(), service, server, "finishes")
    me.go("Overview")
    me.sees("You asked for 1 finisher. Top up to get all 8.")

    me.go("Recruiting")
    page.fill("#finishers", "3")
    me.click("Top up…", then="Go on to 3 finishers?")
    me.click("Yes, spend up to", then="The places are open")
    dropout = take_part(new_page(), service, server, "drops out")
    second = take_part(new_page(), service, server, "finishes")
    me.click("Close…", then="Close recruiting for good?")
    me.click("Yes, close it", then="Recruiting was closed")
    assert service.accept(service.new_worker()) is None

    me.go("Pay")
    me.click("Review what is owed", then="To pay:")
    if name == "mturk":  # which can pay only for a submission
        expect(case).to_contain_text("failed the check and is owed $0.50")
        dashboard.assert_accessible(page)
        me.click("Pay them all the same", then="gets $0.50")
        me.click("Yes, settle it", then="Send them this address")
        (theirs := new_page()).goto(page.inner_text("#compensation"))
        theirs.click("text=Take a place")
        theirs.get_by_role("button", name="Submit", exact=True).click()
        expect(theirs.get_by_role("heading", name="The HIT is submitted.")).to_be_visible()
        me.click("Review what is owed", then="To pay: $4.50")
    assert service.books.transfers == []
    me.pay({"mturk": "$5.40", "prolific": "$6.01"}[name])
    me.sees("3 paid")
    dashboard.assert_accessible(page)
    me.click("Review what is owed", then="There is nothing to send now")
    received = [service.received(worker) for worker in (first, second, failed, dropout)]
    assert (received, len(service.books.transfers)) == ([200, 200, 50, 0], 3)
    assert totals(server.participation.study).owed == 0
