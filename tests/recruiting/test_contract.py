"""What holds for every recruiter, and then for both services."""

import pytest

from covote.core.errors import InputError
from covote.operations.exclusion import set_exclusion
from covote.recruiting.failures import UnconfirmedError
from covote.recruiting.interface import Offer, SubmissionStatus
from covote.recruiting.postings import Postings
from covote.study.refusals import ClosedError, StudyFullError
from tests.recruiting.market import RECRUITERS, SERVICES
from tests.studies import PLACES, assert_balanced


def is_open(market):
    stored = Postings(market.study, market.recruiter, market.clock).stored()
    return [market.recruiter.is_open(posting.remote_id) for posting in stored]


@pytest.mark.parametrize("name", RECRUITERS)
class TestEveryRecruiter:
    def test_a_posting_is_found_again_by_its_key(self, market, name):
        recruiter = market(name).recruiter
        first, second = (recruiter.create(Offer(key, 2, 600)) for key in ("one", "two"))
        assert first != second
        assert [recruiter.find("one"), recruiter.find("two")] == [first, second]

    def test_launching_again_adds_nothing(self, market, name):
        market = market(name)
        assert [market.launch(3).new_places, market.launch(3).new_places] == [3, 0]
        assert market.launch().places == 3
        assert is_open(market) == [True]

    def test_pause_resume_and_close(self, market, name):
        market = market(name)
        market.launch(3)
        market.campaign.postings.stop(for_good=False)
        assert is_open(market) == [False]
        assert market.campaign.top_up() is None
        market.launch()
        assert is_open(market) == [True]
        for _ in range(2):
            market.campaign.postings.stop(for_good=True)
        assert is_open(market) == [False]
        with pytest.raises(InputError, match="closed for good"):
            market.launch()

    def test_a_pilot_grows_into_a_balanced_study_despite_losses(self, market, name):
        market = market(name)
        market.launch(2)
        first, _ = market.work(), market.work()
        assert market.launch().is_over
        set_exclusion(market.study, market.pseudonym(first), "guessed")
        market.launch(PLACES)
        market.work("failed"), market.work("withdrew")
        for _ in range(PLACES - 1):
            assert not market.campaign.top_up().is_over
            assert market.work()
        assert market.campaign.top_up().is_over
        assert_balanced(market.study)

    def test_the_budget_is_checked_with_fees(self, market, name):
        market = market(name, budget=17.99)
        with pytest.raises(InputError, match="It pays for 2"):
            market.launch(3)
        assert market.study.launch() is None
        assert market.launch(2).total == {"mturk": 14_40, "prolific": 16_00, "links": 12_00}[name]

    def test_spending_stops_at_the_cap_when_everyone_fails(self, market, name):
        """Field fault 6."""
        market, failed = market(name, budget=20, failed_check=2), 0
        market.launch(2)
        while failed < 50 and market.campaign.top_up():
            try:
                if not market.work("failed"):
                    break
            except (StudyFullError, ClosedError):
                break
            failed += 1
        assert failed >= 3
        assert failed * (200 + market.recruiter.fee(200)) <= 20_00


@pytest.mark.parametrize("name", SERVICES)
class TestBothServices:
    def test_reward_and_bonus_arrive_once(self, market, name):
        market = market(name, accuracy_bonus=3)
        market.launch(2)
        worker = market.work()
        owed = market.pay()[worker].payee.owed
        assert 600 < owed < 900
        assert market.pay()[worker].reason == "was paid before"
        assert market.service.received(worker) == owed
        account = market.payee(worker).account
        assert market.service.books.balance == 10_000_00 - account.paid - account.fees

    def test_approving_twice_is_success(self, market, name):
        """Field fault 2."""
        market = market(name, accuracy_bonus=3)
        market.launch(1)
        worker = market.work()
        verdicts = market.payroll.review()
        market.recruiter.approve([verdicts[0].steps[0].submission])
        assert [verdict.outcome for verdict in market.payroll.pay(verdicts)] == ["paid"]
        assert market.service.received(worker) == verdicts[0].payee.owed > 600

    def test_a_submission_that_shows_late_is_paid_later(self, market, name, clock):
        """Field fault 4."""
        market = market(name)
        market.launch(1)
        market.service.lag = 100
        worker = market.work()
        for _ in range(3):
            assert market.pay()[worker].outcome == "waiting"
            clock.now += 40
        market.pay()
        assert market.service.received(worker) == 600
        clock.now += 100
        assert market.pay()[worker].reason == "was paid before"

    @pytest.mark.parametrize("number", [0, 99, 100, 101, 200])
    def test_lists_are_read_to_their_end(self, market, name, number):
        """Field fault 7."""
        market = market(name)
        posting = market.recruiter.create(Offer("long", 200, 1_00))
        market.recruiter.open(posting, 200)
        for _ in range(number):
            market.submit_anyway(*market.arrive())
        listed = market.recruiter.submissions(posting, 1, with_bonuses=False)
        assert len({one.worker_id for one in listed}) == len(listed) == number
        assert all(one.status == SubmissionStatus.SUBMITTED for one in listed)

    def test_closing_believes_only_the_remote_state(self, market, name, monkeypatch):
        """Field fault 8."""
        market = market(name)
        market.launch(2)
        monkeypatch.setattr(market.recruiter, "stop", lambda posting, for_good: None)
        with pytest.raises(UnconfirmedError, match="is still open"):
            market.campaign.postings.stop(for_good=True)

    def test_an_empty_account_stops_the_launch(self, market, name):
        market = market(name)
        market.service.books.balance = 7_00
        with pytest.raises(InputError, match=r"account has \$7.00"):
            market.launch(1)
        assert market.postings() == []

    def test_another_currency_stops_the_launch(self, market, name):
        with pytest.raises(InputError, match="account is in USD"):
            market(name, currency="GBP").launch(1)
