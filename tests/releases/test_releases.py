"""A study stored by each earlier release opens whole. Its participants are simulated."""

import shutil
import sys
from pathlib import Path

import pandas as pd
import pytest
from sqlalchemy import select

from covote.core.errors import InputError
from covote.payment.backups import refuse_backup
from covote.study.database.schema import participants
from covote.study.participants.participation import Participation
from tests.studies import TRIALS, answer, set_options, votes

STORED = sorted(Path(__file__).parent.glob("format-*"))
FILTERING = sorted(Path(__file__).parent.glob("filtering-*"))


def assert_as_expected(stored, out):
    for path in (stored / "expected").iterdir():
        then, now = (pd.read_csv(one, dtype=str) for one in (path, out / path.name))
        pd.testing.assert_frame_equal(now[then.columns], then)


@pytest.mark.parametrize("engine", ["sqlite", "postgres"])
def test_every_stored_format_opens_whole(covote, opened, tmp_path, engine, request):
    assert STORED
    for stored in STORED:
        folder, out = shutil.copytree(stored / "study", tmp_path / stored.name), tmp_path / "out"
        if engine == "postgres":
            url = request.getfixturevalue("postgres").new_database()
            set_options(folder, "server", database=url)
        covote("export", folder, "--out", out)
        covote("ledger", folder, "--out", out / "ledger.csv")
        assert_as_expected(stored, out)
        shutil.rmtree(out)

        study = opened(folder)
        assert len(votes(study, test_runs=True)) == TRIALS
        with study.database.read() as connection:
            token = connection.scalar(select(participants.c.token).filter_by(stage="working"))
        assert answer(Participation(study), token) == TRIALS


@pytest.mark.parametrize("stored", FILTERING, ids=lambda path: path.name)
def test_every_stored_filtering_study_opens_whole(covote, tiny, tmp_path, stored):
    folder = shutil.copytree(stored / "study", tmp_path / "study")
    covote("export", folder, "--out", tmp_path / "out")
    assert_as_expected(stored, tmp_path / "out")
    set_options(folder, "filter", model=str(tiny))
    covote("filter", "results", folder, "--out", tmp_path / "results")
    sources = pd.read_csv(tmp_path / "results" / "labels.csv")["source"].value_counts()
    assert (sources["expert"], sources["crowd"]) == (6, 6)


def test_a_backup_of_the_last_release_pays_nobody_until_it_is_restored(covote, opened, tmp_path):
    study = opened(shutil.copytree(STORED[-1] / "study", tmp_path / "stored"))
    with pytest.raises(InputError, match="is a backup from"):
        refuse_backup(study)
    covote("pay", study.folder, "--restored")
    refuse_backup(study)


@pytest.mark.skipif(sys.platform == "win32", reason="permissions are inherited from the folder")
def test_what_the_last_release_left_open_to_others_is_closed(opened, tmp_path):
    folder = shutil.copytree(STORED[-1] / "study", tmp_path / "stored")
    names = ["study.db", "study.db-wal", "study.db-shm", "payouts.csv", "links.csv"]
    for path in (folder / name for name in names):
        path.touch()
        path.chmod(0o644)
    (folder / "dashboard").mkdir(0o755)
    opened(folder)
    assert [name for name in [*names, "dashboard"] if (folder / name).stat().st_mode & 0o077] == []
