import numpy as np
import pandas as pd
import pytest

from covote.adaptive.planning.crowd import fill_up
from covote.adaptive.planning.curves import PEOPLE, Point
from covote.adaptive.planning.pilot import Pilot
from covote.adaptive.planning.prices import Prices
from covote.adaptive.planning.report import Forecast
from covote.adaptive.subsets import with_votes
from covote.aggregation import Panel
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
    assert "People alone: falls short" in said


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


def test_every_verdict_follows_from_its_figures():
    rng, pilot = np.random.default_rng(0), Pilot(simulate(40, votes=3).evidence(), 0.7, False)
    prices, met = Prices(100, 40, 40, 0.1, 100, 100, 0, "USD"), set()
    for _ in range(300):
        curve = 0.7 + rng.normal(0.01, 0.02, rng.integers(1, 6)).cumsum()
        points = [Point(PEOPLE, n + 1, one, one - 0.02, one + 0.02) for n, one in enumerate(curve)]
        target = [None, rng.uniform(0.68, 0.8)][rng.integers(2)]
        forecast = Forecast(pilot, points, prices, target)
        said = " ".join([*forecast.verdicts(), *forecast.grounds()])
        rising = (curve[:-1] < curve.max() - 0.005).all()
        truths = {
            "levels off": target is None and not rising,
            "has not levelled off": target is None and rising,
            "within reach": target and curve.max() >= target,
            "falls short": target and curve.max() < target,
            "is out of reach": target and curve.max() + 0.02 < target,
            f"No sum up to ${len(curve)}.00": target and curve.max() - 0.02 < target <= curve.max(),
            "Further votes are simulated": len(curve) > 3,
        }
        assert {words for words in truths if words in said} == {w for w in truths if truths[w]}
        met |= {words[:6] for words in truths if truths[words]}
    assert len(met) == len(truths)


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
