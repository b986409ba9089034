import re
import shutil
from collections import Counter

import numpy as np
import pandas as pd
import psutil
import pytest
from playwright.sync_api import expect
from sqlalchemy import select
from tenacity import Retrying, stop_after_delay, wait_fixed

from covote.adaptive.loop import Loop
from covote.adaptive.refit import Refitter
from covote.adaptive.supervisor import refitting
from covote.core.errors import InputError
from covote.monitoring.monitor import Monitor
from covote.operations.campaign import Campaign
from covote.recruiting.links import Links
from covote.study.database.schema import items, priorities, trials
from covote.study.files.embeddings import EMBEDDINGS
from covote.study.participants.participation import Answer, Participation
from covote.study.refusals import ClosedError, StudyFullError
from covote.study.setup.create import Recipe, create_study
from covote.webapp.app import create_app
from covote.webapp.dashboard.curve import BOTTOM, LEFT, RIGHT, TOP, draw_curve
from covote.webapp.dashboard.passwords import set_password
from tests.browsing import press, rate
from tests.recruiting.market import SERVICES, STAND_INS, Market, prepare
from tests.studies import (
    CLASSES,
    PASSWORD,
    answer,
    person,
    photos,
    reply,
    set_options,
    start,
    votes,
)

TRIALS = 20


@pytest.fixture(scope="module")
def _template(tmp_path_factory):
    """60 images at 2 levels, of which every other image is gold. truth.csv has the rest too."""
    root = tmp_path_factory.mktemp("adaptive")
    images, folder = photos(root / "photos", per_class=20), root / "study"
    create_study(folder, Recipe(images, check=False, noise=[20, 60], trials=TRIALS))
    set_options(folder, "design", allocation="adaptive")
    set_options(folder, "adaptive", budget_answers=30 * TRIALS)
    truth = pd.read_csv(folder / "gold.csv").sort_values("item")
    truth.to_csv(folder / "truth.csv", index=False)
    truth[np.arange(len(truth)) // 2 % 2 == 0].to_csv(folder / "gold.csv", index=False)
    return folder


@pytest.fixture
def truth(folder):
    return pd.read_csv(folder / "truth.csv", index_col="item")["label"]


def score(folder, truth, unsure=()):
    """A simulated model that is right and sure, except on some items."""
    table = pd.get_dummies(truth)[CLASSES] * 500.0 + np.random.default_rng(0).uniform(
        1, 2, (120, 3)
    )
    table.loc[list(unsure)] = 1.0
    table.div(table.sum(axis=1), axis=0).to_csv(folder / "scores" / "simulated.csv")


def dealt(participation, token):
    theirs = (
        select(items.c.name, items.c.image, trials.c.asked)
        .join(trials)
        .where(trials.c.participant_id == person(participation, token).id)
    )
    with participation.study.database.read() as connection:
        return pd.read_sql(theirs.order_by(trials.c.position), connection)


def answer_rightly(participation, token, truth, until=TRIALS):
    for trial in range(person(participation, token).answered, until):
        label = truth[dealt(participation, token)["name"][trial]]
        participation.answer(token, [Answer(**reply(trial, label))])


def outlook(study):
    return Monitor(study).status().outlook


@pytest.mark.both_engines
def test_scores_added_in_mid_study_steer_the_next_trials(
    participation, study, folder, truth, clock
):
    refitter = Refitter(study, clock)
    assert refitter.refit(False)
    assert not refitter.refit(False)
    gold = set(pd.read_csv(folder / "gold.csv")["item"])
    unsure = [item for item in truth.index if item not in gold][::2][:16]
    score(folder, truth, unsure)
    assert refitter.refit(False)
    first = dealt(participation, start(participation, "a"))
    second = dealt(participation, start(participation, "b"))
    assert len(first) == 8
    # The second participant gets the other half, since votes on the first half are on their way.
    assert {*first["name"], *second["name"]} == set(unsure)
    assert set(first["asked"]) == {"priority"}


def test_a_refit_allows_for_votes_on_their_way_until_their_holder_idles(
    participation, study, folder, truth, clock
):
    gold = set(pd.read_csv(folder / "gold.csv")["item"])
    score(folder, truth, [item for item in truth.index if item not in gold][::2][:16])

    def next_hand(who):
        Refitter(study, clock).refit(False)
        return start(participation, who)

    first, second = next_hand("a"), next_hand("b")
    taken = set(dealt(participation, first)["name"])
    assert not taken & set(dealt(participation, second)["name"])
    clock.now += 29 * 60
    answer_rightly(participation, second, truth, until=1)
    clock.now += 2 * 60
    assert set(dealt(participation, next_hand("c"))["name"]) == taken


@pytest.mark.parametrize("refits", ["never", "once", "always"])
def test_trials_keep_coming_up_to_the_budget_with_no_image_twice(
    opened, folder, truth, clock, refits
):
    set_options(folder, "adaptive", budget_answers=4 * TRIALS + 5)
    participation = Participation(study := opened(), clock)
    for number in range(4):
        if refits == "always" or (refits == "once" and not number):
            Refitter(study, clock).refit(False)
        answer(participation, start(participation, f"w{number}"))
    with pytest.raises(StudyFullError):
        participation.enter("late")
    cast = votes(study)
    assert cast["counted"].sum() == 4 * TRIALS
    assert not cast.duplicated(["worker", "image"]).any()
    reasons = Counter(cast["asked"])
    if refits == "never":
        assert set(reasons) == {"balanced"}
    else:
        assert set(reasons) == {"priority", "audit", "gold"}
        assert reasons["gold"] == 8
    set_options(folder, "adaptive", budget_answers=5 * TRIALS)
    assert Participation(opened(), clock).enter("late").stage == "arrived"


def test_pictures_may_run_ahead_of_answers_and_then_stay(participation, study, clock):
    Refitter(study, clock).refit(False)
    token = start(participation, "a")
    pictures = [participation.trial_picture(token, position) for position in range(TRIALS)]
    answer(participation, token, until=9)
    Refitter(study, clock).refit(False)
    assert [participation.trial_picture(token, at) for at in range(TRIALS)] == pictures


def test_without_gold_random_items_are_mixed_in_and_no_target_is_met(opened, folder, truth, clock):
    (folder / "gold.csv").unlink()
    score(folder, truth)
    set_options(folder, "adaptive", target=0.5)
    participation = Participation(study := opened(), clock)
    Refitter(study, clock).refit(False)
    answer(participation, start(participation, "a"))
    assert Counter(votes(study)["asked"]) == {"priority": 18, "random": 2}
    assert "cannot stop the study" in outlook(study).warnings[0]


def test_meeting_the_target_closes_recruiting_and_lets_those_at_work_finish(
    opened, folder, truth, clock
):
    set_options(folder, "adaptive", target=0.6)
    set_options(folder, "pay", budget=1000)
    set_options(folder, "recruit", service="links", stand_in=True)
    participation = Participation(study := opened(), clock)
    campaign, loop = Campaign(study, Links(study), clock), Loop(study, clock)
    campaign.carry_out(campaign.propose())
    assert loop.turn()
    slow = start(participation, "slow")
    for number in range(10):
        answer_rightly(participation, start(participation, f"w{number}"), truth)
        assert loop.turn()
        if (found := outlook(study)).stopped:
            break
    assert 3 <= number < 9
    assert found.estimates[-2].low < 0.6 <= found.estimates[-1].low
    assert found.estimates[-1].cents == study.settings.pay.finished * (number + 1)
    assert study.launch().state == "closed"
    with pytest.raises(ClosedError):
        participation.enter("late")
    assert answer(participation, slow) == TRIALS
    curve = draw_curve(found, "USD")
    assert all(LEFT <= x <= RIGHT and TOP <= y <= BOTTOM for x, y in curve.band)
    assert curve.line[-1][1] < curve.target < curve.line[0][1]


def test_the_dashboard_plots_the_estimates(participation, study, truth, clock):
    refitter = Refitter(study, clock)
    for number in range(2):
        answer_rightly(participation, start(participation, f"w{number}"), truth)
        refitter.refit(False)
    set_password(study, PASSWORD)
    client = create_app(participation).test_client()
    csrf = re.search(r'name="csrf" value="([^"]+)"', client.get("/dashboard/login").text)[1]
    client.post("/dashboard/login", data={"csrf": csrf, "password": PASSWORD})
    page = client.get("/dashboard/").text
    assert len(re.search(r'<polyline points="([^"]+)"', page)[1].split()) == 2
    assert f"Estimated accuracy {outlook(study).estimates[-1].mean:.1%}" in page
    assert "Money spent" in page
    assert "No estimate of accuracy yet" in client.get("/dashboard/?runs=test").text


def test_raising_the_target_reopens_the_study(opened, folder, truth, clock):
    score(folder, truth)
    set_options(folder, "adaptive", target=0.6)
    participation = Participation(study := opened(), clock)
    Refitter(study, clock).refit(False)
    with pytest.raises(ClosedError):
        participation.enter("a")
    set_options(folder, "adaptive", target=0.99999)
    assert Participation(opened(), clock).enter("a").stage == "arrived"


def test_faulty_files_are_named_and_stop_no_trials(participation, study, folder, clock):
    loop = Loop(study, clock)
    (folder / "scores" / "bad.csv").write_text("item,dog,cat\nelsewhere,0.5,0.5\n")
    assert loop.turn()
    assert "without bad.csv" in outlook(study).warnings[0]
    shutil.copy(folder / "gold.csv", folder / "kept.csv")
    (folder / "gold.csv").write_text("item,label\nelsewhere,dog\n")
    assert not loop.turn()
    assert answer(participation, start(participation, "a")) == TRIALS
    (folder / "kept.csv").replace(folder / "gold.csv")
    assert "gold.csv, row 2" in outlook(study).state.failure
    assert loop.turn()
    assert not outlook(study).state.failure


@pytest.mark.parametrize(
    ("table", "values", "cause"),
    [
        ("design", {"allocation": "balanced"}, "has no target or budget"),
        ("adaptive", {"budget_answers": 3}, "one participant gives 20"),
        ("adaptive", {"target": 90.0}, "less than 1"),
    ],
)
def test_senseless_settings_are_refused(opened, folder, table, values, cause):
    set_options(folder, table, **values)
    with pytest.raises(InputError, match=cause):
        opened()


def test_a_rehearsal_starts_the_refitting_and_ends_at_the_target(covote, folder, tmp_path):
    set_options(folder, "adaptive", target=0.5)
    said = covote("rehearse", folder, "--participants", 30, "--truth", folder / "truth.csv").out
    assert "The target of 50% was met" in said
    covote("export", folder, "--test-runs", "--out", tmp_path / "export")
    cast = pd.read_csv(tmp_path / "export/votes.csv")
    assert 2 <= cast["worker"].nunique() <= 10
    assert set(cast["asked"]) == {"priority", "audit", "gold"}
    covote("aggregate", folder, "--test-runs", "--out", tmp_path / "out")
    assert "collected adaptively" in (tmp_path / "out/report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("command", [["pair", "--members", "human,absent"], ["complementarity"]])
def test_comparisons_warn_of_adaptive_votes(covote, tmp_path, command):
    (tmp_path / "votes.csv").write_text("item,worker,label,asked\na,x,dog,gold\nb,x,cat,priority\n")
    run = covote(*command, tmp_path / "votes.csv", "--out", tmp_path / "out", code=2)
    assert "Warning: These votes were collected adaptively" in run.err


def test_a_person_in_a_browser_gets_hand_after_hand(served, folder, page):
    study = (server := served()).participation.study
    Refitter(study).refit(False)
    page.goto(server.url)
    press(page, "consent", "agree")
    press(page, "instructions")
    for number in range(1, TRIALS + 1):
        expect(page.locator("#count")).to_have_text(f"Picture {number} of {TRIALS}")
        rate(page)
    press(page, "questions")
    expect(page.locator("#finished")).to_be_visible()
    cast = votes(study)
    assert cast["image"].nunique() == TRIALS
    assert Counter(cast["asked"])["gold"] == 2


def test_a_dead_refitter_is_started_again_and_ends_with_the_server(study, monkeypatch):
    def refitter(other_than=None):
        for attempt in Retrying(stop=stop_after_delay(60), wait=wait_fixed(0.05)):
            with attempt:
                children = psutil.Process().children()
                [found] = (one for one in children if "--multiprocessing-fork" in one.cmdline())
                assert found != other_than
        return found

    monkeypatch.setattr("covote.adaptive.supervisor.RESTART_SECONDS", 0)
    with refitting(study):
        (first := refitter()).kill()
        second = refitter(other_than=first)
    assert not second.is_running()


@pytest.mark.parametrize("name", SERVICES)
def test_meeting_the_target_closes_the_service(opened, folder, truth, clock, name, monkeypatch):
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "dummy-key")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "dummy-secret")
    set_options(folder, "adaptive", target=0.6)
    with (service := STAND_INS[name](clock=clock)).running() as endpoint:
        prepare(folder, name, endpoint, budget=1000)
        market = Market(opened(), service, clock)
        market.launch()
        assert market.arrive()
        score(folder, truth)
        assert Loop(market.study, clock).turn()
        assert market.study.launch().state == "closed"
        assert not market.arrive()


def test_an_item_has_room_for_twice_the_balanced_votes(participation, study, clock):
    Refitter(study, clock).refit(False)
    with study.database.read() as connection:
        rooms = set(connection.scalars(select(priorities.c.room).filter_by(probe=False)))
    assert rooms == {2 * study.settings.design.votes_per_item}


def test_with_embeddings_alone_the_first_questions_cover_every_cluster(
    participation, study, folder, truth, clock
):
    (folder / "gold.csv").unlink()
    cluster = np.minimum(np.arange(120) // 2 % 20, 5)  # Five small ones, and one of 90 items.
    values = 10 * np.eye(6)[cluster] + np.random.default_rng(0).normal(0, 0.3, (120, 6))
    refitter = Refitter(study, clock)
    assert refitter.refit(False)
    (folder / EMBEDDINGS).parent.mkdir()
    pd.DataFrame(values, truth.index).add_prefix("e").reset_index().to_parquet(folder / EMBEDDINGS)
    assert refitter.refit(False)
    first = dealt(participation, start(participation, "a"))
    assert set(pd.Series(cluster, truth.index)[first["name"]]) == set(range(6))
