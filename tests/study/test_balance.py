"""Who holds which slot, as people arrive, leave and come back."""

import random
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from itertools import count
from multiprocessing import get_context

import pytest

from covote.operations.exclusion import set_exclusion
from covote.study.export import collect
from covote.study.participants.participation import Participation
from covote.study.refusals import StudyFullError
from tests.studies import (
    PLACES,
    TRIALS,
    answer,
    assert_balanced,
    check_labels,
    edit,
    fail_check,
    finish,
    person,
    start,
    votes,
)
from tests.study.arrivals import arrive_together, keep_barrier

pytestmark = pytest.mark.both_engines

IDLE = 30 * 60


def fill(participation, people=PLACES):
    return [finish(participation, f"w{number}") for number in range(people)]


def reasons(study):
    return collect(study, False).participants["reason"].tolist()


def test_the_last_place_makes_the_study_full_and_balanced(participation, study):
    fill(participation)
    assert_balanced(study)
    with pytest.raises(StudyFullError):
        participation.enter("one-too-many")
    assert reasons(study) == [""] * PLACES


def test_a_trials_position_tells_neither_class_nor_level(participation, study):
    fill(participation)
    shown = votes(study).assign(truth=lambda table: table["image"].str[:-1])
    assert shown.groupby("trial")[["truth", "condition"]].nunique().min(axis=None) > 1


def test_entering_twice_gives_one_record(participation):
    with ThreadPoolExecutor(4) as pool:
        assert len({one.token for one in pool.map(participation.enter, ["ann"] * 4)}) == 1


def test_an_idle_slot_passes_on_only_after_the_wait(participation, clock):
    fill(participation, PLACES - 1)
    answer(participation, start(participation, "idle"), until=2)
    clock.now += IDLE - 1
    with pytest.raises(StudyFullError):
        participation.enter("next")
    clock.now += 1
    finish(participation, "next")
    assert_balanced(participation.study)


def test_a_late_returner_finishes_and_their_votes_are_surplus(participation, clock, study):
    fill(participation, PLACES - 1)
    late = start(participation, "late")
    answer(participation, late, until=2)
    clock.now += IDLE
    finish(participation, "next")
    clock.now += 1
    assert participation.enter("late").answered == 2
    answer(participation, late)
    assert participation.enter("late").completion_code
    assert reasons(study)[-2:] == ["surplus", ""]
    assert (votes(study)["reason"] == "surplus").sum() == TRIALS
    assert_balanced(study)


def test_opening_the_link_holds_a_place_for_minutes_only(participation, clock):
    for number in range(PLACES):
        participation.enter(f"looker{number}")
    clock.now += 300
    fill(participation)
    assert_balanced(participation.study)


def test_failing_declining_and_withdrawing_free_the_slot_at_once(participation, study):
    fail_check(participation, "failed")
    participation.consent(participation.enter("declined").token, False)
    participation.withdraw(finish(participation, "withdrew"))
    fill(participation)
    assert_balanced(study)
    assert len(votes(study)) == PLACES * TRIALS


def test_an_exclusion_frees_the_slot_and_can_be_undone(participation, study, clock):
    pseudonym = person(participation, fill(participation)[0]).pseudonym
    set_exclusion(study, pseudonym, "too quick")
    clock.now += 1
    finish(participation, "replacement")
    assert (reasons(study)[0], reasons(study)[-1]) == ("excluded", "")
    set_exclusion(study, pseudonym, None)
    assert (reasons(study)[0], reasons(study)[-1]) == ("", "surplus")
    assert_balanced(study)


def test_test_runs_take_no_real_place(participation, study):
    for number in range(PLACES):
        finish(participation, f"w{number}", test_run=True)
    assert votes(study).empty
    fill(participation)
    assert_balanced(study)
    assert_balanced(study, test_runs=True)
    assert set(votes(study, test_runs=True)["simulated"]) == {1}


def test_votes_beyond_the_quota_are_kept_and_not_counted(folder, opened):
    edit(folder, f"trials = {TRIALS}", "trials = 10")
    participation = Participation(opened())
    fill(participation, 5)
    kept = votes(participation.study)
    assert (kept["reason"] == "surplus").sum() == 2
    assert set(kept[kept["counted"] == 1]["item"].value_counts()) == {2}


def test_four_of_five_passes_and_a_resent_attempt_is_graded_once(participation):
    token = participation.enter("ann").token
    participation.consent(token, True)
    three_right = check_labels(participation, token, right=3)
    for _ in range(3):
        progress = participation.grade_check(token, 0, three_right)
    assert (progress.stage, progress.check_attempts) == ("consented", 1)
    four_right = check_labels(participation, token, right=4)
    assert participation.grade_check(token, 1, four_right).stage == "working"


@pytest.mark.parametrize("seed", range(8))
def test_any_history_ends_in_exact_balance(participation, study, clock, seed):
    rng, names, active = random.Random(seed), map("w{}".format, count()), []
    for _ in range(70):
        clock.now += rng.choice([1, 1, 1, IDLE])
        token = rng.choice(active) if active else None
        match rng.choice(["arrive", "arrive", "some", "all", "withdraw", "exclude", "undo"]):
            case "arrive":
                try:
                    active.append(start(participation, next(names)))
                except StudyFullError:
                    continue
            case "some" | "all" as much if token:
                answer(participation, token, until=2 if much == "some" else None)
            case "withdraw" if token:
                participation.withdraw(token)
                active.remove(token)
            case "exclude" | "undo" as step if token:
                reason = "odd" if step == "exclude" else None
                set_exclusion(study, person(participation, token).pseudonym, reason)
    clock.now += IDLE
    for _ in range(PLACES - reasons(study).count("")):
        finish(participation, next(names))
    assert_balanced(study)
    with pytest.raises(StudyFullError):
        participation.enter("one-too-many")


def test_fifty_arrivals_across_processes_never_share_a_place(folder, opened):
    edit(folder, "votes_per_item = 2", "votes_per_item = 10")
    participation = Participation(opened())
    context = get_context("spawn")
    with ProcessPoolExecutor(2, context, keep_barrier, [context.Barrier(50)]) as pool:
        waves = list(pool.map(arrive_together, [folder] * 2, ["a", "b"]))
    tokens = [token for wave in waves for token in wave if token]
    assert sorted(person(participation, token).slot for token in tokens) == list(range(40))
    for token in tokens:
        answer(participation, token)
    assert_balanced(participation.study)
