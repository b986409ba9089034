"""From launch, through Chromium, to payment and close, by the commands."""

import socket
import time

import pandas as pd
import pytest
from playwright.sync_api import expect

from covote.core.tables import read_table
from covote.webapp.server import Server
from tests.browsing import complete, other_site, press, take_check
from tests.recruiting.market import counts
from tests.studies import set_options


@pytest.fixture
def public(folder, opened):
    """Serves the study at the address that its settings name."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    # Another host name than the stand-in's, so that the frame is across sites.
    set_options(folder, "recruit", public_url=f"http://localhost:{port}")
    return lambda: Server(opened(), port=port)


def pay_and_close(covote, folder, service, sums):
    assert counts(covote("pay", folder, "--dry-run").out)["to pay"] == len(sums)
    assert service.books.transfers == []
    assert counts(covote("pay", folder, "--yes").out)["paid"] == len(sums)
    assert counts(covote("pay", folder).out)["paid"] == 0
    assert [one.cents for one in service.books.transfers] == sums
    covote("recruit", "close", folder, "--yes")
    assert service.accept(service.new_worker()) is None
    assert "Simulated participants: 1 of 8" in covote("status", folder).out
    covote("export", folder, "--out", folder / "data")
    assert set(pd.read_csv(folder / "data" / "votes.csv")["simulated"]) == {1}


def test_mturk(covote, folder, stand_in, public, page):
    service = stand_in("mturk", clock=time.time)
    with (server := public()).in_background():
        launched = covote("recruit", "launch", folder, "--places", 2, "--yes")
        assert "MTurk closed on 2026-09-30" in launched.err
        assert "up to $14.40" in launched.out
        page.goto(service.url)
        page.get_by_text("Take a place", exact=True).click()
        frame = page.frame_locator("iframe")
        expect(frame.locator("#consent")).to_contain_text("$6.00 for finishing")
        complete(frame, server)
        frame.get_by_text("Submit the HIT").click()
        expect(frame.get_by_role("heading", name="The HIT is submitted.")).to_be_visible()
    pay_and_close(covote, folder, service, [6_00])


def test_prolific(covote, folder, stand_in, public, new_page):
    service = stand_in("prolific", clock=time.time)
    with (server := public()).in_background():
        covote("recruit", "launch", folder, "--places", 4, "--yes")
        for ending in ("declines", "fails", "finishes"):
            page = new_page()
            page.goto(service.url)
            page.get_by_text("Take a place", exact=True).click()
            if ending == "declines":
                press(page, "consent", "decline")
            elif ending == "fails":
                press(page, "consent", "agree")
                take_check(page, server, right=0)
                take_check(page, server, right=0, after="retry")
            else:
                complete(page, server)
            page.get_by_text("Back to Prolific").click()
            expect(page.get_by_role("heading", name="Your submission is in.")).to_be_visible()
    (study,) = service.books.studies.values()
    kinds = {one.code: one.code_type for one in study.completion_codes}
    entered = [kinds[one.code] for one in service.books.submissions.values()]
    assert entered == ["NO_CONSENT", "FAILED_ATTENTION_CHECK", "COMPLETED"]
    pay_and_close(covote, folder, service, [6_00, 48])


def test_single_use_links(covote, folder, stand_in, public, page):
    stand_in("links")
    with other_site("<h1>Credited</h1>") as site:
        set_options(folder, "recruit.links", single_use=True, return_url=site + "/?who={id}")
        with (server := public()).in_background():
            covote("recruit", "launch", folder, "--places", 2, "--yes")
            links = read_table(folder / "links.csv", ["id", "link"])
            for address in (server.url, links["link"].iloc[0] + "0"):
                page.goto(address)
                expect(page.locator("#bad-link")).to_be_visible()
            page.goto(links["link"].iloc[0])
            complete(page, server)
            page.get_by_text("Confirm that you took part").click()
            expect(page).to_have_url(f"{site}/?who={links['id'].iloc[0]}")
            covote("recruit", "close", folder, "--yes")
            page.goto(links["link"].iloc[1])
            expect(page.locator("#closed")).to_be_visible()
    assert counts(covote("pay", folder).out)["waiting"] == 1
    sheet = read_table(folder / "payouts.csv", ["worker_id", "amount"])
    assert sheet[["worker_id", "amount"]].to_numpy().tolist() == [[links["id"].iloc[0], "6.00"]]
    sheet.assign(paid="yes").to_csv(folder / "payouts.csv", index=False)
    assert counts(covote("pay", folder, "--yes").out)["paid"] == 1
    assert "$6.00 paid" in covote("ledger", folder, "--out", folder / "ledger.csv").out
