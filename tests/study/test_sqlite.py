"""SQLite on the drives and versions that users have, and a study that changes under its server."""

import multiprocessing
import shutil
import sqlite3
from contextlib import closing
from types import SimpleNamespace

import httpx
import psutil
import pytest
from filelock import FileLock, Timeout
from sqlalchemy import event

from covote.study import database
from covote.study.database import get_fact, set_fact
from covote.study.design import sync_design
from covote.study.folder import open_study
from covote.study.participants.participation import Participation
from covote.webapp.health import TRIAL_COMMITS, Health
from tests.studies import PLACES, assert_balanced, edit, finish, start, votes
from tests.study.test_storage import post_answer


def health(server):
    return httpx.get(f"{server.url}/healthz", trust_env=False, timeout=60).status_code


def pragma(study, name):
    with study.database.read() as connection:
        return connection.exec_driver_sql(f"PRAGMA {name}").scalar()


def mount(monkeypatch, folder, kind, options="rw"):
    mounts = [(folder.anchor, "ext4", "rw"), (str(folder.resolve()), kind, options)]
    listed = [SimpleNamespace(mountpoint=at, fstype=kind, opts=opts) for at, kind, opts in mounts]
    monkeypatch.setattr(psutil, "disk_partitions", lambda all: listed)


@pytest.mark.parametrize(
    ("kind", "options", "journal"),
    [
        ("apfs", "rw,local", "wal"),
        ("NTFS", "rw,fixed", "wal"),
        ("NTFS", "rw,remote", "delete"),
        ("nfs4", "rw", "delete"),
        ("smbfs", "rw", "delete"),
        ("fuse.sshfs", "rw", "delete"),
    ],
)
def test_the_journal_suits_the_drive(folder, opened, monkeypatch, kind, options, journal):
    mount(monkeypatch, folder, kind, options)
    study = opened()
    assert [pragma(study, name) for name in ("journal_mode", "fullfsync", "synchronous")] == [
        journal,
        1,
        3,
    ]


def test_a_study_runs_on_a_network_drive(covote, folder, opened, monkeypatch, tmp_path):
    mount(monkeypatch, folder, "cifs")
    participation = Participation(study := opened())
    for number in range(PLACES):
        finish(participation, f"worker{number}")
    assert_balanced(study)
    covote("erase", folder, "worker0", "--yes")
    covote("pay", folder)
    covote("backup", folder, "--out", tmp_path / "backup")
    assert "7 of 8 places" in covote("status", folder).out
    assert [path.name for path in folder.glob("study.db*")] == ["study.db"]


def test_no_other_writer_starts_before_a_commit_has_returned(folder, study):
    """A commit's checkpoint comes after SQLite has let go of its own lock."""
    commit, kept_out = study.database._engine.dialect.do_commit, []

    def commit_and_try(connection):
        commit(connection)
        with pytest.raises(Timeout):
            FileLock(folder / ".writing.lock").acquire(0)
        kept_out.append(True)

    study.database._engine.dialect.do_commit = commit_and_try
    with study.database.write() as connection:
        set_fact(connection, "count", "1")
    assert kept_out


def count_up(folder):
    with open_study(folder) as study:
        for _ in range(40):
            with study.database.write() as connection:
                connection.exec_driver_sql("PRAGMA wal_autocheckpoint = 1")
                count = int(get_fact(connection, "count") or 0) + 1
                set_fact(connection, "count", str(count))
                set_fact(connection, f"filler-{count}", "x" * 20_000)


def test_two_processes_write_through_many_checkpoints(folder, study):
    with multiprocessing.get_context("spawn").Pool(2) as pool:
        pool.map(count_up, [folder, folder])
    with study.database.read() as connection:
        assert get_fact(connection, "count") == "80"
    assert pragma(study, "integrity_check") == "ok"


def move_aside(folder, backup):
    folder.rename(folder.with_name("aside"))
    backup.rename(folder)


def delete_and_copy(folder, backup):
    shutil.rmtree(folder)
    shutil.copytree(backup, folder)


def move_the_file(folder, backup):
    (backup / "study.db").replace(folder / "study.db")


def copy_over(folder, backup):
    shutil.copytree(backup, folder, dirs_exist_ok=True)


@pytest.mark.both_engines
@pytest.mark.parametrize("restore", [move_aside, delete_and_copy, move_the_file, copy_over])
def test_a_replaced_study_takes_no_answers(covote, folder, server, tmp_path, restore, caplog):
    token = start(server.participation, "ann")
    covote("backup", folder, "--out", tmp_path / "backup")
    assert (post_answer(server, token, 0), health(server)) == (200, 200)
    restore(folder, tmp_path / "backup")
    assert (post_answer(server, token, 1), health(server)) == (503, 503)
    assert "moved or replaced" in caplog.text


@pytest.mark.parametrize("is_checkpointed", [False, True])
def test_a_plain_copy_over_a_running_study_takes_no_answers(
    folder, server, tmp_path, is_checkpointed
):
    token = start(server.participation, "ann")
    shutil.copytree(folder, tmp_path / "copy")
    assert [post_answer(server, token, trial) for trial in range(2)] == [200, 200]
    if is_checkpointed:
        server.participation.study.database.scrub()
        assert health(server) == 200
    copy_over(folder, tmp_path / "copy")
    assert (post_answer(server, token, 0), health(server)) == (503, 503)


def test_the_old_server_does_no_harm_to_the_restored_study(covote, folder, opened, tmp_path):
    with open_study(folder) as old:
        finish(Participation(old), "ann")
        covote("backup", folder, "--out", tmp_path / "backup")
        delete_and_copy(folder, tmp_path / "backup")
        finish(Participation(opened()), "bob")
    assert votes(opened())["worker"].nunique() == 2


def test_a_backup_copied_over_a_killed_study_is_whole(covote, folder, opened, tmp_path):
    finish(participation := Participation(opened()), "ann")
    covote("backup", folder, "--out", tmp_path / "backup")
    finish(participation, "bob")
    killed = shutil.copytree(folder, tmp_path / "killed")
    assert (killed / "study.db-wal").stat().st_size
    copy_over(killed, tmp_path / "backup")
    assert pragma(restored := opened(killed), "integrity_check") == "ok"
    assert votes(restored)["worker"].nunique() == 1


def test_a_flood_of_health_checks_makes_few_commits(participation, monkeypatch):
    commits, checker = [], Health(participation)
    monkeypatch.setattr(participation.study.database, "prove_writable", lambda: commits.append(1))
    for _ in range(30):
        checker.refuse_if_unfit()
    assert len(commits) == TRIAL_COMMITS[0]


def test_a_study_that_is_moved_back_goes_on(folder, server):
    token = start(server.participation, "ann")
    aside = folder.rename(folder.with_name("aside"))
    assert post_answer(server, token, 0) == 503
    assert not folder.exists()
    aside.rename(folder)
    assert post_answer(server, token, 0) == 200


def test_health_fails_on_a_full_disk(server):
    """SQLite gives the same error at its page limit as on a full disk."""
    limit = [1]

    @event.listens_for(server.participation.study.database._engine, "checkout")
    def restrict(connection, *_):
        connection.execute(f"PRAGMA max_page_count = {limit[0]}")

    assert health(server) == 503
    limit[0] = 100_000
    assert health(server) == 200


def test_health_fails_while_another_program_locks_the_database(folder, served, monkeypatch):
    monkeypatch.setattr(database, "LOCK_WAIT_SECONDS", 0.1)
    server = served()
    with closing(sqlite3.connect(folder / "study.db")) as other:
        other.execute("BEGIN IMMEDIATE")
        assert health(server) == 503
    assert health(server) == 200


@pytest.mark.parametrize("lost", ["consent.md", "stimuli/dog0_20.png", "practice"])
def test_health_fails_without_a_file_that_participants_need(folder, server, lost):
    path = server.participation.check.pool[0].path if lost == "practice" else folder / lost
    content = path.read_bytes()
    path.unlink()
    assert health(server) == 503
    path.write_bytes(content)
    assert health(server) == 200


def test_health_fails_once_the_design_has_changed(folder, server, opened):
    edit(folder, "votes_per_item = 2", "votes_per_item = 3")
    sync_design(opened())
    assert health(server) == 503
