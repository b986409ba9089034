"""What a researcher proposes and confirms later, and what keeps that within the budget."""

import shutil
import time

import pytest

from covote.cli import recruit
from covote.core.errors import InputError
from covote.operations.pay import pay_up_to, review_pay
from covote.operations.recruit import open_places_up_to, review_places
from covote.operations.settle import review_settlement, settle_case
from covote.payment import settle
from covote.payment.reconcile import Decision
from covote.payment.statement import statement, totals
from covote.study.folder import open_study
from covote.study.participants.participation import Participation
from covote.study.refusals import NoRoomError, StudyFullError
from covote.study.settings.pay import fair_pay
from tests.recruiting.market import Market, counts
from tests.studies import answer, finish, set_options, start

IDLE = 31 * 60


@pytest.mark.parametrize(("trials", "pay"), [(200, "6.00"), (6, "0.72"), (600, "17.28")])
def test_a_new_studys_pay_follows_its_length(trials, pay):
    assert fair_pay(trials, seconds_per_trial=7) == pay


def test_places_open_once_and_only_at_the_cost_that_was_shown(ready, opened):
    service, study = ready(), opened()
    shown = review_places(study, 2, draft=True)
    assert (service.books.studies, study.launch()) == ({}, None)
    for _ in range(2):
        assert "draft" in open_places_up_to(study, 2, shown.total, draft=True).outcome
    assert [one.status for one in service.books.studies.values()] == ["UNPUBLISHED"]
    service.raise_reward(7_00)
    with pytest.raises(InputError, match=r"above \$16.00"):
        open_places_up_to(study, 2, shown.total)
    shown = review_places(study, 2)
    assert "from $6.00 to $7.00" in shown.warnings[0]
    assert open_places_up_to(study, 2, shown.total).outcome == "The places are open."
    with pytest.raises(InputError, match="cannot be a draft"):
        review_places(study, draft=True)


def test_watching_ends_at_a_pause_on_the_website(covote, folder, ready, monkeypatch):
    service = ready()
    monkeypatch.setattr(recruit, "sleep", lambda _: service.set_open(False))
    watched = covote("recruit", "launch", folder, "--places", 2, "--watch", "--yes")
    assert "The study is paused at Prolific" in watched.out
    assert service.latest().status == "PAUSED"


def test_a_launch_below_the_minimum_leaves_nothing_behind(covote, folder, ready, opened):
    service = ready(finished=0.2)
    assert "below $8.00 an hour" in covote("recruit", "launch", folder, "--yes", code=2).err
    assert (service.books.studies, opened().launch()) == ({}, None)


def test_pay_is_confirmed_once_and_only_for_the_total_that_was_shown(market):
    market = market("prolific")
    market.launch(2)
    market.work()
    shown = review_pay(market.study)
    market.work()
    with pytest.raises(InputError, match="nobody was paid"):
        pay_up_to(market.study, shown.total)
    assert [pay_up_to(market.study, 16_00).total for _ in range(2)] == [16_00, 0]


def test_a_decision_is_confirmed_once_and_only_for_the_case_that_was_shown(market):
    market = market("links")
    market.launch(1)
    study, name = market.study, market.pseudonym(market.work())
    paid, owed = (
        review_settlement(study, name, one, cents=9_00) for one in (Decision.PAID, Decision.OWE)
    )
    assert owed.sentence == f"{name} is owed $9.00 in all, and has had $0.00."
    assert statement(study).empty
    for _ in range(2):
        assert (
            settle_case(study, name, Decision.OWE, cents=9_00, standing=owed.standing).owed == 9_00
        )
    with pytest.raises(InputError, match="has changed meanwhile"):
        settle_case(study, name, Decision.PAID, cents=9_00, standing=paid.standing)
    assert list(statement(study)["event"]) == ["owed"]


def test_raising_pay_by_hand_stays_within_the_budget(covote, folder, market):
    market = market("prolific", budget=20.02)  # an unquoted fee is rounded up
    market.launch(2)
    workers = [market.work(), market.work()]
    name = market.pseudonym(workers[0])
    refusal = covote("pay", folder, "--at-least", 9, "--yes", code=2).err
    assert "promise $24.02 with fees, and the budget is $20.02" in refusal
    assert "promise $20.41" in covote("settle", folder, name, "--owe", "9.30", code=2).err
    assert statement(market.study).empty
    covote("pay", folder, "--at-least", "7.50", "--yes")
    assert market.service.books.balance == 10_000_00 - 20_00
    set_options(folder, "pay", budget=22.02)
    covote("settle", folder, name, "--owe", 9)


def test_a_raise_loses_to_a_newcomer_who_came_before_it_was_confirmed(market):
    market = market("links", budget=12)
    market.launch(2)
    market.work()
    verdicts = market.payroll.review(at_least=9_00)
    start(market.participation, "newcomer")
    with pytest.raises(InputError, match=r"promise \$15.00"):
        market.payroll.pay(verdicts)


def test_a_raise_may_take_an_idle_reserve(market, clock):
    market = market("links", budget=12)
    market.launch(2)
    market.work()
    idle = start(market.participation, "idle")
    clock.now += IDLE
    market.payroll.pay(market.payroll.review(at_least=9_00))
    with pytest.raises(NoRoomError):
        answer(market.participation, idle)


def test_what_a_stranger_is_owed_is_reserved(market):
    market = market("prolific", budget=16)
    market.launch(2)
    stranger, query = market.arrive()
    market.submit_anyway(stranger, query)
    settle.owe(market.payroll, market.payee(stranger), 6_00, "the page did not load")
    market.work()
    with pytest.raises(StudyFullError):
        market.participation.enter("third")


def test_a_top_up_counts_what_the_idle_may_still_claim(market, clock):
    market = market("links", budget=12, withdrew=1)
    market.launch(2)
    start(market.participation, "idle")
    assert market.campaign.top_up().short == 0
    clock.now += IDLE
    assert market.campaign.top_up().short == 1


@pytest.mark.parametrize("gold", [None, "item,label\n", "item,label\nnowhere,dog\n"])
def test_without_gold_no_bonus_is_guessed(covote, folder, ready, opened, gold):
    service = ready(accuracy_bonus=6)
    market = Market(opened(), service, time.time)
    market.launch(2)
    worker, path = market.work(), folder / "gold.csv"
    kept, earned = path.read_bytes(), market.payee(worker).owed
    path.write_text(gold) if gold else path.unlink()
    shown = covote("pay", folder, "--yes").out
    assert (counts(shown)["flagged"], service.books.transfers) == (1, [])
    assert "gold.csv" in shown
    assert "gold.csv" in covote("recruit", "extend", folder, "--yes", code=2).err
    path.write_bytes(kept)
    covote("pay", folder, "--yes")
    assert service.received(worker) == earned < 12_00


def test_a_backup_pays_nobody_until_it_has_replaced_its_original(
    covote, folder, participation, tmp_path, opened
):
    finish(participation, "ann")
    covote("backup", folder, "--out", backup := tmp_path / "backup")
    covote("pay", folder)
    sheet = folder / "payouts.csv"
    sheet.write_text(sheet.read_text().replace("USD,", "USD,yes"))
    covote("pay", folder, "--yes")
    for command in (
        ["pay", backup],
        ["pay", backup, "--dry-run"],
        ["settle", backup, "p", "--paid"],
    ):
        assert "is a backup from" in covote(*command, code=2).err
    assert "not a backup" in covote("pay", folder, "--restored", code=2).err
    covote("pay", backup, "--restored")
    covote("pay", backup, "--sheet", sheet, "--yes")
    assert totals(opened(backup)).owed == 0


def test_a_folder_copied_by_hand_says_so_and_stops_once_its_original_has_paid(
    covote, folder, participation, tmp_path, opened
):
    finish(participation, "ann")
    copy = shutil.copytree(folder, tmp_path / "by hand")
    assert f"copied from {folder}" in covote("pay", copy, "--dry-run").out
    assert "copied from" not in covote("pay", folder).out
    Participation(opened(copy))  # serving it does not make it the original
    assert f"is a backup of {folder}" in covote("pay", copy, "--dry-run", code=2).err
    covote("pay", copy, "--restored")
    assert "copied from" not in covote("pay", copy).out


def test_a_study_that_was_moved_is_no_copy_once_it_is_served(covote, folder, opened, tmp_path):
    with open_study(folder) as study:
        finish(Participation(study), "ann")
    moved = folder.rename(tmp_path / "moved")
    assert "moved or copied" in covote("pay", moved, "--dry-run").out
    Participation(opened(moved))
    assert "moved or copied" not in covote("pay", moved).out
    assert not folder.exists()


@pytest.mark.both_engines
@pytest.mark.parametrize("has_entered", [False, True])
def test_a_submission_made_without_working_is_within_the_cap(market, clock, has_entered):
    market = market("prolific", budget=16)
    market.launch(2)
    shirker, query = market.arrive()
    if has_entered:
        start(market.participation, shirker)
    market.submit_anyway(shirker, query)
    clock.now += IDLE
    market.work()
    market.pay()
    with pytest.raises(StudyFullError):
        market.participation.enter("third")
    with pytest.raises(InputError, match=r"would promise \$20\.0"):
        market.payroll.review(at_least=9_00)
    settle.ask_return(market.payroll, market.payee(shirker), "You did not do the study.")
    market.pay()
    with pytest.raises(StudyFullError):
        market.participation.enter("third")
    settle.give_back(market.payroll, market.payee(shirker), "")
    market.participation.enter("third")


def test_a_return_that_never_comes_is_within_the_cap(market, clock):
    market = market("prolific", budget=18)
    market.launch(2)
    market.work()
    lingering = market.work("failed", hand_in=False)
    market.service.hand_in(lingering, {"cc": market.entry_exit.code("failed")})
    with pytest.raises(InputError, match=r"would promise \$18\.6"):
        market.payroll.review(at_least=7_50)
    market.payroll.pay(market.payroll.review(at_least=7_00))
    clock.now += 30 * 24 * 3600
    market.pay()
    assert market.service.received(lingering) == 6_48
    assert 10_000_00 - market.service.books.balance <= 18_00
