"""An id names a participant. Only what they alone hold opens their record."""

import shutil
from pathlib import Path

import pytest
from sqlalchemy import select

from covote.recruiting.links import LinkEntryExit
from covote.study.database.schema import participants
from covote.study.participants.identity import Credentials, Identity
from covote.study.participants.participation import Participation
from covote.study.participants.people import everyone
from covote.study.refusals import UsedLinkError
from covote.webapp.app import create_app
from tests.studies import TRIALS, answer, fail_check, finish, person, set_options, start

pytestmark = pytest.mark.both_engines
FORMAT_0004 = Path(__file__).parents[1] / "releases" / "format-0004" / "study"


def enter(participation, who, **entry):
    client = create_app(participation).test_client()
    return client.post("/api/enter", json={"id": who, **entry})


def withdraw(participation, who):
    return participation.withdraw(start(participation, who)).token


@pytest.mark.parametrize("gone_as_far_as", [start, finish, fail_check, withdraw])
def test_a_typed_id_reveals_nothing_and_a_key_resumes(participation, gone_as_far_as):
    token = gone_as_far_as(participation, "alice@example.org")
    anothers = start(participation, "mallory")
    for keys in ([], ["guess"], [anothers]):
        refused = enter(participation, "alice@example.org", keys=keys, submission="made-up")
        assert (refused.status_code, set(refused.json)) == (403, {"error", "message"})
        assert refused.json["error"] == "used"
    assert enter(participation, "alice@example.org", keys=[token]).json["token"] == token


def test_a_used_single_use_link_says_so(folder, opened):
    set_options(folder, "recruit.links", single_use=True)
    participation = Participation(opened())
    ticket = LinkEntryExit(participation.study).ticket("1")
    finish(participation, ticket)
    assert enter(participation, ticket).json["error"] == "used"


def test_whoever_opened_a_link_before_its_owner_cannot_follow_them_in(participation):
    early = enter(participation, "4711").json["token"]
    owners = enter(participation, "4711").json["token"]
    participation.consent(owners, True)
    assert enter(participation, "4711", keys=[early]).json["error"] == "used"


@pytest.mark.parametrize(
    ("first", "second"),
    [("bob@x.org", "Bob@X.org"), ("Mary O'Neil", " mary  o\u2019neil"), ("Zoe\u0308", "ZO\u00cb")],
)
def test_the_spellings_of_an_id_are_one_person(participation, first, second):
    token = enter(participation, first).json["token"]
    participation.consent(token, True)
    assert enter(participation, second).json["error"] == "used"
    assert enter(participation, second, keys=[token]).json["token"] == token
    assert person(participation, token).worker_id == first


def test_after_an_upgrade_only_those_under_way_get_in_by_id_and_only_once(
    opened, tmp_path, engine, request
):
    folder = shutil.copytree(FORMAT_0004, tmp_path / "old")
    if engine == "postgres":
        set_options(folder, "server", database=request.getfixturevalue("postgres").new_database())
    participation = Participation(opened(folder))
    with participation.study.database.read() as connection:
        by_stage = {one.stage: one for one in everyone(connection, False) if one.worker_id}
    working = by_stage["working"]
    resumed = participation.enter(working.worker_id, credentials=Credentials(browser="new"))
    assert (resumed.token, resumed.answered) == (working.token, working.answered)
    for one in (working, by_stage["finished"]):
        with pytest.raises(UsedLinkError):
            participation.enter(one.worker_id, credentials=Credentials())
    assert answer(participation, working.token) == TRIALS

    folded = Identity.of(participation.study, working.worker_id.swapcase()).folded_hash
    with participation.study.database.read() as connection:
        assert (
            connection.scalar(select(participants.c.id).filter_by(folded_hash=folded)) == working.id
        )
