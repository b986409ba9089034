import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from covote.adaptive.planning.crowd import fill_up
from covote.adaptive.planning.curves import ADAPTIVE, PEOPLE, Point, summarise
from covote.adaptive.planning.pilot import Pilot
from covote.adaptive.planning.prices import Prices
from covote.adaptive.planning.report import Forecast
from covote.adaptive.subsets import with_votes
from covote.aggregation import Panel
from covote.aggregation.evidence import turns
from tests.aggregation.crowd import simulate


@pytest.fixture(scope="module")
def crowd():
    return simulate(3000, votes=2)


@pytest.fixture
def pilot(crowd, tmp_path, monkeypatch):
    """Scores for all items, and votes and gold for a tenth."""
    monkeypatch.chdir(tmp_path)
    crowd.votes.head(600).to_csv("votes.csv", index=False)
    crowd.scores.to_csv("scores.csv", index=False)
    crowd.gold(300).to_csv("gold.csv", index=False)
    crowd.gold(10).to_csv("little.csv", index=False)
    return ["--scores", "scores.csv", "--gold", "gold.csv", "--out", "plan"]


def test_a_pilot_foretells_the_whole_job_and_its_price(covote, crowd, pilot, tmp_path):
    terms = ["--pay", "5", "--trials", 100, "--service", "mturk", "--votes-per-item", 2]
    said = covote("plan", "votes.csv", *pilot, *terms, "--target", 0.999).out
    table = pd.read_csv("plan/plan.csv").set_index(["method", "votes_per_item"])
    row = table.loc["balanced with the model", 2]
    outcome = crowd.accuracy(Panel().fit_predict(crowd.votes, crowd.scores))
    assert row.accuracy_low < outcome < row.accuracy_high < row.accuracy_low + 0.07
    assert (row.answers, row.finishers, row.cost) == (6000, 60, 360)
    assert table.answers["adaptive", 1] == 3334  # a tenth go to gold
    at_one = table.accuracy[:, 1]
    assert at_one["people alone"] < at_one["balanced with the model"] < at_one["adaptive"]
    assert "The target of 99.9% is out of reach" in said
    assert "out of reach" in (tmp_path / "plan/plan.html").read_text(encoding="utf-8")


def test_an_assumption_stands_in_for_a_pilot(covote, pilot):
    flags = ["--worker-accuracy", 0.7, "--votes-per-item", 1, "--target", 0.75]
    said = covote("plan", *pilot, *flags).out
    table = pd.read_csv("plan/plan.csv").set_index(["method", "votes_per_item"])
    assert table.accuracy["people alone", 1] == pytest.approx(0.7, abs=0.05)
    assert table.simulated.all()
    assert "within reach" in said
    assert "People alone: the forecast falls short" in said


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ([], "--worker-accuracy 0.8"),
        (["votes.csv", "--worker-accuracy", 0.8], "not both"),
        (["--worker-accuracy", 0.2], "no better than guessing"),
        (["--worker-accuracy", 80], "between 0 and 1"),
        (["votes.csv", "--fee", 0.33], "in percent"),
        (["votes.csv", "--gold", "little.csv"], "needs 30"),
        (["votes.csv", "--items", 5], "whole job"),
    ],
)
def test_a_plan_without_grounds_is_refused(covote, pilot, tmp_path, flags, cause):
    assert cause in covote("plan", *pilot, *flags, code=2).err
    assert not (tmp_path / "plan").exists()


def test_simulated_votes_have_the_accuracy_asked_for_and_keep_the_real_ones(crowd):
    pilot = crowd.evidence()
    few = with_votes(pilot, np.arange(len(pilot.votes)) < 5)
    votes = fill_up(few, 3, 0.6, np.random.default_rng(0)).votes
    assert (votes.label == pilot.gold[votes.item]).mean() == pytest.approx(0.6, abs=0.02)
    assert set(np.bincount(votes.item)) == {3}
    assert len(set(zip(votes.item, votes.worker, strict=True))) == len(votes)
    assert (votes.label[:5] == few.votes.label).all()


@pytest.mark.parametrize("together", [0.02, 0.98])
def test_a_pilots_repeated_votes_say_how_far_workers_err_together(crowd, together):
    rng, everything = np.random.default_rng(0), crowd.evidence()
    blank = replace(with_votes(everything, np.zeros(len(everything.votes), bool)), scores=[])
    real = fill_up(blank, 7, 0.7, rng, together)
    simulated = fill_up(with_votes(real, turns(real.votes.item) < 2), 7, 0.7, rng)

    def majority(evidence):
        counts = pd.crosstab(evidence.votes.item, evidence.votes.label).to_numpy()
        return (counts.argmax(axis=1) == evidence.gold).mean()

    assert majority(simulated) == pytest.approx(majority(real), abs=0.03)
    assert abs(majority(fill_up(blank, 7, 0.7, rng)) - majority(real)) > 0.06


def test_an_interval_widens_with_a_small_job_and_with_doubt_about_the_simulation():
    rights, image = np.arange(1000) < np.array([[850], [800], [750]]), np.arange(1000)
    widths = [
        np.diff(summarise(rights, image, unlabelled, is_simulated)[1:])[0]
        for unlabelled, is_simulated in [(10**6, False), (1000, False), (10**6, True)]
    ]
    assert widths == pytest.approx([0.042, 0.059, 0.174], abs=0.004)


def test_prices_cover_every_item_of_a_job_that_is_all_gold_and_enough_different_people():
    prices = Prices(900, 900, 200, 0.1, 5000, 100, 0, "USD")
    assert prices.answers(Point(ADAPTIVE, 1, 1, 1, 1)) == 1000
    assert prices.finishers(Point(PEOPLE, 3, 1, 1, 1)) == 3


def test_every_verdict_follows_from_its_figures():
    rng, pilot = np.random.default_rng(0), Pilot(simulate(40, votes=3).evidence(), 0.7, False)
    prices, met = Prices(100, 40, 40, 0.1, 100, 100, 0, "USD"), set()
    for _ in range(300):
        curve = 700 + rng.normal(10, 20, rng.integers(1, 6)).cumsum().astype(int)  # in thousandths
        points = [
            Point(PEOPLE, n, *(one + np.r_[0, -20, 20]) / 1000) for n, one in enumerate(curve, 1)
        ]
        target, best = int(rng.integers(2) * rng.integers(680, 800)), curve.max()
        forecast = Forecast(pilot, points, prices, target / 1000 or None)
        said = " ".join([*forecast.verdicts(), *forecast.grounds()])
        cheap, first, sure = (1 + np.argmax(curve >= n) for n in (best - 5, target, target + 20))
        truths = {
            f"highest forecast is {best / 10}%": not target,
            f"half a point lower for ${cheap}.00": not target and cheap <= curve.argmax(),
            "still rising": not target and 1 < cheap == len(curve),
            "is within reach": 0 < target <= best - 20,
            "probably within reach": best - 20 < target <= best,
            f"“people alone”, for ${first}.00": 0 < target <= best,
            "falls short": best < target,
            "is out of reach": best + 20 < target,
            "probably out of reach": best < target <= best + 20,
            f"No sum up to ${len(curve)}.00": best - 20 < target <= best,
            f"95% sure for ${sure}.00": 0 < target <= best - 20 and sure > first,
            "That also makes the target 95% sure": 0 < target <= best - 20 and sure == first,
            "Further votes are simulated": len(curve) > 3,
        }
        assert {words for words in truths if words in said} == {w for w in truths if truths[w]}
        met |= {re.sub(r"\d", "", words) for words in truths if truths[words]}
    assert len(met) == len(truths)


def test_a_plan_says_when_one_class_alone_would_score_well():
    sample, prices = simulate(40).evidence(), Prices(100, 40, 40, 0.1, 100, 100, 0, "USD")
    skewed = replace(sample, gold=(np.arange(40) < 38).astype(int))
    even, [uneven] = (
        Forecast(Pilot(one, 0.7, False), [], prices, None).warnings() for one in (sample, skewed)
    )
    assert not even
    assert "“c1” would already be right for 95.0%" in uneven


def test_embeddings_take_the_place_of_a_model(covote, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("covote.adaptive.planning.curves.MAX_REPEATS", 1)
    crowd = simulate(120, classes=3)
    crowd.embeddings().to_csv("embeddings.csv", index=False)
    crowd.gold(120).to_csv("gold.csv", index=False)
    flags = ["--worker-accuracy", 0.6, "--votes-per-item", 1, "--out", "plan"]
    covote("plan", "--embeddings", "embeddings.csv", "--gold", "gold.csv", *flags)
    at_one = pd.read_csv("plan/plan.csv").query("votes_per_item == 1").set_index("method").accuracy
    assert at_one["balanced with the model"] > at_one["people alone"] + 0.15
