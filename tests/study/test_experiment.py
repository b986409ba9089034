"""Groups, advice, limits of time and catch trials, on the server."""

import re
import tomllib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from covote.core.errors import InputError
from covote.imaging.masks import pink_noise
from covote.study.allocation.balance import BalancePlan
from covote.study.export import collect
from covote.study.participants.participation import Participation
from covote.study.refusals import MalformedError, OutOfTurnError, SeenError
from covote.study.settings import Settings, explain
from covote.webapp.app import create_app
from tests.studies import PLACES, TRIALS, answer, configure, edit, person, start, votes
from tests.teams import advise, say

TEAM = '[team]\nmembers = ["a"]\n'
ADVISED = 'advice = "after"\nadvisor = "net"\n'


@given(
    st.integers(4, 30), st.integers(1, 3), st.integers(1, 4), st.integers(1, 4), st.integers(0, 9)
)
def test_each_group_is_dealt_every_item_in_random_blocks(images, levels, votes, groups, seed):
    plan = BalancePlan(images, levels, levels * (images // levels // 2 or 1), votes, groups)
    group, dealt = plan.deal_groups(np.random.default_rng(seed))
    assert (np.sort(group.reshape(-1, groups)) == np.arange(groups)).all()
    for number, level in np.ndindex(groups, levels):
        counts = np.bincount(dealt[group == number, level].ravel(), minlength=images)
        assert counts.min() >= votes
    assert all(len(set(one.ravel())) == plan.trials for one in dealt)


@pytest.mark.parametrize(
    ("toml", "named"),
    [
        ('[[groups]]\nname = "a"\nadvice = "after"', "'a', `advice` needs `advisor`"),
        ('[[groups]]\nname = "a"\nadvisor = "net"', "`advisor` needs `advice`"),
        ('[trial]\nadvisor = "net"\n[[groups]]\nname = "a"', "which no group has"),
        ('[[groups]]\nname = "a"\n[[groups]]\nname = "A"', "two groups"),
        ('[[groups]]\nname = "a"\nexposure = 200', "Did you mean 'exposure_ms'"),
        ("[trial]\nmask_ms = 100", "`mask_ms` needs `exposure_ms`"),
        ("[trial]\nexposure_ms = 200\ndeadline_ms = 400", "`deadline_ms`.*400 ms"),
        ('[trial]\nzoom = true\n[[groups]]\nname = "a"\nexposure_ms = 50', "`zoom` would undo"),
        ("[session]\ncatch = 2", "`catch` needs `catch_misses`"),
        ("[session]\ncatch = 2\ncatch_misses = 2", "nobody can fail"),
        ("[session]\nbreak_every = 10", "no break"),
        ('[session]\nphones = false\n[recruit.prolific]\ndevices = ["mobile"]', "`phones`"),
        ('allocation = "adaptive"\n[[groups]]\nname = "a"', "each balanced"),
        (f'allocation = "adaptive"\n[trial]\n{ADVISED}', "Remove `advice`"),
        ('task = "filtering"\n[trial]\nfeedback = true', "not for filtering"),
        (f"{TEAM}[trial]\nfeedback = true", "`feedback` is for an experiment"),
        (f'allocation = "balanced"\n{TEAM}', "Remove `allocation`"),
        ('[team]\nmembers = ["Ann", "ann "]', "twice"),
        ('[class_names]\ndgo = "Hund"', "'dgo' is not a class"),
        ('[class_names]\ndog = "Cat"', "two classes are shown"),
    ],
)
def test_impossible_settings_are_refused_by_name(toml, named):
    with pytest.raises(ValidationError) as refused:
        Settings.model_validate(
            tomllib.loads(f'[design]\nclasses = ["dog", "cat"]\ntrials = 10\n{toml}')
        )
    assert re.search(named, explain(refused.value)[0])


def test_three_groups_with_dropouts_are_each_exactly_balanced(covote, folder, opened):
    advise(folder)
    configure(folder, "[session]\npractice = 1\ncatch = 2\ncatch_misses = 0")
    flags = ["--participants", 3 * PLACES, "--dropout", 0.3, "--reliance", 1]
    said = covote("rehearse", folder, *flags).out
    assert f"fill {3 * PLACES} of {3 * PLACES}" in said
    assert "probability of 1," in said
    cast = votes(opened(), test_runs=True)
    assert {"unfinished", "excluded"} <= set(cast["reason"])
    counted = cast[cast["counted"] == 1]
    assert counted.groupby(["group", "item"]).size().tolist() == [2] * (3 * 24)
    assert counted.groupby("worker")["group"].nunique().max() == 1
    by_group = counted.groupby("group").first()
    assert by_group["viewing"].tolist() == ["", "", "200 ms, mask 200 ms"]
    advised = counted[counted["group"] == "advised"]
    assert set(advised["final_label"]) == set(advised["advice"]) == {"bird"}
    assert advised["label"].nunique() == 3
    assert (counted["correct"] == (counted["label"] == counted["truth"])).all()
    assert set(counted["exposure_ms"].dropna()) == {200}


def test_no_reply_gives_advice_or_the_class_away_early(folder, opened):
    advise(folder, f"[trial]\n{ADVISED}feedback = true")
    participation = Participation(opened())
    token = start(participation, "ann")
    client, headers = create_app(participation).test_client(), {"Authorization": f"Bearer {token}"}

    def open_to_them():
        paths = [f"{kind}/{trial}" for kind in ("advice", "feedback") for trial in range(TRIALS)]
        return [
            one for one in paths if client.get(f"/api/{one}", headers=headers).status_code < 400
        ]

    assert open_to_them() == []
    assert not re.search("net|bird|dog|cat\\b", client.post("/api/resume", headers=headers).text)
    with pytest.raises(OutOfTurnError):
        participation.answer(token, [say(0, "dog", "low")])
    with pytest.raises(OutOfTurnError):
        participation.answer_first(token, say(1, "dog", "low"))
    for label in ("cat", "bird"):
        participation.answer_first(token, say(0, label, "low"))
    assert open_to_them() == ["advice/0"]
    advice = participation.advice(token, 0)
    assert (advice.label, advice.percent, advice.first_label) == ("bird", None, "cat")
    assert participation.answer(token, [say(0, "dog", "high")]) == 1
    assert open_to_them() == ["advice/0", "feedback/0"]
    assert participation.feedback(token, 0) == votes(participation.study)["truth"][0]


@pytest.mark.both_engines
def test_advice_and_the_procedure_are_fixed_by_the_first_answer(folder, opened):
    advise(folder, f"[trial]\n{ADVISED}")
    Participation(opened())
    advise(folder, "", label="cat")
    participation = Participation(opened())
    participation.answer_first(token := start(participation, "ann"), say(0, "dog", "low"))
    advise(folder, "", label="dog")
    assert Participation(opened()).advice(token, 0).label == "cat"
    edit(folder, '"after"', '"before"')
    with pytest.raises(InputError, match='advice was "after"'):
        Participation(opened())


@pytest.mark.parametrize(
    ("toml", "cause"),
    [
        ('[trial]\nadvice = "before"\nadvisor = "nett"', "Did you mean 'net'"),
        ('[trial]\nadvice = "before"\nadvisor = "part"', "no scores for 23 items"),
        ("[trial]\nfeedback = true", "`feedback` needs every picture's class"),
        ("[session]\npractice = 100", "`practice` is 100"),
    ],
)
def test_what_the_folder_lacks_is_named(folder, opened, toml, cause):
    advise(folder, toml)
    lines = (folder / "scores" / "net.csv").read_text().splitlines(keepends=True)
    (folder / "scores" / "part.csv").write_text("".join(lines[:2]))
    (folder / "gold.csv").unlink()
    with pytest.raises(InputError, match=cause):
        Participation(opened())


def test_a_timed_picture_goes_to_one_page(folder, opened):
    configure(folder, "[trial]\nexposure_ms = 100\ndeadline_ms = 900")
    participation = Participation(opened())
    token = start(participation, "ann")
    for _ in range(2):
        participation.look(token, 0, "first page")
    with pytest.raises(SeenError):
        participation.look(token, 0, "reloaded page")
    with pytest.raises(SeenError):
        participation.trial_picture(token, 0)
    with pytest.raises(MalformedError):
        participation.answer(token, [say(0, "dog", 50)])
    participation.answer(token, [say(0, "")])
    answer(participation, token)
    assert votes(participation.study)["reason"].tolist() == ["timeout", *[""] * (TRIALS - 1)]


def test_missed_catch_trials_free_the_slot_and_leave_pay_alone(covote, folder, opened):
    configure(folder, "[session]\ncatch = 2\ncatch_misses = 1")
    participation = Participation(opened())
    tokens = {}
    for who, misses in (("one", 1), ("both", 2), ("next", 0)):
        tokens[who] = token = start(participation, who)
        catches = participation.stages.catch_trials(person(participation, token).id).pictures
        for number in range(TRIALS + 2):
            label = catches[number].label if number in catches else "dog"
            if number in list(catches)[:misses]:
                label = "cat" if label == "dog" else "dog"
            for _ in range(2):
                assert participation.answer(token, [say(number, label, "low")]) == number + 1
        assert person(participation, token).holds_slot == (who != "both")
        assert participation.resume(token).pay["earned"] == "$6.00"
    assert person(participation, tokens["next"]).slot == person(participation, tokens["both"]).slot
    collected = collect(participation.study, False)
    assert collected.participants["catch_missed"].tolist() == [1, 2, 0]
    assert collected.participants["excluded_for"].fillna("").tolist() == ["", "catch trials", ""]
    assert collected.votes["label"].tolist() == ["dog"] * 3 * TRIALS
    assert "$18.00" in covote("status", folder).out


def test_no_request_or_reply_tells_a_catch_trial_from_the_others(folder, opened):
    configure(folder, "[session]\ncatch = 2\ncatch_misses = 1")
    participation = Participation(opened())
    token = start(participation, "ann")
    client, headers = create_app(participation).test_client(), {"Authorization": f"Bearer {token}"}
    before, seen, pictures = client.post("/api/resume", headers=headers).json, set(), set()
    assert before["plain_trials"] == []
    for number in range(TRIALS + 2):
        assert client.post("/api/resume", headers=headers).json == before | {"answered": number}
        picture = client.get(f"/api/trials/{number}", headers=headers)
        seen.add((picture.status_code, picture.content_type, *picture.headers.keys()))
        pictures.add(picture.data)
        sent = {"answers": [say(number, "dog", "low").model_dump()]}
        assert client.post("/api/answers", headers=headers, json=sent).json == {
            "answered": number + 1
        }
    assert (len(seen), len(pictures)) == (1, TRIALS + 2)
    assert participation.resume(token).stage == "finished"


def test_the_masks_amplitude_falls_as_one_over_frequency():
    amplitude = np.mean(
        [abs(np.fft.rfft2(pink_noise(seed)))[:2, 4:64] for seed in range(8)], (0, 1)
    )
    slope = np.polyfit(np.log(np.arange(4, 64)), np.log(amplitude), 1)[0]
    assert slope == pytest.approx(-1, abs=0.1)
