"""The monitor's figures, against an export and against known behaviour."""

import math
import random
import re
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from covote.monitoring.answers import ANSWER, NONE
from covote.monitoring.monitor import Monitor
from covote.monitoring.outlook import Outlook
from covote.monitoring.prospect import Supply, prospect_of
from covote.monitoring.roster import roster
from covote.operations.erasure import erase
from covote.operations.exclusion import set_exclusion
from covote.payment.statement import totals
from covote.study.export import collect
from covote.study.participants.participation import Answer, Participation
from covote.study.participants.rehearsed import answer_key
from tests.studies import CLASSES, TRIALS, answer, edit, finish, person, reply, set_options, start


@pytest.mark.both_engines
def test_the_running_figures_agree_with_an_export(folder, opened, clock):
    edit(folder, "trials = 6", "trials = 10")  # which leaves surplus votes
    set_options(folder, "pay", accuracy_bonus=3)
    participation, chance = Participation(study := opened(), clock), random.Random(0)
    monitor, tokens = Monitor(study, clock=clock), []
    for number in range(12):
        tokens.append(start(participation, f"worker{number}"))
        for until in sorted(chance.sample(range(1, 10), 2)) + [10] * (number % 4 != 1):
            answer(participation, tokens[-1], until, chance.choice(CLASSES))
            monitor.status()
        clock.now += 1900
        name = person(participation, tokens[-1]).pseudonym
        if number in (0, 4):
            participation.withdraw(tokens[-1])
        elif number in (2, 6):
            set_exclusion(study, name, "careless")
        elif number == 3:
            erase(study, name)
    status, collected = monitor.status(), collect(study, False)
    counted = collected.votes[collected.votes["counted"] == 1]
    right = counted["label"] == counted["item"].map(collected.gold.set_index("item")["label"])
    assert status.votes_counted == len(counted) > 0
    assert status.items_by_votes[2] == (counted["item"].value_counts() == 2).sum()
    accuracy = {one.name: one.accuracy for one in status.conditions}
    assert accuracy == pytest.approx(right.groupby(counted["condition"]).mean().to_dict())
    assert sum(one.graded for one in status.conditions) == len(right)
    assert [line.answers for line in status.people] == collected.participants["answers"].tolist()
    assert status.money == totals(study)
    assert status.funnel == {"arrived": 12, "consented": 12, "began the trials": 12, "finished": 9}
    assert status.elsewhere["dropped out"] == 3


def test_pace_and_hourly_pay(study, participation, clock):
    assert math.isnan(Monitor(study, clock=clock).status().prospect.minutes)
    tokens = [start(participation, who) for who in ("ann", "bob")]
    clock.now += 20 * 60
    for token in tokens:
        answer(participation, token)
    status = Monitor(study, clock=clock).status()
    assert (status.median_minutes, status.hourly_pay, status.prospect.minutes) == (20, 18_00, 60)


def test_each_flag_finds_its_kind(folder, opened):
    edit(folder, "trials = 6", "trials = 12")
    participation = Participation(study := opened())
    gold = pd.read_csv(folder / "gold.csv").set_index("item")["label"]
    usual = {"rating_ms": 3_000}
    habits = [usual] * 3 + [
        {"rating_ms": 400},
        usual | {"label": "cat"},
        usual | {"away_ms": 9_000},
    ]
    for number, habit in enumerate(habits):
        token = start(participation, str(number), test_run=True)
        shown = enumerate(answer_key(participation, token)["items"])
        participation.answer(token, [Answer(**reply(n, gold[item]) | habit) for n, item in shown])
    people = Monitor(study, test_runs=True).status().people
    expected = [[], [], [], ["fast"], ["low accuracy", "long run"], ["often away"]]
    assert [line.flags for line in people] == expected
    assert (people[4].longest_run, people[4].median_ms, people[5].away_ms) == (12, 3_000, 108_000)


def test_long_runs_of_a_class_that_holds_most_items_raise_no_flag(participation):
    people = [person(participation, start(participation, "ann"))] * 6
    answers = np.zeros((6, 200), ANSWER)
    answers["ms"], answers["label"][1:] = 3_000, np.random.default_rng(0).random((5, 200)) < 0.1
    lines = roster(people, answers, np.full((6, 200), NONE), 0.5, 0)
    assert min(line.longest_run for line in lines) > 19  # which even classes would flag
    assert [line.flags for line in lines] == [["long run"], [], [], [], [], []]


def test_the_time_left_follows_from_the_places_and_the_pace():
    chance, met = random.Random(0), set()
    for _ in range(300):
        places, target_met = chance.randint(1, 6), chance.random() < 0.2
        ends = [chance.uniform(3_000, 10_000) for _ in range(chance.randint(0, places))]
        finishers = [SimpleNamespace(arrived_at=end - 60, finished_at=end) for end in ends]
        supply = Supply(None, chance.random() < 0.2, 0, chance.random() < 0.2)
        found = prospect_of(supply, places, finishers, target_met, now=10_000)
        can_come = not (target_met or supply.entry_paused or supply.unfunded)
        assert (found.headline == "Done") == (len(ends) == places)
        has_time = can_come and len(ends) < places and max(ends, default=0) > 6_400
        assert (found.minutes > 0) == bool(re.search(r"\d", found.headline)) == has_time
        met.add("a time" if has_time else found.headline)
    assert met == {"a time", "Done", "Stopped", "Paused", "On hold", "Unknown"}


def test_the_verdict_on_a_target_follows_from_the_bound_that_is_shown():
    chance, met = random.Random(0), set()
    for _ in range(100):
        last = SimpleNamespace(mean=0.93, low=chance.uniform(0.898, 0.902), audited=50, votes=10)
        state = SimpleNamespace(met_target=chance.choice([None, 0.9]))
        estimate, verdict = Outlook(state, [last], 0.9, 100).summary
        is_below = float(re.search(r"at least ([\d.]+)%", estimate)[1]) < 90
        assert ("not 95% sure" in verdict or "has fallen" in verdict) == is_below
        assert ("has stopped" in verdict) == bool(state.met_target)
        met.add(verdict)
    assert len(met) == 4
    last.audited, state.met_target = 49, None
    estimate, verdict = Outlook(state, [last], 0.5, 100).summary
    assert "at least" not in estimate
    assert "not 95% sure" in verdict


def test_a_complete_study_still_says_to_pay(covote, folder, study, participation):
    for number in range(Monitor(study).status().places):
        finish(participation, f"w{number}")
    assert "The study is complete. Next: `covote pay " in covote("status", folder).out


def test_models_are_picked_up_and_a_bad_file_is_named(covote, folder, study, participation):
    finish(participation, "ann")
    (monitor := Monitor(study)).status()
    gold = pd.read_csv(folder / "gold.csv")
    scores = gold[["item"]].assign(Dog=6, cat=1, bird=1)
    scores.to_csv(folder / "scores" / "doggish.csv", sep=";", index=False)
    scores.assign(cat="?").to_csv(folder / "scores" / "broken.csv", index=False)
    status = monitor.status()
    [model] = status.models
    assert model.accuracy == pytest.approx({"20": 1 / 3, "60": 1 / 3})
    assert model.confidence == {"20": 0.75, "60": 0.75}
    assert "broken.csv, row 2" in status.troubles[0]
    printed = covote("status", folder).out
    assert "doggish  20: 33.3%, 0.75" in printed
    assert f"{TRIALS} of 48 votes counted" in printed
