"""A typo in the gold, a swapped stimulus, lost places, and who may read the files."""

import os
import sqlite3
import sys
from contextlib import closing
from functools import partial
from pathlib import Path

import pandas as pd
import pytest

from covote.core.errors import InputError
from covote.monitoring.monitor import Monitor
from covote.monitoring.prospect import Supply, prospect_of
from covote.operations.exclusion import set_exclusion
from covote.payment.statement import totals
from covote.standins.prolific.api import ProlificStandIn
from covote.study.database import get_fact
from covote.study.database.upgrade import back_up
from covote.study.files.manifest import LEFT_OUT
from covote.study.participants.participation import Participation
from tests.recruiting.market import Market, prepare
from tests.studies import PLACES, TRIALS, finish, person, picture, set_options, votes


def mistype_gold(folder):
    gold = folder / "gold.csv"
    right = gold.read_text(encoding="utf-8")
    gold.write_text(right.replace(",dog", ",dgo", 1), encoding="utf-8")
    return lambda: gold.write_text(right, encoding="utf-8")


def test_a_typo_in_the_gold_stops_no_status_export_or_erasure(
    covote, folder, participation, tmp_path
):
    finish(participation, "ann"), finish(participation, "bob")
    mistype_gold(folder)
    shown = covote("status", folder, code=2)
    assert "2 of 8 places" in shown.out
    assert "'dgo' is not a class" in shown.err
    covote("erase", folder, "ann", "--yes")
    assert "This export has no gold" in covote("export", folder, "--out", tmp_path / "data").err
    assert len(pd.read_csv(tmp_path / "data" / "votes.csv")) == TRIALS
    assert not (tmp_path / "data" / "gold.csv").exists()
    assert "'dgo'" in covote("aggregate", folder, "--out", tmp_path / "results", code=2).err


@pytest.mark.both_engines
def test_an_erasure_that_needs_the_gold_is_whole_or_not_at_all(covote, folder, opened):
    set_options(folder, "pay", accuracy_bonus=3)
    token = finish(participation := Participation(study := opened()), "ann")
    before, owed, mend = person(participation, token), totals(study).owed, mistype_gold(folder)
    assert "nothing was erased" in covote("erase", folder, "ann", "--yes", code=2).err
    assert person(participation, token) == before
    assert "at least $" in covote("status", folder, code=2).out
    mend()
    for _ in range(2):
        covote("erase", folder, "ann", "--yes")
        assert (len(votes(study)), totals(study).owed) == (0, owed)


def test_an_erasure_reaches_the_copies_that_upgrades_keep(covote, folder, study, participation):
    for who in ("WORKER-ANN", "WORKER-BOB"):
        participation.close(finish(participation, who), {"comments": f"I am {who}"})
    kept = back_up(study.database, folder, "format-0004")
    covote("erase", folder, "WORKER-ANN", "--yes")
    files = [path for path in folder.rglob("*") if path.is_file() and path.name != "study.db"]
    assert not [path.name for path in files if b"WORKER-ANN" in path.read_bytes()]
    with closing(sqlite3.connect(kept)) as copy:
        assert copy.execute("SELECT count(*) FROM trials").fetchone() == (TRIALS,)
    assert b"I am WORKER-BOB" in kept.read_bytes()


def test_a_swapped_stimulus_is_named(covote, folder, study, participation, tmp_path):
    finish(participation, "ann")
    monitor, path = Monitor(study), folder / "stimuli" / "dog0_20.png"
    assert monitor.status().faults == []
    first = path.read_bytes()
    picture(99).save(path)
    assert "dog0_20.png is missing, or is not the picture" in monitor.status().faults[0]
    assert "dog0_20.png" in covote("status", folder, code=2).err
    assert "dog0_20.png" in covote("export", folder, "--out", tmp_path / "data").err
    path.write_bytes(first)
    assert monitor.status().faults == []


def test_a_swapped_picture_of_the_check_is_not_shown(study):
    picture(98).save(Participation(study).check.pool[0].path)  # nobody has begun
    participation = Participation(study)
    participation.consent(token := participation.enter("ann").token, True)
    first = (path := participation.check_picture(token, 0, 0)).read_bytes()
    picture(99).save(path)
    with pytest.raises(InputError, match="not the picture that the study began with"):
        participation.check_picture(token, 0, 0)
    with pytest.raises(InputError, match="give the new one a new name"):
        Participation(study)
    path.write_bytes(first)
    assert Participation(study).check_picture(token, 0, 0) == path


def test_an_export_gives_each_pictures_path_while_the_study_lists_it(covote, folder, tmp_path):
    covote("export", folder, "--out", tmp_path / "data")
    files = pd.read_csv(tmp_path / "data" / "items.csv", index_col="item")["file"]
    assert (len(files), Path(files["dog0_20"]).parts[-3:]) == (24, ("photos", "dog", "dog0.png"))
    (folder / LEFT_OUT).write_text("item,file,label,same_as,reason\n,a.png,,,it is damaged\n")
    covote("export", folder, "--out", tmp_path / "data")
    last = pd.read_csv(tmp_path / "data" / "items.csv").iloc[-1]
    assert (last["file"], last["left_out"]) == ("a.png", "it is damaged")
    (folder / "stimuli" / "items.csv").unlink()
    assert "pictures' paths" in covote("export", folder, "--out", tmp_path / "later").err


def test_a_stimulus_may_change_until_someone_answers(covote, folder):
    picture(99).save(folder / "stimuli" / "dog0_20.png")
    assert "takes up a changed design" in covote("status", folder).out


def test_the_time_left_is_given_only_while_people_can_come(folder, opened, clock):
    with (service := ProlificStandIn(clock=clock)).running() as url:
        prepare(folder, "prolific", url)
        market = Market(study := opened(), service, clock)

        def prospect():
            found = Monitor(study, clock=clock).status().prospect
            return f"{found.headline}: {found.detail}"

        market.launch(2)
        assert prospect().startswith("Unknown")
        first = market.work()
        clock.now += 300
        assert prospect() == "5 minutes: Until 2 have finished, at the last hour's pace."
        market.work()
        assert prospect() == "On hold: You asked for 2 finishers. Top up to get all 8."
        set_exclusion(study, market.pseudonym(first), "careless")
        assert prospect() == "On hold: Nobody will come for 1 lost place until you top up."
        market.launch()
        assert prospect().startswith("1 minute")
        market.campaign.postings.stop(for_good=False)
        assert prospect().startswith("Paused")


def test_a_study_that_met_its_target_early_is_not_called_done(participation):
    finishers = [person(participation, finish(participation, "ann"))]
    assert prospect_of(Supply(), 11, finishers, target_met=True, now=0).headline == "Stopped"


def test_a_spent_budget_and_surplus_votes_are_shown(covote, folder, opened):
    set_options(folder, "pay", finished=6, budget=6 * (PLACES + 1))
    participation = Participation(study := opened())
    names = [person(participation, finish(participation, f"w{n}")).pseudonym for n in range(PLACES)]
    assert Monitor(study).status().prospect.headline == "Done"
    set_exclusion(study, names[0], "careless")
    late = person(participation, finish(participation, "late")).pseudonym
    set_exclusion(study, names[0], None)
    assert [line.pseudonym for line in Monitor(study).status().people if line.surplus] == [late]
    assert f"holds their slot: {late}" in covote("status", folder).out
    set_exclusion(study, names[1], "careless")
    assert "budget cannot pay" in Monitor(study).status().prospect.detail


@pytest.mark.skipif(sys.platform == "win32", reason="permissions are inherited from the folder")
def test_no_other_account_can_read_ids_codes_or_comments(covote, folder, opened, tmp_path, request):
    request.addfinalizer(partial(os.umask, os.umask(0o022)))
    (folder / "study.db").chmod(0o644)  # as after unpacking
    participation = Participation(opened())
    participation.close(token := finish(participation, "WORKER-ANN"), {"comments": "I am Ann"})
    covote("pay", folder)
    covote("ledger", folder, "--out", tmp_path / "ledger.csv")
    covote("export", folder, "--out", tmp_path / "data")
    (own := tmp_path / "own.csv").touch(0o600)
    rows = [f"{n},{who},{n % 2}" for n in range(6) for who in ("WORKER-ANN", "b", "c")]
    own.write_text("\n".join(["item,worker,label", *rows]))
    covote("aggregate", own, "--out", tmp_path / "results")
    (tmp_path / "backup").mkdir()
    covote("backup", folder, "--out", tmp_path / "backup")
    secrets = ["WORKER-ANN", "I am Ann", person(participation, token).completion_code]
    telling = [
        path
        for path in tmp_path.rglob("*")
        if path.is_file() and any(secret.encode() in path.read_bytes() for secret in secrets)
    ]
    assert len(telling) >= 9
    assert [path.name for path in telling if path.stat().st_mode & 0o077] == []
    with opened(tmp_path / "backup").database.read() as connection:
        assert float(get_fact(connection, "backup")) > 0
