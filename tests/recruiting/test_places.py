"""Who gets a place when places, or the money for them, are scarce."""

from itertools import combinations

import numpy as np
import pytest

from covote.operations.campaign import Campaign
from covote.operations.exclusion import set_exclusion
from covote.study.allocation.balance import BalancePlan
from covote.study.participants.admission import QUIET_SECONDS
from covote.study.participants.participation import Participation
from covote.study.refusals import StudyFullError
from tests.studies import answer, finish, person, set_options, start

IDLE = 30 * 60


def holders(participation, *tokens):
    return [person(participation, token).holds_slot for token in tokens]


def test_of_the_idle_whoever_did_least_loses_their_slot(market, clock):
    market = market("links")
    market.launch(2)
    far, near = start(market.participation, "far"), start(market.participation, "near")
    answer(market.participation, far, until=4), answer(market.participation, near, until=1)
    clock.now += IDLE
    start(market.participation, "next")
    assert holders(market.participation, far, near) == [True, False]


def test_a_pilot_has_only_its_places_and_a_service_replaces_only_the_quiet(market, clock):
    market = market("prolific")
    market.launch(1)
    first = start(market.participation, "first")
    clock.now += QUIET_SECONDS - 1
    with pytest.raises(StudyFullError):
        market.participation.enter("second")
    clock.now += 1
    assert holders(market.participation, first, start(market.participation, "second")) == [0, 1]


def test_one_who_returns_gets_their_slot_back_only_from_an_idle_heir(market, clock):
    market = market("links")
    market.launch(1)
    participation = market.participation
    first = start(participation, "first")
    answer(participation, first, until=2)
    clock.now += IDLE
    heir = start(participation, "heir")
    participation.enter("first")
    assert holders(participation, first, heir) == [False, True]
    clock.now += IDLE
    participation.enter("first")
    assert holders(participation, first, heir) == [True, False]


def test_one_excluded_before_starting_takes_no_slot(participation, study):
    token = participation.enter("ann").token
    participation.consent(token, True)
    set_exclusion(study, person(participation, token).pseudonym, "a colleague")
    assert holders(participation, start(participation, "ann")) == [False]


def test_whoever_a_service_has_sent_is_let_in_after_a_pause(market):
    market = market("prolific")
    market.launch(1)
    worker, _ = market.arrive()
    market.campaign.postings.stop(for_good=False)
    assert holders(market.participation, start(market.participation, worker)) == [True]


def test_the_budget_is_kept_back_for_those_at_work_but_not_for_the_idle(folder, opened, clock):
    set_options(folder, "pay", finished=6, budget=12)
    participation = Participation(opened(), clock)
    finish(participation, "done"), start(participation, "at work")
    with pytest.raises(StudyFullError):
        participation.enter("third")
    clock.now += IDLE
    assert holders(participation, start(participation, "third")) == [True]


def test_no_two_finishers_get_the_same_block_of_images():
    dealt = BalancePlan(120, 2, 20, 4).deal(np.random.default_rng(0))
    hands = [set(hand) for hand in dealt[:, 0]]
    assert max(len(one & other) for one, other in combinations(hands, 2)) < 8  # of 10


@pytest.mark.parametrize("budget", [9, 20, 25, 41, 64])
@pytest.mark.parametrize("above_list_price", [False, True])
def test_an_adaptive_study_launches_with_the_places_that_its_budget_pays_for(
    market, folder, budget, above_list_price
):
    set_options(folder, "design", allocation="adaptive")
    market, cost = market("prolific", finished=6, budget=budget), 8_00
    if above_list_price:
        market.recruiter.fee, cost = lambda cents: cents // 2, 9_00
    proposal = Campaign(market.study, market.recruiter, market.clock).propose()
    assert proposal.launch.places == 100 * budget // cost
    assert proposal.total == proposal.launch.places * cost
