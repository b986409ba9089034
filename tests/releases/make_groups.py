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
from covote.study.participants.answers import Answer
from covote.study.participants.practice import answer_practice
from covote.study.setup.create import create_study
from tests.recruiting.market import Market, prepare
from tests.releases.storing import small_recipe, store
from tests.studies import CLASSES, TRIALS, Clock, configure, person, reply, set_options, start
from tests.teams import advise

TIMING = {"exposure_ms": 200.5, "exposure_frames": 12, "frame_ms": 16.7}


def take_part(market, finishes=True, misses_catch=False):
    """One who does not finish stops after their catch trial."""
    participation = market.participation
    token = start(participation, market.arrive()[0])
    answer_practice(participation, token, 0)
    who = person(participation, token)
    [(catch, picture)] = participation.stages.catch_trials(who.id).pictures.items()
    for trial in range(1 + (TRIALS if finishes else catch)):
        label = picture.label if trial == catch else "dog"
        if trial == catch and misses_catch:
            label = CLASSES[CLASSES.index(label) - 1]
        seen = {"size_px": 300, "device": "phone"}
        if who.group == "advised" and trial != catch:
            participation.answer_first(token, Answer(**reply(trial, "cat"), **seen))
        if who.group == "brief" and trial != catch:
            participation.look(token, trial, "page")
            seen |= TIMING
        participation.answer(token, [Answer(**reply(trial, label), **seen)])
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
            take_part(market)
        take_part(market, misses_catch=True)
        while (at_work := take_part(market, finishes=False)).group != "advised":
            pass
        pay_up_to(study, 0)
        sheet = read_table(folder / "payouts.csv", ["worker_id", "amount"])
        sheet.assign(paid=["yes", "yes", "", ""]).to_csv(folder / "payouts.csv", index=False)
        pay_up_to(study, 60_00)
        store(study, target := Path(sys.argv[1]))
        (target / "private-link.txt").write_text(f"{private_link(study, at_work)}\n")
