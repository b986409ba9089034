"""Stores a small simulated study in today's format: `python -m tests.releases.make FOLDER`."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from covote.operations.backup import write_backup
from covote.operations.erasure import erase
from covote.operations.exclusion import set_exclusion
from covote.payment.statement import write_statement
from covote.standins.prolific.api import ProlificStandIn
from covote.study.export import collect, export_tables, write_export
from covote.study.folder import open_study
from covote.study.setup.create import Recipe, create_study
from covote.webapp.dashboard.passwords import set_password
from tests.recruiting.market import Market, prepare
from tests.studies import PASSWORD, TRIALS, Clock, finish, photos, picture

target, clock = Path(sys.argv[1]), Clock()
with TemporaryDirectory() as root, (service := ProlificStandIn(clock=clock)).running() as url:
    folder, practice = Path(root, "study"), photos(Path(root, "practice"), 2, seed=1)
    listed = ["file,image,condition,label"]
    for number, path in enumerate(sorted(photos(Path(root, "photos"), 2).rglob("*.png"))):
        for level in (20, 60):
            picture([number, level], (16, 16)).save(Path(root, f"{number}-{level}.png"))
            listed.append(f"{number}-{level}.png,{path.stem},{level},{path.parent.name}")
    (stimuli := Path(root, "stimuli.csv")).write_text("\n".join(listed))
    create_study(folder, Recipe(stimuli=stimuli, practice=practice, trials=TRIALS))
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
        write_backup(study, target / "study")
        collected = collect(study, False)
        write_export(collected, target / "expected", export_tables(collected, None), {})
        write_statement(study, target / "expected" / "ledger.csv")
