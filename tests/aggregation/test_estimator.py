"""What a fitted panel gives beyond labels: predictions, a file, confusions, shares and sets."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax

from covote.aggregation import Panel
from tests.aggregation.crowd import independent, simulate


@pytest.fixture(scope="module")
def crowd():
    return simulate(800)


@pytest.fixture(scope="module")
def new():
    return simulate(800, seed=1)


@pytest.fixture(scope="module")
def panel(crowd):
    tables = crowd.votes, crowd.scores, crowd.gold(200), crowd.embeddings(signal=0.4)
    return Panel().fit(*tables, abstentions=["no idea"])


def tables_of(crowd):
    embeddings = crowd.embeddings(signal=0.4, seed=1)
    return {"votes": crowd.votes, "scores": crowd.scores, "embeddings": embeddings}


def test_new_items_are_labelled_from_any_of_the_tables(panel, new):
    tables = tables_of(new)
    together = new.accuracy(panel.predict(**tables))
    for name, table in tables.items():
        probas = panel.predict_proba(**{name: table})
        alone = new.accuracy(probas.idxmax(axis=1))
        assert 0.65 < alone < together
        assert probas.max(axis=1).mean() == pytest.approx(alone, abs=0.08)


def test_a_prediction_rests_on_its_own_item_alone(panel, new):
    one = {name: table[table["item"] == "i7"] for name, table in tables_of(new).items()}
    everything = panel.predict_proba(**tables_of(new))
    np.testing.assert_allclose(panel.predict_proba(**one), everything.loc[["i7"]], atol=1e-4)


def test_predictions_for_the_fitted_items_are_nearly_the_fits(crowd):
    panel = Panel().fit(crowd.votes, crowd.scores)
    change = panel.predict_proba(crowd.votes, crowd.scores) - panel.probas_
    assert change.abs().max(axis=1).mean() < 0.01


def test_a_saved_panel_predicts_the_same(panel, new, tmp_path):
    panel.save(tmp_path / "panel")
    loaded, tables = Panel.load(tmp_path / "panel"), tables_of(new)
    tables["votes"] = new.votes.assign(label=new.votes.label.mask(new.votes.index < 9, "No idea"))
    pd.testing.assert_frame_equal(loaded.predict_proba(**tables), panel.predict_proba(**tables))
    pd.testing.assert_frame_equal(loaded.errors_, panel.errors_)
    pd.testing.assert_frame_equal(loaded.models_, panel.models_)


def test_a_file_that_is_no_panel_is_refused_and_runs_nothing(panel, tmp_path):
    class Trap:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    np.savez(tmp_path / "pickled.npz", outline=np.array([Trap()], object))
    panel.save(tmp_path / "whole.npz")
    (tmp_path / "cut.npz").write_bytes((tmp_path / "whole.npz").read_bytes()[:5000])
    newer = json.dumps({"format": "covote panel", "version": 2}).encode()
    np.savez(tmp_path / "newer.npz", outline=np.frombuffer(newer, np.uint8))
    for name, cause in {"pickled": "not a saved", "cut": "damaged", "newer": "Upgrade"}.items():
        with pytest.raises(ValueError, match=cause):
            Panel.load(tmp_path / f"{name}.npz")
    assert not (tmp_path / "ran").exists()


def test_what_the_fit_never_met_is_refused(panel, new):
    with pytest.raises(ValueError, match="without the class c9"):
        panel.predict(new.votes.replace({"c1": "c9"}))
    with pytest.raises(ValueError, match="same network"):
        panel.predict(embeddings=new.embeddings(columns=8))
    with pytest.raises(ValueError, match="without the model other"):
        panel.predict(scores=pd.concat([new.scores, new.scores.assign(model="other")]))
    with pytest.raises(ValueError, match="not been fitted"):
        Panel().predict(new.votes)


def test_the_command_saves_a_panel_and_applies_it(covote, crowd, new, in_scratch):
    for name, table in {"votes": crowd.votes, "old": crowd.scores, "new": new.scores}.items():
        table.drop(columns="model", errors="ignore").to_csv(f"{name}.csv", index=False)
    fit = ["votes.csv", "--scores", "old.csv", "--no-report", "--out", "out", "--save-panel"]
    covote("aggregate", *fit, "out/panel.npz")
    covote("aggregate", *fit, "out/panel.npz")
    covote("aggregate", "--panel", "out/panel.npz", "--scores", "new.csv", "--out", "more")
    expected = Panel().fit(crowd.votes, crowd.scores).predict(scores=new.scores)
    assert pd.read_csv("more/labels.csv", index_col="item").label.to_dict() == expected.to_dict()
    assert "is an input" in covote("aggregate", *fit, "votes.csv", code=2).err


def test_errors_have_crowd_kits_shape():
    crowd = independent(votes=5, skill=(0.8, 0.9))
    theirs = (crowd.votes.worker == 3) & (crowd.votes.label == "c1")
    crowd.votes.loc[theirs, "label"] = "c2"
    errors = Panel().fit(crowd.votes).errors_
    assert errors.index.names == ["worker", "label"]
    np.testing.assert_allclose(errors.groupby("worker").sum(), 1)
    assert errors.loc[(3, "c2"), "c1"] > 0.5 > 0.1 > errors.loc[(3, "c1"), "c2"]


def test_a_useless_models_weight_is_near_zero(crowd):
    noise = crowd.scores.assign(model="noise", item=crowd.scores["item"].to_numpy()[::-1])
    weight = Panel().fit(crowd.votes, pd.concat([crowd.scores, noise])).models_.weight
    assert abs(weight["noise"]) < 0.15 < 1 < weight["net"]


def test_shares_and_sets_hold_with_gold():
    held, covered = [], []
    for seed in range(10):
        crowd = independent(1000, 4, votes=1, shares=[0.5, 0.3, 0.15, 0.05], seed=seed)
        lazy = np.random.default_rng(seed).random(1000) < 0.25
        panel = Panel().fit(
            crowd.votes.assign(label=crowd.votes.label.mask(lazy, "c3")), gold=crowd.truth[:250]
        )
        shares, sets = panel.class_shares_, panel.prediction_sets(0.9)
        assert shares.attrs["checked"]
        assert shares.share.sum() == pytest.approx(1)
        held += list(
            crowd.truth.value_counts(normalize=True).sort_index().between(shares.low, shares.high)
        )
        covered.append(sets.stack()[list(crowd.truth[250:].items())].mean())
    assert np.mean(held) >= 0.875
    assert 0.88 < np.mean(covered) < 0.94


def test_without_gold_shares_and_sets_say_that_they_are_unchecked(crowd):
    panel = Panel().fit(crowd.votes)
    sets = panel.prediction_sets(0.9)
    assert panel.accuracy_ is None
    assert "unchecked" in panel.notes_[-1]
    assert (panel.probas_ * sets).sum(axis=1).mean() == pytest.approx(0.9, abs=0.005)
    for table in (panel.class_shares_, sets):
        assert not table.attrs["checked"]
        assert "unchecked" in str(table)


def test_scores_that_have_seen_the_gold_certify_nothing(crowd):
    scores, gold = crowd.scores.set_index("item").drop(columns="model"), crowd.truth[:200]
    scores[:200] = softmax(np.log(scores[:200]) + 8 * pd.get_dummies(gold), axis=1)
    panel = Panel().fit(crowd.votes, scores, gold)
    assert panel.accuracy_ is None
    assert "may have been trained on them" in panel.check().verdict
    assert not panel.class_shares_.attrs["checked"]


def test_easy_gold_certifies_nothing(crowd):
    agreed = crowd.votes.groupby("item").label.nunique() == 1
    panel = Panel().fit(crowd.votes, gold=crowd.truth[agreed][:100])
    assert "they are easier" in panel.check().verdict


def test_chosen_gold_fixes_its_item_and_nothing_else(crowd):
    usual = Panel().fit(crowd.votes, crowd.scores, crowd.gold(150))
    wrong = crowd.truth[crowd.truth != usual.labels_[crowd.truth.index]]
    gold = pd.concat([crowd.gold(150).assign(chosen=0), wrong.reset_index().assign(chosen=1)])
    panel = Panel().fit(crowd.votes, crowd.scores, gold)
    assert crowd.accuracy(panel.labels_) == 1
    assert panel.accuracy_ == usual.accuracy_
    pd.testing.assert_frame_equal(panel.probas_.drop(wrong.index), usual.probas_.drop(wrong.index))
    pd.testing.assert_frame_equal(panel.class_shares_, usual.class_shares_)
    pd.testing.assert_frame_equal(panel.workers_, usual.workers_)


def test_an_abstention_is_never_a_label(crowd):
    votes = crowd.votes.assign(label=crowd.votes.label.mask(crowd.votes.index < 30, "pass"))
    panel = Panel().fit(votes, abstentions="pass")
    assert list(panel.classes_) == [f"c{number}" for number in range(5)]
    assert panel.items_.votes["i0"] == 0


def test_every_wrong_gold_label_is_listed_but_not_on_one_weak_models_word():
    crowd = independent(800, votes=5, skill=(0.85, 0.95), rise=1.5)
    gold = crowd.truth[:400].copy()
    gold[:30] = gold[:30].map(lambda label: f"c{(int(label[1]) + 1) % 5}")
    listed = Panel().fit(crowd.votes, gold=gold).suspect_gold_
    assert 28 <= len(listed) <= 32
    assert (listed.label == crowd.truth[listed.index]).mean() > 0.9
    assert Panel().fit(None, crowd.scores, crowd.truth[:400]).suspect_gold_.empty


def test_the_sample_to_label_comes_back_as_gold(covote, crowd, in_scratch):
    crowd.votes.to_csv("votes.csv", index=False)
    run = covote("aggregate", "votes.csv", "--out", "out")
    assert "unchecked" in run.out
    assert "right on" not in Path("out/report.html").read_text(encoding="utf-8")
    assert not pd.read_csv("out/class_shares.csv").checked.any()
    sample = pd.read_csv("out/gold_sample.csv")
    sample["label"] = sample["item"].head(120).map(crowd.truth)
    sample.to_csv("out/gold_sample.csv", index=False)
    again = ["aggregate", "votes.csv", "--no-report", "--out", "out"]
    covote(*again)  # It leaves the half-filled sample alone.
    assert "on 120 gold items" in covote(*again, "--gold", "out/gold_sample.csv").out
    assert pd.read_csv("out/class_shares.csv").checked.all()
