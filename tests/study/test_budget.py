"""The budget is a cap, however people idle and return."""

import pytest

from covote.operations.campaign import Campaign
from covote.payment.statement import totals
from covote.recruiters import recruiter_of
from covote.recruiting.postings import Postings
from covote.study.launch import CLAIM_HOURS
from covote.study.participants.participation import Participation
from covote.study.refusals import EndedError, NoRoomError, StudyFullError
from tests.recruiting.market import prepare
from tests.studies import TRIALS, answer, finish, set_options, start

pytestmark = pytest.mark.both_engines
IDLE = 31 * 60


@pytest.fixture
def paying(folder, opened, clock):
    def build(**pay):
        set_options(folder, "pay", finished=6, **pay)
        return Participation(opened(), clock)

    return build


def test_of_ten_who_idle_in_turn_only_two_can_finish_for_twelve_dollars(paying, clock):
    participation, tokens = paying(budget=12), []
    for number in range(10):
        tokens.append(start(participation, f"w{number}"))
        answer(participation, tokens[-1], until=2)
        clock.now += IDLE
    assert [answer(participation, token) for token in tokens[:2]] == [TRIALS, TRIALS]
    for number, token in enumerate(tokens[2:], 2):
        assert participation.enter(f"w{number}").stopped_by == "no-room"
        with pytest.raises(NoRoomError):
            answer(participation, token, until=3)
    assert totals(participation.study).owed == 12_00


def test_a_returner_goes_on_where_the_budget_has_room(paying, clock):
    participation = paying(budget=12)
    first = start(participation, "first")
    clock.now += IDLE
    second, third = start(participation, "second"), start(participation, "third")
    assert participation.enter("first").stopped_by == "no-room"
    participation.withdraw(second)
    assert participation.enter("first").stopped_by is None
    assert answer(participation, first) == answer(participation, third) == TRIALS


def test_what_was_promised_for_withdrawing_stays_reserved(paying, clock):
    participation = paying(budget=12, withdrew=1)
    idle = start(participation, "idle")
    finish(participation, "done")
    clock.now += IDLE
    with pytest.raises(StudyFullError):
        participation.enter("late")
    participation.withdraw(idle)
    assert totals(participation.study).owed == 7_00


def test_claims_end_a_day_after_closing(folder, opened, clock):
    prepare(folder, "links", finished=6, withdrew=1)
    study = opened()
    campaign = Campaign(study, recruiter_of(study), clock)
    campaign.carry_out(campaign.propose())
    participation = Participation(study, clock)
    in_time, late = start(participation, "in time"), start(participation, "late")
    Postings(study, recruiter_of(study), clock).stop(for_good=True)
    clock.now += CLAIM_HOURS * 3600 - 1
    assert answer(participation, in_time) == TRIALS
    clock.now += 1
    with pytest.raises(EndedError):
        answer(participation, late)
    assert participation.withdraw(late).stage == "withdrawn"
    assert totals(study).owed == 6_00
