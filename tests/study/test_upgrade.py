import shutil
import sqlite3
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory

from covote.study.database import formats
from covote.study.database.schema import metadata
from covote.study.folder import open_study
from covote.study.participants.participation import Participation
from tests.studies import TRIALS, finish, votes

LATER = """
import sqlalchemy as sa
from alembic import op

revision, down_revision = "9000", {head!r}

def upgrade():
    op.add_column("trials", sa.Column("mood", sa.Text))
    {then}
"""


def sql(path, statement):
    with closing(sqlite3.connect(path)) as connection, connection:
        return connection.execute(statement).fetchall()


def trial_columns(path):
    return [row[1] for row in sql(path, "PRAGMA table_info(trials)")]


@pytest.fixture
def later_release(tmp_path, monkeypatch):
    def install(then=""):
        scripts = shutil.copytree(formats.MIGRATIONS, tmp_path / "migrations")
        head = ScriptDirectory(str(scripts)).get_current_head()
        (scripts / "versions" / "9000_later.py").write_text(LATER.format(head=head, then=then))
        monkeypatch.setattr(formats, "MIGRATIONS", scripts)

    return install


def test_the_migrations_build_the_schema(study):
    with study.database.read() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []


def test_an_older_study_is_backed_up_and_upgraded(folder, participation, opened, later_release):
    finish(participation, "ann")
    later_release()
    assert len(votes(opened())) == TRIALS
    assert "mood" in trial_columns(folder / "study.db")
    [backup] = (folder / "backups").glob("*.db")
    assert "mood" not in trial_columns(backup)
    assert sql(backup, "SELECT count(label) FROM trials") == [(TRIALS,)]


def test_a_failed_upgrade_changes_nothing(folder, opened, later_release):
    later_release(then="raise RuntimeError('half way')")
    with pytest.raises(RuntimeError, match="half way"):
        opened()
    assert "mood" not in trial_columns(folder / "study.db")


def test_a_newer_study_is_refused_by_name(covote, folder):
    sql(folder / "study.db", "UPDATE alembic_version SET version_num = '9999'")
    sql(folder / "study.db", "UPDATE facts SET value = '7.3.0' WHERE name = 'release'")
    assert "newer release: Covote 7.3.0" in covote("status", folder, code=2).err


@pytest.mark.parametrize("content", [b"", b"not a database, " * 20])
def test_a_damaged_database_is_named(covote, folder, content):
    (folder / "study.db").write_bytes(content)
    assert "study.db" in covote("status", folder, code=2).err


@pytest.mark.parametrize("table", ["items", "participants", "trials"])
def test_a_damaged_table_is_named_by_whatever_reads_it(covote, folder, tmp_path, table):
    with open_study(folder) as study:
        finish(Participation(study), "ann")
    with closing(sqlite3.connect(folder / "study.db")) as database:
        pages = database.execute("SELECT rootpage FROM sqlite_master WHERE tbl_name = ?", [table])
        pages, (size,) = pages.fetchall(), database.execute("PRAGMA page_size").fetchone()
    with (folder / "study.db").open("r+b") as file:
        for (page,) in pages:
            file.seek((page - 1) * size)
            file.write(b"\xff" * size)
    for command in (["status"], ["export", "--out", tmp_path / "out"]):
        assert "study.db is damaged" in covote(*command, folder, code=2).err
