"""The rules of an account, one at a time, without a service."""

from dataclasses import replace
from types import SimpleNamespace

import pytest

from covote.payment.ledger import Account, AccountMovedError, Entry, Event, Kind
from covote.payment.payees import Payee
from covote.payment.reconcile import BONUS_LAG_SECONDS, assess
from covote.payment.sending import MAX_UNKNOWN_IN_A_ROW
from covote.recruiting.interface import Submission, SubmissionStatus
from covote.standins.service import Fault
from covote.study.database.schema import Stage
from tests.studies import votes

SERVICE = SimpleNamespace(
    name="The service",
    pays=True,
    remembers_keys_for=1000,
    has_returns=False,
    has_private_postings=False,
    pays_in_any_state=False,
)
BONUS = Entry(Event.SENDING, 150, Kind.BONUS, "key", "s1")


def payee(earned, status, *entries, stage=Stage.FINISHED):
    """Someone with one submission, whose reward is 600."""
    account, submission = Account(), Submission("s1", "ann", status, 600, True, "posting")
    for entry in entries:
        account.follow(entry)
    return Payee("hash", "p-1", "ann", account, "USD", [submission], stage, earned=earned)


def decided(payee, now=0):
    verdict = assess(payee, SERVICE, "USD", now)
    return verdict.outcome, [(step.kind, step.cents, step.reference) for step in verdict.steps]


def test_a_bonus_is_sent_again_only_while_the_service_remembers_its_key():
    in_doubt = payee(750, SubmissionStatus.APPROVED, BONUS)
    assert decided(in_doubt, now=999) == ("paid", [("bonus", 150, "key")])
    assert decided(in_doubt, now=1000) == ("unknown", [])


def test_a_refused_repeat_leaves_the_first_call_in_doubt():
    refused = replace(BONUS, event=Event.REFUSED)
    assert decided(payee(750, SubmissionStatus.APPROVED, BONUS, refused)) == (
        "paid",
        [("bonus", 150, "")],
    )
    assert decided(payee(750, SubmissionStatus.APPROVED, BONUS, BONUS, refused), 1000) == (
        "unknown",
        [],
    )


def test_a_reward_above_what_is_owed_is_not_approved():
    assert decided(payee(50, SubmissionStatus.SUBMITTED, stage=Stage.FAILED)) == ("flagged", [])


def test_one_who_got_too_much_is_flagged():
    assert decided(payee(50, SubmissionStatus.APPROVED, stage=Stage.FAILED)) == ("flagged", [])


def test_an_accepted_bonus_that_never_shows_is_flagged():
    accepted = payee(750, SubmissionStatus.APPROVED, BONUS, replace(BONUS, event=Event.ACCEPTED))
    assert decided(accepted, BONUS_LAG_SECONDS) == ("skipped", [])
    assert decided(accepted, BONUS_LAG_SECONDS + 1) == ("flagged", [])


def test_a_finishers_lapsed_submission_carries_pay_only_once_a_person_says_so():
    assert decided(payee(600, SubmissionStatus.RETURNED)) == ("flagged", [])
    compensated = payee(600, SubmissionStatus.RETURNED, Entry(Event.COMPENSATE))
    assert decided(compensated) == ("paid", [("bonus", 600, "")])


@pytest.mark.parametrize(("set_at", "owed"), [(Stage.WORKING, 600), (Stage.FINISHED, 100)])
def test_a_sum_set_by_hand_holds_unless_they_went_on_and_earned_more(set_at, owed):
    assert (
        payee(600, SubmissionStatus.SUBMITTED, Entry(Event.OWED, 100, reference=set_at)).owed
        == owed
    )


def test_the_bonus_is_the_share_of_right_answers(market):
    market = market("links", accuracy_bonus=6)
    market.launch(1)
    worker = market.work()  # who says "dog" to all six pictures
    dogs = votes(market.study)["image"].str.startswith("dog").sum()
    assert dogs != 3
    assert market.payee(worker).owed == 600 + 100 * dogs


def test_raising_the_pay_is_for_finishers_alone(market):
    market = market("links", failed_check=0.5)
    market.launch(2)
    market.work("failed"), market.work()
    assert sorted(one.payee.owed for one in market.payroll.review(at_least=700)) == [50, 700]


def test_an_account_that_changed_since_it_was_read_takes_no_entry(market):
    market = market("links")
    market.launch(1)
    stale = market.payee(market.work())
    market.pay()
    with pytest.raises(AccountMovedError):
        market.payroll.record(stale, [BONUS])


def test_a_service_that_is_down_leaves_few_payments_unknown(market):
    market = market("mturk")
    market.launch(MAX_UNKNOWN_IN_A_ROW + 1)
    for _ in range(MAX_UNKNOWN_IN_A_ROW + 1):
        market.work()
    market.service.fault_for = lambda call: (
        Fault.ERROR_BEFORE if "Assignment" in call and "List" not in call else None
    )
    outcomes = [verdict.outcome for verdict in market.pay().values()]
    assert outcomes == ["unknown"] * MAX_UNKNOWN_IN_A_ROW + ["waiting"]
