"""Stores a small simulated study in today's format: `python -m tests.releases.make FOLDER`."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from covote.operations.erasure import erase
from covote.operations.exclusion import set_exclusion
from covote.standins.prolific.api import ProlificStandIn
from covote.study.folder import open_study
from covote.study.setup.create import create_study
from covote.webapp.dashboard.passwords import set_password
from tests.recruiting.market import Market, prepare
from tests.releases.storing import small_recipe, store
from tests.studies import PASSWORD, Clock, finish

target, clock = Path(sys.argv[1]), Clock()
with TemporaryDirectory() as root, (service := ProlificStandIn(clock=clock)).running() as url:
    create_study(folder := Path(root, "study"), small_recipe(Path(root)))
    prepare(folder, "prolific", url, accuracy_bonus=3, withdrew=1)
    with open_study(folder) as study:
        set_password(study, PASSWORD)
        (market := Market(study, service, clock)).launch()
        endings = ("finished", "finished", "finished", "failed", "withdrew", "dropped")
        workers = [market.work(ending) for ending in endings]
        market.participation.close(market.tokens[workers[0]], {"age": "30", "comments": "=é"})
        market.pay()
        set_exclusion(study, market.pseudonym(workers[1]), "careless")
        erase(study, market.pseudonym(workers[2]))
        finish(market.participation, "rehearsed", test_run=True)
        store(study, target)
