"""Backups, erasure, the move to PostgreSQL, and databases that fail."""

import shutil
import sqlite3
from contextlib import closing

import httpx
import pandas as pd
import pytest
from sqlalchemy import event, select

from covote.payment.statement import statement, totals
from covote.study import database
from covote.study.database import StorageError, storage
from covote.study.database.schema import metadata, participants, trials
from covote.study.export import collect
from covote.study.folder import open_study
from covote.study.participants.participation import Participation
from tests.serving import ServerProcess, rehearse_through_kills
from tests.studies import PLACES, TRIALS, answer, finish, person, reply, set_options, start, votes

both_engines = pytest.mark.both_engines


def contents(study):
    with study.database.read() as connection:
        return {
            table.name: connection.execute(select(table).order_by(*table.primary_key)).all()
            for table in metadata.sorted_tables
        }


def post_answer(server, token, trial):
    headers, body = {"Authorization": f"Bearer {token}"}, {"answers": [reply(trial)]}
    url = f"{server.url}/api/answers"
    return httpx.post(url, headers=headers, json=body, trust_env=False, timeout=60).status_code


@pytest.fixture
def busy(covote, folder, participation):
    """A study with a finisher who is in the ledger, and the token of someone at work."""
    participation.close(finish(participation, "WORKER-ANN"), {"comments": "my private remark"})
    covote("pay", folder)
    answer(participation, token := start(participation, "bob"), until=2)
    return token


@both_engines
def test_a_backup_of_a_running_study_restores(covote, folder, busy, server, opened, tmp_path):
    covote("backup", folder, "--out", tmp_path / "backup")
    restored = opened(tmp_path / "backup")
    copied = contents(restored)
    assert copied["facts"].pop(0)[0] == "backup"  # the mark that keeps it from paying
    assert copied == contents(server.participation.study)
    assert answer(Participation(restored), busy) == TRIALS
    assert len(votes(server.participation.study)) == TRIALS + 2
    assert "already exists" in covote("backup", folder, "--out", tmp_path / "backup", code=2).err
    assert "inside the study" in covote("backup", folder, "--out", folder / "b", code=2).err


@both_engines
def test_a_copy_does_not_share_the_data(covote, folder, busy, opened, tmp_path):
    covote("copy", folder, tmp_path / "copy")
    assert votes(opened(tmp_path / "copy")).empty


def test_data_move_to_postgresql_whole(covote, folder, study, busy, postgres, opened, served):
    before, old_server, settings = contents(study), served(), (folder / "study.toml").read_bytes()
    stale_copy = shutil.copytree(folder, folder.with_name("stale"))
    set_options(folder, "server", database=(url := postgres.new_database()))
    moved = opened()
    assert contents(moved) == before
    assert post_answer(old_server, busy, 2) == 503
    assert post_answer(served(), busy, 2) == 200
    finish(Participation(moved), "cy")
    assert b"WORKER-ANN" not in (folder / "study.db").read_bytes()

    set_options(stale_copy, "server", database=url)
    assert "not empty" in covote("status", stale_copy, code=2).err
    set_options(folder, "server", database=postgres.new_database())
    assert "does not hold the data" in covote("status", folder, code=2).err
    (folder / "study.toml").write_bytes(settings)
    assert url in covote("status", folder, code=2).err


def test_an_interrupted_move_is_made_again(folder, study, busy, postgres, opened, monkeypatch):
    set_options(folder, "server", database=postgres.new_database())
    with monkeypatch.context() as patch:
        patch.setattr(storage.metadata, "drop_all", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            opened()
    answer(Participation(study), busy)
    before = contents(study)
    assert contents(opened()) == before


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("postgresql://lab:hunter2@127.0.0.1/study", "PGPASSWORD"),
        ("mysql://127.0.0.1/study", "PostgreSQL"),
        ("study.db", "not an address"),
    ],
)
def test_a_bad_database_setting_is_named(covote, folder, url, cause):
    set_options(folder, "server", database=url)
    message = covote("status", folder, code=2).err
    assert cause in message
    assert "hunter2" not in message


@both_engines
def test_a_locked_database_is_a_passing_fault(folder, served, opened, monkeypatch):
    monkeypatch.setattr(database, "LOCK_WAIT_SECONDS", 0.1)
    server, rival = served(), opened().database
    token = start(server.participation, "ann")
    with rival.write():
        assert post_answer(server, token, 0) == 503
    assert post_answer(server, token, 0) == 200
    with (
        rival.exclusive_lock("paying"),
        pytest.raises(ValueError, match="Another command is paying"),
    ):
        server.participation.study.database.exclusive_lock("paying").__enter__()
    with server.participation.study.database.exclusive_lock("paying"):
        pass


def test_a_full_disk_is_a_passing_fault(server):
    """SQLite gives the same error at its page limit as on a full disk."""
    study, limit = server.participation.study, [1]
    token = finish(server.participation, "ann")

    @event.listens_for(study.database._engine, "checkout")
    def restrict(connection, *_):
        connection.execute(f"PRAGMA max_page_count = {limit[0]}")

    with pytest.raises(StorageError, match="full"):
        server.participation.close(token, {"comments": "é" * 5_000})
    assert not person(server.participation, token).closed
    limit[0] = 100_000
    assert server.participation.close(token, {"comments": "é" * 5_000}).closed


@pytest.mark.parametrize("engine", ["postgres"])
def test_a_restart_of_postgresql_is_a_passing_fault(covote, folder, server, postgres):
    token = start(server.participation, "ann")
    assert post_answer(server, token, 0) == 200
    postgres.stop()
    try:
        assert post_answer(server, token, 1) == 503
        assert "cannot be used just now" in covote("status", folder, code=2).err
    finally:
        postgres.start()
    assert post_answer(server, token, 1) == 200
    assert len(votes(server.participation.study)) == 2


def test_killing_the_server_loses_no_answer(folder, study):
    with ServerProcess(folder) as server:
        answers, _ = rehearse_through_kills(study, server, PLACES, kills=2)
    assert answers >= PLACES * TRIALS


@pytest.mark.parametrize("engine", ["postgres"])
def test_several_workers_keep_the_balance(folder, study):
    with ServerProcess(folder, "--workers", "2") as server:
        rehearse_through_kills(study, server, PLACES, kills=0)
        assert len(server.family()) == 3


@pytest.mark.parametrize(
    "damage",
    [
        "participants SET closing_answers = '{not json'",
        "participants SET closing_answers = '[1]'",
        """participants SET closing_answers = '{"worker": "x"}'""",
        "participants SET finished_at = 1e30, terms = 'x'",
        "participants SET arrived_at = 'noon'",
        "trials SET rating_ms = 'slow', answered_at = -1e30",
    ],
)
def test_an_odd_record_does_not_stop_an_export(covote, folder, busy, damage, tmp_path):
    key = "id" if damage.startswith("participants") else "participant_id"
    with closing(sqlite3.connect(folder / "study.db")) as connection, connection:
        connection.execute(f"UPDATE {damage} WHERE {key} = 1")
    covote("export", folder, "--out", tmp_path / "out")
    assert len(pd.read_csv(tmp_path / "out" / "votes.csv")) == TRIALS + 2
    assert len(pd.read_csv(tmp_path / "out" / "participants.csv")) == 2


@both_engines
def test_erasure_keeps_only_the_pay_and_the_hash(covote, folder, opened):
    set_options(folder, "pay", accuracy_bonus=3)
    participation = Participation(study := opened())
    token = finish(participation, "WORKER-ANN")
    participation.close(token, {"comments": "my private remark"})
    finish(participation, "bob")
    owed = totals(study).owed
    for clue in ("WORKER-ANN", person(participation, token).completion_code.lower()):
        covote("erase", folder, clue, "--yes")
    with study.database.read() as connection:
        assert len(connection.execute(select(trials)).all()) == TRIALS
        assert set(connection.scalars(select(participants.c.worker_id))) == {None, "bob"}
    assert not any(b"private remark" in path.read_bytes() for path in folder.glob("study.db*"))
    assert collect(study, False).participants["counted"].tolist() == [0, 1]
    assert totals(study).owed == owed
    assert statement(study)["worker_id"].tolist() == ["WORKER-ANN"]
    covote("pay", folder)
    assert "WORKER-ANN" in (folder / "payouts.csv").read_text(encoding="utf-8")
    assert participation.enter("WORKER-ANN").stage == "withdrawn"
    assert "no participant" in covote("erase", folder, "nobody", "--yes", code=2).err


def test_an_erased_id_leaves_the_file_when_nothing_is_owed(covote, folder):
    with open_study(folder) as study:
        participation = Participation(study)
        answer(participation, start(participation, "WORKER-ANN"), until=3)
        covote("erase", folder, "WORKER-ANN", "--yes")
        assert not any(b"WORKER-ANN" in path.read_bytes() for path in folder.glob("study.db*"))
