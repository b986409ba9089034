"""A team's study: members, answers that count at once, and growth while it runs."""

import pandas as pd
import pytest

from covote.core.errors import InputError
from covote.study import team
from covote.study.allocation.adaptive_state import add_estimate
from covote.study.database.schema import priorities
from covote.study.export import collect
from covote.study.participants.participation import Participation
from covote.study.participants.team_progress import team_progress
from covote.study.refusals import (
    MalformedError,
    NothingLeftError,
    OutOfTurnError,
    UnknownTokenError,
)
from tests.studies import configure, edit, set_options, votes
from tests.teams import add_picture, say, team_study


@pytest.fixture
def folder(tmp_path, engine, request):
    folder = team_study(tmp_path)
    if engine == "postgres":
        set_options(folder, "server", database=request.getfixturevalue("postgres").new_database())
    return folder


def label(participation, name, *labels):
    key = team.member_keys(participation.study)[name]
    for trial, given in enumerate(labels, participation.resume(key).answered):
        participation.trial_picture(key, trial)
        participation.answer(key, [say(trial, given)])
    return key


@pytest.mark.both_engines
def test_answers_count_at_once_and_spread_before_any_refit(participation, clock):
    key = label(participation, "Anna", "dog", "can't tell")
    clock.now += 90 * 86_400
    label(participation, "ben", "cat", "cat", "none of these")
    label(participation, "Anna", "bird")
    collected = collect(participation.study, False)
    assert collected.votes["counted"].tolist() == [1] * 6
    assert collected.votes["item"].is_unique
    assert collected.participants["member"].tolist() == ["Anna", "ben"]
    assert "Anna" not in collected.votes.to_csv()
    assert participation.resume(key).completion_code is None
    with participation.study.database.read() as connection:
        progress = team_progress(connection, False)
    assert (progress.answers, progress.pictures_answered, progress.enough) == (6, 6, False)
    with pytest.raises(OutOfTurnError):
        participation.withdraw(key)


def test_the_check_is_graded_by_a_class_s_new_name(folder, opened):
    add_picture(folder, "easy")
    (folder / "stimuli" / "practice.csv").write_text("file,label\neasy.png,dog\n", encoding="utf-8")
    configure(folder, "[check]\nenabled = true\npictures = 1\nneeded = 1")
    participation = Participation(study := opened())
    participation.resume(key := team.member_keys(study)["Anna"])
    team.rename_class(study, "dog", "hound")
    assert participation.grade_check(key, 0, ["hound"]).stage == "working"


def test_the_next_picture_follows_the_latest_priorities(participation):
    key = label(participation, "Anna")
    with participation.study.database.write() as connection:
        entry = {"test_run": False, "probe": False, "asked": "priority", "decay": 0.5, "room": 9}
        connection.execute(
            priorities.insert(), [{**entry, "item_id": n, "gain": n} for n in (2, 4)]
        )
    label(participation, "Anna", "dog", "dog")
    assert votes(participation.study)["item"].tolist() == ["p4", "p2"]
    with pytest.raises(OutOfTurnError, match="not been shown"):
        participation.answer(key, [say(2)])


@pytest.mark.parametrize(
    ("answers", "accuracy", "gain", "enough"),
    [
        (6, 0.9, 0.01, True),
        (6, 0.9, 0.1, False),
        (6, 0.95, 0.1, True),
        (6, 0.7, 0.01, False),
        (18, 0.7, 0.01, True),
    ],
)
def test_more_answers_add_little_only_once_the_team_is_far(
    participation, answers, accuracy, gain, enough
):
    with participation.study.database.write() as connection:
        entry = {"test_run": False, "probe": False, "asked": "priority", "decay": 0.5, "room": 9}
        connection.execute(priorities.insert().values(item_id=0, gain=gain, **entry))
        figures = {"mean": accuracy, "low": 0, "high": 1, "audited": 0, "cents": 0}
        add_estimate(connection, False, votes=answers, **figures)
        assert team_progress(connection, False).enough == enough


def test_undo_may_be_sent_twice(participation):
    key = label(participation, "Anna", "dog", "cat", "cat")
    items = votes(participation.study)["item"].tolist()
    assert [participation.undo(key, 2), participation.undo(key, 2)] == [2, 2]
    assert len(votes(participation.study)) == 2
    label(participation, "Anna", "bird")
    given = votes(participation.study)
    assert given["item"].tolist() == items
    assert given[["label", "seen_before"]].iloc[-1].tolist() == ["bird", "yes"]


@pytest.mark.both_engines
def test_a_running_study_gains_pictures_and_classes(participation, folder, opened):
    key, other = label(participation, "Anna", *["dog"] * 6), opened()
    with pytest.raises(NothingLeftError):
        participation.trial_picture(key, 6)
    with pytest.raises(MalformedError):
        participation.answer(key, [say(6, "fox")])
    before = votes(other)["item"].tolist()
    (folder / "gold.csv").write_text("item,label,chosen\np0,Dog,yes\np1,cat,\n")
    (folder / "scores" / "net.csv").write_text("item,dog,cat,bird\np0,-1.5,-0.4,-2.3\n")
    (folder / "examples" / "dog").mkdir(parents=True)
    for name in ("a-first", "z-last"):
        add_picture(folder, name)
    assert team.take_in_items(other) == 2
    team.add_class(other, "fox")
    team.rename_class(other, "DOG", "hound")
    team.rename_class(other, "hound", "wolf")
    label(participation, "Anna", "fox", "dog")  # from a page that still has the old name
    given = votes(restarted := Participation(opened()).study)
    assert given["label"].tolist() == [*["wolf"] * 6, "fox", "wolf"]
    assert given["item"].tolist()[:6] == before
    assert restarted.settings.design.classes == ["wolf", "cat", "bird", "fox"]
    assert pd.read_csv(folder / "gold.csv")["label"].tolist() == ["wolf", "cat"]
    assert pd.read_csv(folder / "scores" / "net.csv")["wolf"].tolist() == [-1.5]
    assert (folder / "examples" / "wolf").is_dir()


def test_changes_that_would_lose_a_vote_are_refused(participation, folder, opened):
    label(participation, "Anna", "dog")
    settings = (folder / "study.toml").read_text()
    for change, cause in (
        (lambda study: team.rename_class(study, "dog", "Cat"), "twice"),
        (lambda study: team.rename_class(study, "dgo", "x"), "not a class"),
        (lambda study: team.add_class(study, "Can't tell"), "abstain"),
    ):
        with pytest.raises(InputError, match=cause):
            change(opened())
    assert (folder / "study.toml").read_text() == settings
    edit(folder, '"dog"', '"hound"')
    with pytest.raises(InputError, match="covote classes"):
        Participation(opened())
    assert votes(participation.study)["label"].tolist() == ["dog"]


def test_whoever_leaves_the_list_is_locked_out(participation, folder, opened):
    key = label(participation, "ben", "dog")
    edit(folder, ', "ben"', "")
    team.add_members(opened(), ["anna", "Cleo"])
    assert list(team.member_keys(participation.study)) == ["Anna", "Cleo"]
    with pytest.raises(UnknownTokenError):
        participation.resume(key)
    assert votes(participation.study)["counted"].tolist() == [1]


def test_consent_pay_and_an_end_can_be_asked_for(folder, opened):
    set_options(folder, "team", consent=True)
    set_options(folder, "design", trials=2)
    configure(folder, "[pay]\nfinished = 5")
    participation = Participation(opened())
    key = team.member_keys(participation.study)["ben"]
    assert participation.resume(key).stage == "arrived"
    participation.consent(key, True)
    label(participation, "ben", "dog", "cat")
    progress = participation.resume(key)
    assert (progress.stage, progress.pay["earned"]) == ("finished", "$5.00")
    assert progress.completion_code
