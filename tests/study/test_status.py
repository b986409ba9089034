"""The monitor's figures, against an export and against known behaviour."""

import math
import random

import pandas as pd
import pytest

from covote.monitoring.monitor import Monitor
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
    assert [line.answers for line in status.people] == collected.participants["answers"].tolist()
    assert status.money == totals(study)
    assert status.funnel == {"arrived": 12, "consented": 12, "passed": 12, "finished": 9}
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
