"""Prolific's rules for a study and for pay, which its stand-in enforces."""

from collections import Counter

import pytest

from covote.core.errors import InputError
from covote.payment import settle
from covote.prolific import audience
from covote.recruiting.failures import RefusedError
from covote.recruiting.interface import BonusOrder, Offer
from covote.standins.prolific.books import FIRST_PROJECT, AudienceFilter
from covote.standins.service import Fault
from tests.recruiting.market import query_of
from tests.studies import set_options

DAY = 24 * 3600


def test_a_study_is_charged_to_the_workspace_that_was_checked(market, folder):
    set_options(folder, "recruit.prolific", workspace="lab")
    market = market("prolific")
    market.launch(1)
    assert market.service.latest().project == "in-lab"


def test_the_accounts_first_project_has_no_funds(market, monkeypatch):
    monkeypatch.setattr(audience, "project", lambda *_: FIRST_PROJECT)
    with pytest.raises(RefusedError, match="insufficient funds"):
        market("prolific").launch(1)


def test_a_project_of_another_workspace_is_refused(market, folder):
    set_options(folder, "recruit.prolific", workspace="lab", project="thesis")
    market = market("prolific")
    market.service.adopt("private", "thesis", None)
    with pytest.raises(InputError, match="lab has no project thesis"):
        market.recruiter.vet(6_00)
    market.service.adopt("lab", "thesis", None)
    market.launch(1)
    assert market.service.latest().project == "thesis"


def sent_filters(market):
    return {one.filter_id: one.selected_values for one in market.service.latest().filters}


def test_by_default_the_audience_reads_english_on_a_large_screen(market):
    market = market("prolific")
    market.launch(1)
    assert sent_filters(market) == {"fluent-languages": ["19"]}
    assert market.service.latest().device_compatibility == ["desktop", "tablet"]


@pytest.mark.parametrize(
    "wanted", [{"devices": ["mobile"]}, {"languages": ["german"]}, {"countries": ["Germany"]}]
)
def test_the_audience_keeps_others_out(market, folder, wanted):
    set_options(folder, "recruit.prolific", **wanted)
    market = market("prolific")
    market.launch(1)
    assert not market.arrive()


def test_a_misspelled_choice_is_named(market, folder):
    set_options(folder, "recruit.prolific", countries=["Germny"])
    with pytest.raises(InputError, match=r"no choice 'Germny'.*Germany"):
        market("prolific").recruiter.vet(6_00)


def test_a_filter_set_keeps_the_blocklist(market, folder):
    set_options(folder, "recruit.prolific", filter_set="experts", block_studies=["pilot"])
    market = market("prolific")
    saved = {"fluent-languages": ["28"], "previous_studies_blocklist": ["old"]}
    market.service.books.filter_sets["experts"] = [
        AudienceFilter(filter_id=key, selected_values=values) for key, values in saved.items()
    ]
    market.launch(1)
    assert sent_filters(market) == {**saved, "previous_studies_blocklist": ["old", "pilot"]}


def test_a_draft_is_published_only_by_a_person(market):
    market = market("prolific")
    market.campaign.carry_out(market.campaign.propose(2), draft=True)
    assert market.campaign.top_up() is None
    assert market.service.latest().status == "UNPUBLISHED"
    market.service.set_open(True)
    assert market.campaign.top_up().new_places == 0
    assert market.work()


@pytest.mark.parametrize("for_good", [False, True])
def test_stopping_cancels_a_publication_that_was_scheduled_on_the_website(market, for_good):
    market = market("prolific")
    market.campaign.carry_out(market.campaign.propose(2), draft=True)
    market.service.move(market.service.latest(), "SCHEDULE_PUBLISH")
    market.campaign.postings.stop(for_good)
    assert market.service.latest().status == "UNPUBLISHED"


def test_no_reward_is_below_the_hourly_minimum(market):
    recruiter = market("prolific").recruiter
    with pytest.raises(InputError, match=r"\$0.40 for 3 minutes"):
        recruiter.vet(39)
    with pytest.raises(RefusedError, match="hourly minimum"):
        recruiter.create(Offer("low", 1, 39))
    assert recruiter.vet(40) == []
    assert recruiter.create(Offer("enough", 1, 40))


def test_the_check_has_two_attempts(market, folder):
    set_options(folder, "check", attempts=1)
    with pytest.raises(InputError, match="2 attempts"):
        market("prolific").recruiter.vet(6_00)


def test_unpaid_screening_gets_a_warning(market):
    assert "get nothing" in market("prolific", failed_check=0).recruiter.vet(6_00)[0]


def test_a_failed_check_is_paid_at_once_and_never_rejected(market, clock):
    market = market("prolific")
    market.launch(2)
    gone, lingering = (market.work("failed", hand_in=False) for _ in range(2))
    market.service.hand_in(lingering, {"cc": market.entry_exit.code("failed")})
    with pytest.raises(InputError, match="Pay them first"):
        settle.give_back(market.payroll, market.payee(lingering), "")
    assert {one.outcome for one in market.pay().values()} == {"paid"}
    assert [market.service.received(one) for one in (gone, lingering)] == [48, 48]
    payee, reason = market.payee(lingering), "You failed the comprehension check. " * 3
    with pytest.raises(InputError, match="ground for rejection"):
        settle.reject(market.payroll, payee, reason)
    with pytest.raises(RefusedError, match="no ground for rejection"):
        market.recruiter.reject(payee.submissions[0], reason)

    assert market.pay()[lingering].outcome == "waiting"
    clock.now += 8 * DAY
    assert market.pay()[lingering].decisions == ("return", "owe")
    settle.give_back(market.payroll, market.payee(lingering), "")
    clock.now += 30 * DAY
    assert market.pay()[lingering].reason == "was paid before"
    assert market.service.received(lingering) == 48


@pytest.mark.parametrize(("asked_on", "flagged_on"), [(10, 17), (16, 18)])
def test_a_return_is_awaited_for_a_week_from_the_request(market, clock, asked_on, flagged_on):
    market = market("prolific")
    market.launch(1)
    worker, query = market.arrive()
    market.submit_anyway(worker, query)
    clock.now += asked_on * DAY
    settle.ask_return(market.payroll, market.payee(worker), "We have no answers from you.")
    clock.now += (flagged_on - asked_on) * DAY - 60
    assert market.pay()[worker].outcome == "waiting"
    clock.now += 120
    assert market.pay()[worker].decisions == ("return", "owe")


def test_a_return_counts_once_prolific_shows_it(market):
    market, faults = market("prolific"), {}
    market.launch(1)
    worker = market.work("failed", hand_in=False)
    market.service.hand_in(worker, {"cc": market.entry_exit.code("failed")})
    [submission], call = market.payee(worker).submissions, "POST submissions/<key>/transition/"
    market.service.fault_for, faults[call] = faults.get, Fault.ERROR_BEFORE
    with pytest.raises(InputError, match="decide it on their website"):
        market.recruiter.give_back(submission)
    faults[call] = Fault.ERROR_AFTER
    market.recruiter.give_back(submission)


def test_the_reward_is_not_sent_as_a_bonus_beside_a_submission_that_will_be_approved(market, clock):
    market = market("prolific")
    market.launch(1)
    worker = market.work("failed", hand_in=False)
    market.service.hand_in(worker, {"cc": market.entry_exit.code("failed")})
    market.pay()
    with pytest.raises(InputError, match=r"at least \$6.48"):
        settle.owe(market.payroll, market.payee(worker), 6_00, "")
    settle.owe(market.payroll, market.payee(worker), 6_48, "")
    market.pay()
    clock.now += 30 * DAY
    assert market.pay()[worker].reason == "was paid before"
    assert market.service.received(worker) == 6_48


def test_many_are_paid_in_three_calls(market):
    market, calls = market("prolific", accuracy_bonus=3), Counter()
    market.launch(4)
    workers = [market.work() for _ in range(4)]
    market.service.fault_for = lambda call: calls.update([call])
    verdicts = market.pay()
    assert all(market.service.received(one) == verdicts[one].payee.owed for one in workers)
    assert sum(n for call, n in calls.items() if call[0] == "P" and "cost" not in call) == 3


def test_one_who_returns_meanwhile_holds_up_nobody(market):
    market = market("prolific")
    market.launch(2)
    leaver, stayer = market.work(), market.work()
    verdicts = market.payroll.review()
    market.service.give_up(leaver)
    assert [one.outcome for one in market.payroll.pay(verdicts)] == ["waiting", "paid"]
    assert [market.service.received(one) for one in (leaver, stayer)] == [0, 6_00]


def test_an_approval_is_recorded_only_once_it_shows(market):
    market = market("prolific")
    market.launch(2)
    workers = [market.work(), market.work()]
    market.service.books.balance = 9_00
    assert sorted(one.outcome for one in market.pay().values()) == ["paid", "waiting"]
    assert sum(market.payee(one).account.paid for one in workers) == 6_00
    market.service.books.balance = 9_00
    market.pay()
    assert list(map(market.service.received, workers)) == [6_00, 6_00]


@pytest.mark.parametrize("reply", [{"total_amount": 20_000}, {"total_amount": 200, "amount": 151}])
def test_a_bonus_that_was_misread_is_not_sent(market, monkeypatch, reply):
    market = market("prolific")
    market.launch(1)
    order = BonusOrder(market.payee(market.work()).submissions[0], 150, "key")
    monkeypatch.setattr(market.recruiter._client, "call", lambda *_, **__: {"id": "b", **reply})
    with pytest.raises(RefusedError, match="for bonuses of 150"):
        market.recruiter.prepare_bonuses([order])


def test_an_entry_is_confirmed_by_its_session_or_among_the_submissions(market):
    market = market("prolific")
    market.launch(2)
    ours, confirms = [market.service.latest().id], market.recruiter.confirms_entry
    session = query_of(market.service.accept("ann"))["SESSION_ID"]
    assert confirms(ours, "ann", session)
    assert confirms(ours, "ann", None)
    for postings, worker, claimed in [
        (ours, "bo", session),
        (ours, "bo", None),
        (ours, "ann", "made-up"),
        (ours, "ann", "not an id"),
        (["another"], "ann", session),
    ]:
        assert not confirms(postings, worker, claimed)
    market.service.fault_for = lambda call: Fault.THROTTLE
    with pytest.raises(InputError, match="too busy"):
        confirms(ours, "ann", session)
