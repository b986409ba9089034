import io
import shutil
import socket
import subprocess
import sys
import time

import httpx
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from covote.cli import recruit
from covote.core.errors import InputError
from covote.core.money import in_units, portion, to_cents
from covote.core.tables import read_table
from covote.operations.exclusion import set_exclusion
from covote.study import database
from covote.study.database.schema import Stage
from covote.study.folder import open_study
from covote.study.participants.participation import Participation
from covote.study.terms import Terms
from covote.webapp.server import Server
from tests.recruiting.market import SERVICES, Market, counts, prepare
from tests.studies import fail_check, finish, set_options

cents = st.integers(0, 500_00)


@pytest.mark.parametrize("name", ["prolific", "mturk"])
def test_a_stand_in_that_is_not_running_is_named(covote, folder, served, monkeypatch, name):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        prepare(folder, name, f"http://127.0.0.1:{deaf.getsockname()[1]}")
        monkeypatch.setattr("covote.study.settings.recruit.STAND_IN_PUBLIC_URL", served().url)
        refusal = covote("recruit", "launch", folder, "--yes", code=2).err
    assert "cannot be reached (`covote stand-in` must be running)." in refusal


def test_without_a_recruiter_launch_says_what_to_set(covote, folder):
    assert 'service = "prolific" or "links"' in covote("recruit", "launch", folder, code=2).err


def test_launch_refuses_the_template_consent(covote, folder):
    set_options(folder, "recruit", service="links", stand_in=True)
    assert "still the template" in covote("recruit", "launch", folder, "--yes", code=2).err


def test_launch_refuses_another_study_or_stale_settings(covote, folder, ready, tmp_path):
    service = ready()
    covote("copy", folder, tmp_path / "other")
    assert "does not serve" in covote("recruit", "launch", tmp_path / "other", code=2).err
    set_options(folder, "pay", finished=7)
    assert "Restart" in covote("recruit", "launch", folder, code=2).err
    assert service.books.studies == {}


@pytest.mark.parametrize("url", ["http://study.example.org", "https://localhost", "example.org"])
def test_a_real_launch_needs_public_https(covote, folder, url):
    set_options(folder, "recruit", service="links", public_url=url)
    assert "address" in covote("recruit", "launch", folder, code=2).err


def test_launch_refuses_a_folder_whose_copy_is_served(
    covote, folder, stand_in, tmp_path, monkeypatch
):
    service = stand_in("prolific")
    with (
        open_study(shutil.copytree(folder, tmp_path / "uploaded")) as uploaded,
        Server(uploaded).in_background() as url,
    ):
        monkeypatch.setattr("covote.study.settings.recruit.STAND_IN_PUBLIC_URL", url)
        assert "serves another copy" in covote("recruit", "launch", folder, "--yes", code=2).err
        assert not service.books.studies
        covote("recruit", "launch", uploaded.folder, "--yes")


def test_saying_no_changes_nothing(covote, folder, ready, monkeypatch, opened):
    service = ready()
    monkeypatch.setattr(sys, "stdin", io.StringIO("n\n"))
    refused = covote("recruit", "launch", folder, code=1)
    assert "Audience: on desktop or tablet, fluent in English." in refused.out
    assert (service.books.studies, opened().launch()) == ({}, None)


def test_pay_asks_and_warns_from_the_real_median(covote, folder, market, clock, monkeypatch):
    market = market("prolific")
    market.launch(1)
    worker, query = market.arrive()
    market.participation.consent(market.participation.enter(worker).token, True)
    clock.now += 3600
    market.tokens[worker] = finish(market.participation, worker)
    market.leave(worker, query)
    monkeypatch.setattr(sys, "stdin", io.StringIO("n\n"))
    shown = covote("pay", folder, code=1).out
    assert "$6.00 an hour" in shown
    assert "$8.00 in all" in shown
    assert worker not in shown
    assert market.service.books.transfers == []


def test_watching_tops_up_until_the_places_are_filled(covote, folder, ready, opened, monkeypatch):
    service = ready("mturk")
    market = Market(opened(), service, time.time)

    def meanwhile(seconds):
        worker = market.work()
        if len(market.tokens) == 1:
            set_exclusion(market.study, market.pseudonym(worker), "guessed")

    monkeypatch.setattr(recruit, "sleep", meanwhile)
    watched = covote("recruit", "launch", folder, "--places", 1, "--watch", "--yes")
    assert "1 of 1 have finished" in watched.out
    assert [hit.places for hit in market.postings()] == [2]


def test_one_payer_at_a_time(covote, folder, study, monkeypatch):
    monkeypatch.setattr(database, "LOCK_WAIT_SECONDS", 0.1)
    with study.database.exclusive_lock("paying"):
        assert "Another command is paying" in covote("pay", folder, code=2).err


def test_every_count_is_reported_with_its_reason(covote, folder, participation):
    """Field fault 5."""
    nothing = {"paid": 0, "skipped": 0, "waiting": 0, "unknown": 0, "flagged": 0}
    assert counts(covote("pay", folder).out) == nothing
    fail_check(participation, "ann"), finish(participation, "bo")
    finish(participation, "rehearsed", test_run=True)
    shown = covote("pay", folder).out
    assert counts(shown) == {**nothing, "skipped": 1, "waiting": 1}
    assert "): failed the check, and is owed nothing" in shown
    fail_check(participation, "cy")
    assert "): each failed the check, and is owed nothing" in covote("pay", folder).out


@pytest.mark.parametrize("worker", ["{{%PROLIFIC_PID%}}", "a,b", "x\ny", "lower", "A" * 200])
def test_a_malformed_id_is_turned_away(folder, served, worker):
    set_options(folder, "recruit", service="mturk")
    assert httpx.post(f"{served().url}/api/enter", json={"id": worker}).is_client_error


class TestSheet:
    @pytest.fixture
    def sheet(self, covote, folder, opened):
        participation = Participation(opened())
        finish(participation, "007"), finish(participation, "@bo")
        covote("pay", folder)
        return read_table(folder / "payouts.csv", ["payment"])

    def test_marks_count_once_in_any_spelling(self, covote, folder, sheet, tmp_path):
        marked = sheet.assign(paid=["X", ""], amount="6,00", note=["by bank", ""])
        marked.rename(columns=str.upper).to_csv(folder / "payouts.csv", sep=";", index=False)
        marked.assign(paid="Yes").to_excel(tmp_path / "copy.xlsx", index=False)
        assert counts(covote("pay", folder, "--yes").out)["paid"] == 1
        for paid in (1, 0):
            shown = covote("pay", folder, "--yes", "--sheet", tmp_path / "copy.xlsx").out
            assert counts(shown)["paid"] == paid
        after = read_table(folder / "payouts.csv", ["payment"])
        assert after[["worker_id", "paid", "NOTE"]].to_numpy().tolist() == [
            ["007", "yes", "by bank"],
            ["@bo", "yes", ""],
        ]
        covote("ledger", folder, "--out", tmp_path / "ledger.csv")
        assert pd.read_csv(tmp_path / "ledger.csv")["paid_cents"].sum() == 12_00

    @pytest.mark.parametrize(
        "change", [{"paid": "maybe"}, {"amount": "600"}, {"amount": "six"}, {"payment": "p-0/1"}]
    )
    def test_a_doubtful_row_is_named(self, covote, folder, sheet, change):
        sheet.assign(**{"paid": "yes", **change}).to_csv(folder / "payouts.csv", index=False)
        assert "row 2" in covote("pay", folder, "--yes", code=2).err

    def test_a_wrong_mark_can_be_taken_back(self, covote, folder, sheet):
        sheet.assign(paid="yes").to_csv(folder / "payouts.csv", index=False)
        covote("pay", folder, "--yes")
        name = sheet["payment"].iloc[0].partition("/")[0]
        assert "$0.00 of $6.00" in covote("settle", folder, name, "--not-paid").out
        assert counts(covote("pay", folder).out)["waiting"] == 1

    def test_a_payment_that_was_settled_leaves_the_sheet_usable(self, covote, folder, sheet):
        covote("settle", folder, sheet["payment"].iloc[0].partition("/")[0], "--paid")
        for _ in range(2):
            assert "Due: $6.00" in covote("pay", folder).out

    def test_a_row_that_was_doubled_or_changed_is_named(self, covote, folder, sheet):
        half = sheet.assign(paid="yes", amount="3")
        pd.concat([half, half]).to_csv(folder / "payouts.csv", index=False)
        assert "is marked in row 2 too" in covote("pay", folder, "--yes", code=2).err
        half.to_csv(folder / "payouts.csv", index=False)
        covote("pay", folder, "--yes")
        half.assign(amount="6").to_csv(folder / "payouts.csv", index=False)
        assert "marked as 3.00 before" in covote("pay", folder, "--yes", code=2).err

    def test_a_later_sheet_brings_several_payments_to_one_person(self, covote, folder, sheet):
        first = sheet.assign(paid="yes", amount="2")
        second = first.assign(payment=first["payment"].str.replace("/1", "/2"), amount="4")
        pd.concat([second, first]).to_csv(folder / "later.csv", index=False)
        shown = covote("pay", folder, "--yes", "--sheet", folder / "later.csv").out
        assert "Marked as paid: $12.00. Due: $0.00." in shown

    def test_the_ledger_replaces_no_other_file(self, covote, folder, sheet):
        assert "would be lost" in covote("ledger", folder, "--out", folder / "gold.csv", code=2).err


@pytest.mark.parametrize("name", SERVICES)
def test_simulated_workers_fill_a_stand_in(covote, folder, served, monkeypatch, name):
    with (
        socket.create_server(("127.0.0.1", 0)) as one,
        socket.create_server(("127.0.0.1", 0)) as two,
    ):
        ports = [probe.getsockname()[1] for probe in (one, two)]
    endpoint, public = (f"http://127.0.0.1:{port}" for port in ports)
    prepare(folder, name, endpoint)
    set_options(folder, "recruit", public_url=public)
    monkeypatch.setattr(recruit, "WATCH_SECONDS", 0.2)
    command = [sys.executable, "-m", "covote", "stand-in", folder, "--dropout", "0.4"]
    served(port=ports[1])
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert "pretend money" in process.stdout.readline()
            covote("recruit", "launch", folder, "--places", 3, "--watch", "--yes")
            paid = 0
            for _ in range(50):  # the last finisher may not have submitted yet
                if (paid := paid + counts(covote("pay", folder, "--yes").out)["paid"]) == 3:
                    break
        finally:
            process.terminate()
    assert "$18.00 paid" in covote("status", folder).out


@given(cents)
def test_a_sum_survives_being_written(amount):
    assert to_cents(in_units(amount)) == to_cents(str(amount / 100)) == amount


@pytest.mark.parametrize("amount", ["1,250", "-1", "0.001", "nan", "1e3", ""])
def test_an_ambiguous_sum_is_refused(amount):
    with pytest.raises(InputError, match="not a sum"):
        to_cents(amount)


@given(cents, cents, st.integers(1, 2000), st.data())
def test_a_bonus_grows_with_accuracy_within_its_bounds(reward, bonus, graded, data):
    right, terms = data.draw(st.integers(0, graded - 1)), Terms("USD", reward, bonus, 0, 0)
    worse, better = (terms.earned(Stage.FINISHED, hits, graded) for hits in (right, right + 1))
    assert reward <= worse <= better <= terms.most == reward + bonus
    assert abs(portion(bonus, right, graded) * graded - bonus * right) <= graded / 2
