"""A study's scores and gold mean the same to `aggregate`, to `status` and to the refits."""

import numpy as np
import pandas as pd
import pytest

from covote.aggregation.reading import ReadingOptions
from covote.monitoring.models import model_lines
from covote.study.evidence import collected_evidence, prior_evidence
from covote.study.folder import open_study
from tests.studies import CLASSES, finish, photos


def test_status_reads_scores_whose_classes_are_signed_numbers(covote, tmp_path):
    study, classes = tmp_path / "study", ["1", "-1", "0"]
    covote("init", study, "--images", photos(tmp_path / "in", 2, classes), "--no-check")
    gold = pd.read_csv(study / "gold.csv", dtype=str)
    scores = pd.get_dummies(gold.set_index("item").label, dtype=float) * 0.7 + 0.1
    scores.to_csv(study / "scores" / "net.csv")
    assert "100.0%, 0.80" in covote("status", study).out
    with open_study(study) as opened:
        evidence = prior_evidence(opened)
    assert evidence.scores[0].values.argmax(axis=1).tolist() == evidence.gold.tolist()


def test_status_takes_what_aggregate_takes(tmp_path):
    (tmp_path / "net.csv").write_text("id;p_dog;p_cat;entropy\nb;70%;30%;0,6\na;10%;90%;0,3\n")
    items = pd.DataFrame({"name": ["a", "b", "c"], "condition": "", "truth": [1, 1, 0]})
    [line] = model_lines(tmp_path / "net.csv", items, ["dog", "cat"])
    assert (line.name, line.accuracy) == ("net", {"": 0.5})
    assert line.confidence == pytest.approx({"": 0.8})


def test_both_views_of_a_study_agree(folder, study, participation):
    finish(participation, "ann")
    gold = pd.read_csv(folder / "gold.csv").head(10).assign(Chosen=["yes", "", "no", "1", "0"] * 2)
    gold.to_csv(folder / "gold.csv", index=False)
    scores = pd.DataFrame(np.random.default_rng(0).dirichlet([1] * 3, 10), gold["item"], CLASSES)
    scores.to_csv(folder / "scores" / "net.csv")
    (folder / "scores" / "broken.csv").write_text("item,dog\n")
    prior = prior_evidence(study)
    assert "broken.csv" in prior.notes[0]
    (folder / "scores" / "broken.csv").unlink()

    for evidence in (prior, collected_evidence(study, False, ReadingOptions()).evidence):
        items, classes = np.array(evidence.items), np.array(evidence.classes)
        known = evidence.gold >= 0
        labels = dict(zip(items[known], classes[evidence.gold[known]], strict=True))
        assert labels == dict(zip(gold["item"], gold.label, strict=True))
        assert set(items[evidence.chosen]) == set(gold["item"][[0, 3, 5, 8]])
        [own] = evidence.scores
        found = pd.DataFrame(own.values, items[own.item], classes)
        np.testing.assert_allclose(found.loc[scores.index, CLASSES], scores)
    assert prior.classes == study.settings.design.classes
