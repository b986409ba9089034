"""What each release stored opens whole. Every participant and vote in it is simulated.

The scripts beside this made it. Its settings name stand-ins that are long gone, so no test here
may pay or recruit.
"""

import sys
from pathlib import Path

import pandas as pd
import pytest
from sqlalchemy import select
from werkzeug.security import check_password_hash

from covote.aggregation import Panel
from covote.core.errors import InputError
from covote.operations import review
from covote.payment.backups import mark_restored, refuse_backup
from covote.study.budget import read_budget, reserved
from covote.study.database.schema import participants
from covote.study.participants.members import member_links
from covote.study.participants.participation import Participation
from covote.webapp.dashboard.passwords import password_hash
from tests.releases.panels import outputs
from tests.studies import PASSWORD, TRIALS, answer, person, set_options, votes
from tests.teams import say

HERE = Path(__file__).parent


def each(kind):
    found = sorted(HERE.glob(f"{kind}-*"))
    assert found
    return pytest.mark.parametrize("stored", found, ids=lambda path: path.name)


def assert_as_expected(stored, out):
    for path in (stored / "expected").iterdir():
        then, now = (pd.read_csv(one, dtype=str) for one in (path, out / path.name))
        pd.testing.assert_frame_equal(now[then.columns], then)


@pytest.fixture
def _template(stored):
    return stored / "study"


@pytest.fixture
def whole(covote, stored, folder, tmp_path):
    """Checks that the study exports what it did when it was stored."""
    covote("export", folder, "--out", out := tmp_path / "out")
    if (stored / "expected" / "ledger.csv").exists():
        covote("ledger", folder, "--out", out / "ledger.csv")
    assert_as_expected(stored, out)


@each("format")
@pytest.mark.both_engines
def test_a_paid_study_opens_whole_and_goes_on(whole, study):
    assert len(votes(study, test_runs=True)) == TRIALS
    assert check_password_hash(password_hash(study), PASSWORD)
    with study.database.read() as connection:
        token = connection.scalar(select(participants.c.token).filter_by(stage="working"))
    assert answer(Participation(study), token) == TRIALS


@each("team")
@pytest.mark.both_engines
def test_a_teams_study_opens_whole_and_its_links_go_on(whole, stored, study):
    links = pd.read_csv(stored / "links.csv", index_col="member")["link"].to_dict()
    participation = Participation(study)
    assert member_links(study, "") == links
    assert study.settings.design.classes == ["dog", "wild cat", "bird", "fox"]
    assert review.next_in_check(study).passed == 1
    key = links["Zoë"].partition("#key=")[2]
    assert participation.resume(key).answered == 2
    participation.trial_picture(key, 2)
    assert participation.answer(key, [say(2, "fox")]) == 3


@each("groups")
@pytest.mark.both_engines
def test_an_experiment_opens_whole_with_its_budget_and_private_links(whole, stored, study):
    participation = Participation(study)
    with study.database.read() as connection:
        budget = read_budget(connection)
        # Four finishers earned $5.00 each, and two at work may yet earn $7.00 each.
        assert (budget.limit, reserved(connection, budget)) == (60_00, 34_00)
    key = (stored / "private-link.txt").read_text().strip().partition("#key=")[2]
    trial, who = participation.resume(key).answered, person(participation, key)
    assert (who.group, who.catches) == ("advised", [True])
    assert list(participation.stages.catch_trials(who.id).pictures) == [trial - 1]
    participation.answer_first(key, say(trial, "cat", "low"))
    assert participation.advice(key, trial).label == "bird"
    assert participation.answer(key, [say(trial, "bird", "high")]) == trial + 1


@each("panel")
def test_a_saved_panel_predicts_as_it_did(stored):
    for name, now in outputs(Panel.load(stored / "panel.npz"), stored / "new").items():
        then = pd.read_csv(stored / "expected" / f"{name}.csv")
        pd.testing.assert_frame_equal(now[then.columns], then, check_dtype=False, atol=1e-5)


@each("filtering")
def test_a_filtering_study_opens_whole(whole, covote, folder, tiny, tmp_path):
    set_options(folder, "filter", model=str(tiny))
    covote("filter", "results", folder, "--out", tmp_path / "results")
    sources = pd.read_csv(tmp_path / "results" / "labels.csv")["source"].value_counts()
    assert (sources["expert"], sources["crowd"]) == (6, 6)


@pytest.mark.parametrize("stored", [HERE / "format-0004", HERE / "format-0005"], ids=["4", "5"])
def test_a_backup_pays_nobody_until_it_is_restored(study):
    with pytest.raises(InputError, match="is a backup from"):
        refuse_backup(study)
    assert mark_restored(study)
    refuse_backup(study)


@pytest.mark.skipif(sys.platform == "win32", reason="permissions are inherited from the folder")
@pytest.mark.parametrize("stored", [HERE / "format-0004"], ids=["4"])
def test_what_an_earlier_release_left_open_to_others_is_closed(folder, opened):
    names = ["study.db", "study.db-wal", "study.db-shm", "payouts.csv", "links.csv"]
    for path in (folder / name for name in names):
        path.touch()
        path.chmod(0o644)
    (folder / "dashboard").mkdir(0o755)
    opened(folder)
    assert [name for name in [*names, "dashboard"] if (folder / name).stat().st_mode & 0o077] == []
