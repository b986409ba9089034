"""`Pair` and `covote pair`, as users meet them."""

import subprocess
import sys

import arviz as az
import numpy as np
import pandas as pd
import pytest

from covote.aggregation import Pair
from covote.operations.inputs import read_class_prior
from tests.aggregation.pairs import saved, study

CLASSES = ["ant", "bee", "cat", "dog"]
HYBRID = ["human", "net"]


@pytest.fixture
def tables():
    return study()


def test_the_command_writes_labels_parameters_draws_and_a_report(covote, tmp_path):
    votes, scores, gold = study(400)
    files, out = saved(tmp_path, (votes, scores, gold[:150])), tmp_path / "out"
    run = covote("pair", *files, "--members", "net, human", "--out", out)
    assert "pareto k" in run.out
    parameters = pd.read_csv(out / "parameters.csv", index_col="parameter")
    assert {"a_h", "a_m", "b_m", "sigma_m", "rho", "delta", "c1", "c2"} <= set(parameters.index)
    assert parameters.low["a_h"] < 1.6 < parameters.high["a_h"]
    draws = az.from_netcdf(out / "draws.nc").posterior
    assert float(draws["rho"].mean()) == pytest.approx(parameters["mean"]["rho"])
    labels = pd.read_csv(out / "labels.csv", index_col="item").loc[gold["item"]]
    assert (labels.probability[:150] == 1).all()
    right = (labels.label.to_numpy() == gold.label)[150:].mean()
    assert right > (votes.label[:400] == gold.label).mean() + 0.05
    assert right == pytest.approx(labels.probability[150:].mean(), abs=0.07)
    assert "A person with net" in (out / "report.html").read_text(encoding="utf-8")


def test_the_fast_path_loads_no_heavy_library(tmp_path, tables):
    script = (
        "import sys, atexit; from covote.cli import main; "
        "atexit.register(lambda: print({'pymc', 'arviz', 'xarray', 'torch', 'matplotlib'} "
        "& set(sys.modules))); main()"
    )
    flags = [*saved(tmp_path, tables), "--members", "human,net", "--no-report", "--out", tmp_path]
    run = subprocess.run([sys.executable, "-c", script, "pair", *flags], capture_output=True)
    assert (run.returncode, run.stdout.split()[-1]) == (0, b"set()")


def test_draws_by_class_keep_the_classes_names(tables, tmp_path):
    pair = Pair(["net", "other"], per_class=True).fit(*tables)
    pair.save_draws(tmp_path / "draws.nc")
    dog = az.from_netcdf(tmp_path / "draws.nc").posterior["d_m1"].sel({"class": "dog"})
    assert float(dog.mean()) == pytest.approx(pair.parameters_["mean"]["d_m1[dog]"])


def test_a_seed_repeats_a_fit(tables):
    pairs = (Pair(HYBRID, confidence=False, seed=seed) for seed in (1, 1, 2))
    first, again, other = (pair.fit(*tables).parameters_ for pair in pairs)
    assert first.equals(again)
    assert not first.equals(other)


def test_items_are_labelled_from_whatever_they_have(tables):
    votes, scores, gold = tables
    votes, scores = votes[votes["item"] != "i159"], scores[scores["item"] != "i158"]
    scores.loc[scores["item"] == "i159", CLASSES] = [0.001, 0.997, 0.001, 0.001]
    pair = Pair(HYBRID, confidence=False).fit(votes, scores, gold[:150])
    assert pair.labels_["i159"] == "bee"
    assert pair.labels_["i158"] == votes.set_index("item").label["i158"].iloc[0]
    assert "2 items (i158, i159)" in pair.notes_[-1]


def test_a_class_prior_moves_the_labels(covote, tables, tmp_path):
    votes, scores, gold = tables
    flags = [*saved(tmp_path, (votes, scores, gold[:80])), "--members", "net,other", "--no-report"]
    (tmp_path / "prior.csv").write_text("Label;Share\nANT;20\nbee;1\ncat;1\ndog;1\n")
    covote("pair", *flags, "--out", tmp_path / "even")
    covote("pair", *flags, "--class-prior", tmp_path / "prior.csv", "--out", tmp_path / "ants")
    even, ants = (pd.read_csv(tmp_path / name / "labels.csv") for name in ("even", "ants"))
    assert (ants.label == "ant").sum() > (even.label == "ant").sum() + 10


def test_a_class_prior_is_read_as_people_type_it(tmp_path):
    prior = tmp_path / "prior.csv"
    prior.write_text("label;share\nant;0,125\nbee;12,5 %\ncat;25%\ndog;.5\n")
    assert read_class_prior(prior) == {"ant": 0.125, "bee": 0.125, "cat": 0.25, "dog": 0.5}
    prior.write_text("label;share\nant;800\nbee;1,200\n")
    with pytest.raises(ValueError, match="row 3: the share is '1,200'"):
        read_class_prior(prior)


def test_one_condition_is_fitted_at_a_time():
    tables = study(60, conditions=["80", "110"])
    with pytest.raises(ValueError, match=r"2 conditions.*--condition"):
        Pair(HYBRID).fit(*tables)
    assert Pair(["net", "other"], condition=80).fit(*tables).labels_.index.str.endswith("_80").all()


def test_a_confidence_level_that_nobody_used_is_left_out(tables):
    votes, scores, gold = tables
    pair = Pair(HYBRID).fit(votes.replace({"confidence": {"medium": "low"}}), scores, gold)
    assert [name for name in pair.draws_ if name.startswith("c")] == ["c1"]
    pair = Pair(HYBRID).fit(votes.assign(confidence="high"), scores, gold)
    assert "delta" not in pair.draws_
    assert pair.variant_.number == 4
    assert "All ratings are equal" in pair.notes_[-1]


def test_a_slider_with_blanks_is_cut_into_three_levels(tables):
    votes, scores, gold = tables
    slider = votes.confidence.map({"low": 0, "medium": 35, "high": 70}) + np.arange(320) % 30
    pair = Pair(HYBRID).fit(votes.assign(confidence=slider.where(slider % 7 > 0)), scores, gold)
    assert "cut into 3 levels" in pair.notes_[-1]
    assert pair.parameters_.low["delta"] < 8 < pair.parameters_.high["delta"]
    assert pair.parameters_["mean"]["c1"] < 0.55 < pair.parameters_["mean"]["c2"]


def test_scores_of_exactly_zero_and_one_are_fitted(tables):
    votes, scores, gold = tables
    exact = Pair(HYBRID, confidence=False).fit(votes, scores, gold[:100])
    scores[CLASSES] = scores[CLASSES].round(2)
    assert (scores[CLASSES] == 1).any(axis=None)
    pair = Pair(HYBRID, confidence=False).fit(votes, scores, gold[:100])
    assert "exactly 0" in " ".join(pair.notes_)
    assert (pair.labels_ == exact.labels_)[gold["item"][100:]].mean() > 0.9


def test_a_flawless_person_and_scant_gold_are_warned_of(tables):
    votes, scores, gold = tables
    votes["label"] = np.tile(gold.label, 2)
    warnings = " ".join(Pair(HYBRID, confidence=False).fit(votes, scores, gold[:20]).warnings_)
    assert "only 20 gold items" in warnings
    assert "right on every gold item" in warnings


def constant(scores):
    return scores.assign(ant=0.4, bee=0.3, cat=0.2, dog=0.1)


def one_hot(scores):
    return scores.assign(**dict(zip(CLASSES, np.eye(4)[scores.index % 4].T, strict=True)))


@pytest.mark.parametrize(
    ("settings", "change", "message"),
    [
        ({}, lambda v, s, g: (v, s, g[:9]), "needs 10 gold items"),
        ({}, lambda v, s, g: (v, s, None), "have 0. Give more gold"),
        ({}, lambda v, s, g: (v, constant(s), g), "same scores"),
        ({}, lambda v, s, g: (v, one_hot(s), g), "--machine label"),
        ({}, lambda v, s, g: (v, None, g), "Give --scores"),
        ({}, lambda v, s, g: (v, s.replace({"other": "human"}), g), "stands for people"),
        ({"per_class": True}, lambda v, s, g: (v, s, g[g.label != "dog"]), "has the class dog"),
        ({"members": ["human", "nett"]}, None, "Did you mean 'net'"),
        ({"members": ["net", "net"]}, None, "both members"),
        ({"members": ["net"]}, None, "two members"),
        ({"members": ["human"] * 2}, lambda v, s, g: (v[:160], s, g), "second vote"),
        ({"condition": "80"}, None, "Leave --condition out"),
        ({"class_prior": {"ant": 1}}, None, "no share for bee"),
        ({"class_prior": {"ant": -1}}, None, "above 0"),
        ({"class_prior": {"cow": 1}}, None, "not a class"),
    ],
)
def test_what_cannot_be_fitted_is_explained(tables, settings, change, message):
    with pytest.raises(ValueError, match=message):
        Pair(**{"members": HYBRID} | settings).fit(*(change(*tables) if change else tables))


def test_a_refused_fit_exits_2_and_writes_nothing(covote, tables, tmp_path):
    flags = [*saved(tmp_path, tables), "--members", "human,vgg", "--out", tmp_path / "out"]
    assert "The models are net, other" in covote("pair", *flags, code=2).err
    assert not (tmp_path / "out").exists()
