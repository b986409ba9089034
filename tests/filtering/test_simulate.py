import pandas as pd
import pytest

from covote.core.errors import InputError
from covote.filtering.simulation.workers import SimulatedWorkers
from covote.study.files.rounds import read_rounds
from covote.study.participants.participation import Participation
from tests.filtering.simulated import judge, tinted

METHODS = "expert-only pseudo-labels self-training active-learning paper evidence all-labels"


@pytest.fixture
def simulate(covote, tiny, tmp_path):
    images = tinted(tmp_path / "images", 9, classes=["red", "green", "blue"])
    usual = "--images", images, "--model", tiny, "--per-class", 3, "--splits", 2, "--rounds", 1

    def run(*options, code=0):
        return covote("filter", "simulate", *usual, "--out", tmp_path / "out", *options, code=code)

    return run


def test_it_compares_the_methods_and_says_what_it_assumed(simulate, tmp_path):
    foreign = tinted(tmp_path / "foreign", 2, seed=1, classes=["grey"])
    options = (
        "--foreign",
        foreign,
        "--accept-wrong",
        0.1,
        "--answer-cost",
        0.5,
        "--err-together",
        0.4,
    )
    run = simulate(*options)
    assert "a pool of 11 unlabelled pictures (2 of no class), and 9 test pictures" in run.out
    written = {
        path.name: path.read_text(encoding="utf-8") for path in (tmp_path / "out").glob("[!.]*")
    }
    assert set(written) == {"methods.csv", "splits.csv", "report.html"}
    for text in (run.out, *written.values()):
        assert "simulated, and their rates assumed: they accept 80% of right and 10%" in text
        assert "They err together: 40% of their answers" in text
    methods = pd.read_csv(tmp_path / "out" / "methods.csv", index_col="method")
    assert methods.index.tolist() == METHODS.split()
    assert methods["accuracy"].between(methods["accuracy_low"], methods["accuracy_high"]).all()
    assert methods["answers"].tolist() == [0, 0, 0, 0, 11, 11, 0]
    assert methods["cost"].tolist() == [9, 9, 9, 14, 14.5, 14.5, 20]


def test_a_pilot_gives_the_rates(started, folder, study, caplog):
    with pytest.raises(InputError, match="lacks counted answers"):
        SimulatedWorkers.like_pilot(folder)
    for who in "abc":
        judge(Participation(study), who)
    gold = read_rounds(study, False)["gold"]
    right, wrong = (gold == "agree").sum(), (gold == "disagree").sum()
    rates = f"{(right + 3) / (right + 5):.0%} of right and {1.5 / (wrong + 5):.0%} of wrong"
    assert f"{rates} proposals, as in 3 answers" in SimulatedWorkers.like_pilot(folder).note
    assert "The paper needed 500" in caplog.text


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--per-class", 8], "Each class needs 10 pictures"),
        (["--accept-right", 80], "share from 0 to 1"),
        (["--threshold", "nan"], "probability below 1"),
        (["--answer-cost", 0], "at least 0.01"),
        (["--pilot", "study", "--accept-right", 0.7], "Drop --accept-right"),
    ],
)
def test_bad_options_are_named(simulate, tmp_path, options, message):
    assert message in simulate(*options, code=2).err
    assert not (tmp_path / "out").exists()
