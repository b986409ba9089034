"""Stores a small simulated experiment: `python -m tests.releases.make_groups FOLDER`.

Its people come by single-use links, under a budget, and are paid by the payout sheet.
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from covote.core.tables import read_table
from covote.operations.pay import pay_up_to
from covote.recruiting.links import private_link
from covote.study.folder import open_study
from covote.study.participants import extra_trials
from covote.study.participants.answers import Answer
from covote.study.setup.create import create_study
from tests.recruiting.market import Market, prepare
from tests.releases.storing import small_recipe, store
from tests.studies import TRIALS, Clock, configure, person, reply, set_options, start
from tests.teams import advise

TIMING = {"exposure_ms": 200.5, "exposure_frames": 12, "frame_ms": 16.7}


def take_part(market, trials, misses_catch=False):
    participation = market.participation
    token = start(participation, market.arrive()[0])
    extra_trials.answer_practice(participation, token, 0)
    who = person(participation, token)
    [catch] = extra_trials.extra_pictures(participation, who, "catch")
    extra_trials.answer_catch(participation, token, 0, "none" if misses_catch else catch.label)
    for trial in range(trials):
        seen = {"size_px": 300, "device": "phone"}
        if who.group == "advised":
            participation.answer_first(token, Answer(**reply(trial, "cat"), **seen))
        if who.group == "brief":
            participation.look(token, trial, "page")
            seen |= TIMING
        participation.answer(token, [Answer(**reply(trial), **seen)])
    return person(participation, token)


with TemporaryDirectory() as root:
    create_study(folder := Path(root, "study"), small_recipe(Path(root), votes_per_item=1))
    advise(folder)
    configure(folder, "[session]\npractice = 1\ncatch = 1\ncatch_misses = 0")
    prepare(folder, "links", budget=60, finished=4, accuracy_bonus=3)
    set_options(folder, "recruit.links", single_use=True)
    with open_study(folder) as study:
        (market := Market(study, None, Clock())).launch()
        for _ in range(3):
            take_part(market, TRIALS)
        take_part(market, TRIALS, misses_catch=True)
        while (at_work := take_part(market, 2)).group != "advised":
            pass
        pay_up_to(study, 0)
        sheet = read_table(folder / "payouts.csv", ["worker_id", "amount"])
        sheet.assign(paid=["yes", "yes", "", ""]).to_csv(folder / "payouts.csv", index=False)
        pay_up_to(study, 60_00)
        store(study, target := Path(sys.argv[1]))
        (target / "private-link.txt").write_text(f"{private_link(study, at_work)}\n")
