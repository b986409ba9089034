import numpy as np
import pandas as pd
import pytest

from tests.aggregation.crowd import simulate


@pytest.fixture
def crowd(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    crowd = simulate()
    crowd.votes.to_csv("votes.csv", index=False)
    crowd.scores.to_csv("scores.csv", index=False)
    crowd.gold(60).to_csv("gold.csv", index=False)
    return crowd


def test_labels_beat_the_majority_and_the_model(covote, crowd, tmp_path):
    run = covote("aggregate", "votes.csv", "--scores", "scores.csv", "--out", "out")
    assert "1,800 votes by 18 workers, 600 items, 5 classes" in run.out
    labels = pd.read_csv("out/labels.csv", index_col="item")
    assert list(labels)[:5] == ["label", "probability", "votes", "priority", "p_c0"]
    np.testing.assert_allclose(labels.filter(like="p_").sum(axis=1), 1, atol=1e-5)
    majority = pd.crosstab(crowd.votes["item"], crowd.votes.label).idxmax(axis=1)
    model = crowd.scores.set_index("item").drop(columns="model").idxmax(axis=1)
    assert crowd.accuracy(labels.label) > max(map(crowd.accuracy, (majority, model))) + 0.03
    workers = pd.read_csv("out/workers.csv", index_col="worker")
    assert workers.accuracy.corr(crowd.skill) > 0.7
    assert "1,800 votes" in (tmp_path / "out/report.html").read_text(encoding="utf-8")


def test_gold_is_kept(covote, crowd):
    covote("aggregate", "votes.csv", "--gold", "gold.csv", "--no-report", "--out", "out")
    labels = pd.read_csv("out/labels.csv", index_col="item").loc[crowd.truth.index[:60]]
    assert labels.label.tolist() == crowd.truth.head(60).tolist()
    assert (labels.probability == 1).all()
    assert (labels.priority == 0).all()


def test_a_report_from_an_earlier_run_is_pointed_out(covote, crowd, tmp_path):
    (tmp_path / "report.html").touch()
    assert "earlier run" in covote("aggregate", "votes.csv", "--no-report", "--out", ".").err


def test_an_input_is_never_overwritten(covote, crowd, tmp_path):
    (tmp_path / "votes.csv").rename("labels.csv")
    assert "is an input" in covote("aggregate", "labels.csv", "--out", ".", code=2).err
    assert len(pd.read_csv("labels.csv")) == len(crowd.votes)


def test_a_missing_file_leaves_no_output(covote, crowd, tmp_path):
    run = covote("aggregate", "votes.csv", "--gold", "absent.csv", "--out", "out", code=2)
    assert "absent.csv does not exist" in run.err
    assert not (tmp_path / "out").exists()
