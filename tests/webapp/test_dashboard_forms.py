"""The dashboard's proposals and results under double clicks, stale pages and bad input."""

import html
import io
import re
import threading
import time
from contextlib import nullcontext
from types import SimpleNamespace

import pandas as pd
import pytest

from covote.operations.erasure import erase
from covote.operations.exclusion import set_exclusion
from covote.operations.results import export_study
from covote.payment.statement import totals
from covote.standins.prolific.api import ProlificStandIn
from covote.study.participants.participation import Participation
from covote.webapp.app import create_app
from covote.webapp.dashboard import jobs
from covote.webapp.dashboard.pages import results
from covote.webapp.dashboard.passwords import set_password
from tests.recruiting.market import Market, prepare
from tests.studies import PASSWORD, finish, person, start
from tests.study.test_mishaps import mistype_gold


class Researcher:
    """Fills in the dashboard's forms. Jobs run in a thread, which saves starting a process."""

    def __init__(self, participation, monkeypatch):
        self.may_work, self.runs = threading.Event(), 0
        self.may_work.set()
        monkeypatch.setattr(jobs, "Child", self._child)
        set_password(participation.study, PASSWORD)
        self.client = create_app(participation).test_client()
        self.post("login", password=PASSWORD)

    def _child(self, work, *arguments):
        self.runs += 1
        self.may_work.wait()
        return nullcontext(SimpleNamespace(result=lambda: work(*arguments)))

    def get(self, path):
        return self.client.get(f"/dashboard/{path}")

    def post(self, path, **fields):
        csrf = re.search(r'name="csrf" value="([^"]+)"', self.get("login").text)[1]
        reply = self.client.post(f"/dashboard/{path}", data={"csrf": csrf, **fields})
        assert reply.status_code == 303
        return reply.headers["Location"]

    def do(self, path, **fields):
        """What the page says once the work has ended."""
        return self.read(self.post(path, **fields).removeprefix("/dashboard/"))

    def read(self, path):
        pages = [self.get(path).text]
        while "data-busy" in pages[-1]:
            time.sleep(0.01)
            pages[1:] = [self.get(path).text]
        key = re.search(r'name="proposal" value="([^"]+)"', pages[-1])
        self.proposal = key and key[1]
        return " ".join(html.unescape(re.sub("<[^>]+>", "", "".join(pages))).split())


@pytest.fixture
def market(folder, opened):
    with (service := ProlificStandIn()).running() as url:
        prepare(folder, "prolific", url, finished=2)
        (market := Market(opened(), service, time.time)).launch(3)
        yield market


@pytest.fixture
def me(request, monkeypatch):
    at_service = "market" in request.fixturenames
    source = request.getfixturevalue("market" if at_service else "participation")
    return Researcher(source.participation if at_service else source, monkeypatch)


def test_the_printed_total_pays_once_however_often_it_is_sent(market, me):
    worker = market.work()
    assert "$2.67 in all" in me.do("pay/review")
    key = me.proposal
    assert "nobody was paid" in me.do("pay/confirm", proposal=key, most="2")
    assert "not a sum of money" in me.do("pay/confirm", proposal=key, most="all")
    me.may_work.clear()
    for _ in range(2):
        me.post("pay/confirm", proposal=key, most="$2.67")
    me.may_work.set()
    for page in (me.read("pay"), me.do("pay/confirm", proposal=key, most="$2.67")):
        assert "1 paid" in page
        assert not re.search("changes nothing|still running|nothing was done", page)
    assert (market.service.received(worker), me.runs) == (200, 2)


def test_only_what_was_on_the_screen_is_carried_out(market, me, monkeypatch):
    worker = market.work()
    me.do("pay/review")
    market.work()
    assert "nobody was paid" in me.do("pay/confirm", proposal=me.proposal, most="100")
    me.do("pay/review")
    in_another_tab = me.proposal
    me.do("pay/review")
    assert "nothing was done" in me.do("pay/confirm", proposal=in_another_tab, most="100")
    key = me.proposal
    monkeypatch.setattr(jobs, "MAX_PROPOSAL_MINUTES", 0)
    assert "nothing was done" in me.do("pay/confirm", proposal=key, most="100")
    assert market.service.received(worker) == 0


def test_a_cancelled_proposal_changes_nothing(market, me):
    assert "cannot be opened again" in me.do("recruiting/close")
    me.do("recruiting/discard", proposal=(key := me.proposal))
    assert "nothing was done" in me.do("recruiting/confirm", proposal=key)
    assert market.study.launch().state == "open"


def test_every_page_and_the_pause_survive_a_typo_in_the_gold(folder, market, me):
    name = market.pseudonym(market.work())
    mistype_gold(folder)
    for path in ("", "recruiting", "participants", f"participants/{name}", "pay", "results"):
        assert me.get(path).status_code == 200
        assert "'dgo' is not a class" in me.read(path)
    assert "Newcomers are turned away" in me.do("entry/pause")
    me.do("recruiting/pause")
    me.do("recruiting/confirm", proposal=me.proposal)
    assert market.service.accept(market.service.new_worker()) is None


def test_the_marked_sheet_is_handed_back(study, participation, me):
    def hand_back(sheet):
        return me.do("pay/sheet", sheet=(io.BytesIO(sheet.to_csv(sep=";").encode()), "März.csv"))

    finish(participation, "ann"), finish(participation, "bob")
    me.do("pay/review")
    assert "Download the payout sheet" in me.do("pay/confirm", proposal=me.proposal)
    sheet = pd.read_csv(io.BytesIO(me.get("pay/sheet").data), index_col=0)
    assert "The uploaded sheet, row 2" in hand_back(sheet.assign(paid="soon"))
    assert "Record $6.00 as paid by hand?" in hand_back(marked := sheet.assign(paid=["Yes", ""]))
    assert "Download the payout sheet" not in me.read("pay")
    assert totals(study).paid == 0
    assert "$6.00 is still due" in me.do("pay/confirm", proposal=me.proposal)
    assert "marks no payment that is not recorded" in hand_back(marked)
    me.do("pay/confirm", proposal=me.proposal)
    assert (totals(study).paid, totals(study).owed) == (600, 600)


def test_a_dropout_is_granted_a_sum(study, participation, me):
    name = person(participation, start(participation, "ann")).pseudonym
    assert "not a sum of money" in me.do("pay/settle/owe", name=name, sum="three")
    assert "is owed $3.00 in all" in me.do("pay/settle/owe", name=name, sum="$3", reason="crash")
    assert totals(study).owed == 0
    assert "have had $0.00 of $3.00" in me.do("pay/confirm", proposal=me.proposal)
    assert totals(study).owed == 300


def exported_workers(me):
    return set(pd.read_csv(io.BytesIO(me.get("results/export/votes.csv").data))["worker"])


def test_an_export_says_when_it_is_old_and_goes_when_someone_withdraws(folder, participation, me):
    ann = finish(participation, "ann")
    assert "out of date" not in me.do("results/export")
    bob = person(participation, finish(participation, "bob")).pseudonym
    assert "out of date" in me.read("results")
    assert "out of date" not in me.do("results/export")
    set_exclusion(participation.study, bob, "careless")
    assert "out of date" in me.read("results")
    participation.withdraw(ann)
    assert me.get("results/export/votes.csv").status_code == 404
    assert not list(folder.rglob("votes.csv"))
    assert "someone has withdrawn" in me.read("results")
    me.do("results/export")
    assert exported_workers(me) == {bob}
    assert (folder / "dashboard").stat().st_mode & 0o077 == 0


def test_every_file_of_an_export_is_offered(participation, me):
    finish(participation, "ann")
    page = me.do("results/export")
    assert all(name in page for name in ("votes.csv", "datapackage.json", "methods.md"))
    with me.get("results/export/methods.md") as reply:
        assert reply.text.startswith("# Methods")


def test_someone_erased_during_the_work_is_not_in_the_result(participation, me, monkeypatch):
    ann, bob = (person(participation, finish(participation, who)) for who in ("ann", "bob"))

    def export_and_erase(study, out, test_runs):
        monkeypatch.setitem(results.OPERATIONS, "export", export_study)
        written = export_study(study, aside := study.folder / "aside", test_runs)
        erase(study, ann.pseudonym)
        out.parent.mkdir(exist_ok=True)
        aside.rename(out)
        return written

    monkeypatch.setitem(results.OPERATIONS, "export", export_and_erase)
    me.do("results/export")
    assert exported_workers(me) == {bob.pseudonym}


@pytest.mark.parametrize("path", ["/dashbord", "/dashboard/pya", "/dashboard/participants/p-1"])
def test_a_mistyped_address_gives_a_page(me, path):
    reply = me.client.get(path, headers={"Accept": "text/html,*/*;q=0.8"})
    assert (reply.status_code, reply.mimetype) == (404, "text/html")
    assert me.client.get("/api/nothing").json["error"] == "not found"


def test_a_study_with_no_recruiter_says_how_to_get_one(opened, monkeypatch):
    me = Researcher(Participation(opened()), monkeypatch)
    assert "No recruiter is set up" in me.read("recruiting")
    assert "None" not in me.read("")
