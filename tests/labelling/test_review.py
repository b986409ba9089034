"""Corrections, and the blind check that they must not bias."""

import pandas as pd
import pytest

from covote.adaptive.refit import Refitter
from covote.core.errors import InputError
from covote.monitoring.labels import VIEWS, read_labels
from covote.operations import review
from covote.study.team import rename_class
from tests.labelling.team import answer_by_link, tint_of


def truth(item):
    return item.partition("-")[0].replace("grey", "none of these")


def refitted(study):
    Refitter(study).refit(False)
    return read_labels(study, False)


def check(study, count):
    asked = []
    for _ in range(count):
        asked.append(item := review.next_in_check(study).item)
        review.answer_check(study, item, truth(item))
    return asked


def test_nothing_has_a_label_before_the_first_answer(study):
    labels = refitted(study)
    assert (labels.unlabelled, labels.doubtful, labels.blind_check) == (40, 0, None)


@pytest.mark.both_engines
def test_views_and_corrections(study, links):
    answer_by_link(links["ann"], 40, tint_of)
    answer_by_link(links["bob"], 3, lambda picture: "can't tell")
    pictures = refitted(study).pictures
    assert pictures["label"].tolist() == pictures["item"].map(truth).tolist()
    assert VIEWS["doubt"](pictures)["probability"].is_monotonic_increasing
    assert set(VIEWS["no-class"](pictures)["item"].map(truth)) == {"none of these"}
    assert len(VIEWS["label"](pictures)) == 36
    assert VIEWS["disagreement"](pictures).empty

    review.set_labels(study, {"red-0-0": "none of these", "red-0-1": "red"})
    reviewed = VIEWS["reviewed"](read_labels(study, False).pictures)
    assert reviewed[["item", "label", "against"]].to_numpy().tolist() == [
        ["red-0-0", "none of these", 1],
        ["red-0-1", "red", 0],
    ]
    assert review.take_back(study, ["red-0-0", "red-0-2"]) == 1
    assert refitted(study).by_label == {"red": 12, "green": 12, "blue": 12, "none of these": 4}
    with pytest.raises(InputError, match="no class 'pink'"):
        review.set_labels(study, {"red-0-0": "red", "red-0-3": "pink"})
    assert read_labels(study, False).reviewed == 1


def test_correcting_every_error_does_not_flatter_the_check(study, links, folder):
    (folder / "embeddings" / "embeddings.parquet").unlink()  # so that corrections teach nothing
    answer_by_link(links["ann"], 40, lambda picture: tint_of(picture).replace("blue", "red"))
    untouched = check(study, 3)
    for passed in (3, 2, 1):
        review.undo_check(study, passed)
    review.set_labels(study, {f"blue-0-{number}": "blue" for number in range(12)})
    refitted(study)
    asked = check(study, 20)
    assert asked[:3] == untouched
    wrong = sum(item.startswith("blue") for item in asked)
    found = refitted(study).blind_check
    assert (found.right, found.checked) == (20 - wrong, 20)
    assert found.low < 28 / 40 < found.high < 1

    assert review.take_back(study, asked) == 0
    review.set_labels(study, {item: truth(item) for item in asked})
    assert read_labels(study, False).sampled == 20


def test_the_check_takes_a_click_once_and_undo_restores_a_correction(study, folder):
    first = review.next_in_check(study).item
    (folder / "gold.csv").write_text(f"Item;Label;chosen;who\n{first};red;yes;Ann\n")
    for label in ("blue", "green"):
        review.answer_check(study, first, label)
    review.answer_check(study, review.next_in_check(study).item, "can't tell")
    turn = review.next_in_check(study)
    assert (turn.passed, turn.skipped, turn.added) == (2, 1, 0)
    assert pd.read_csv(folder / "gold.csv").to_numpy().tolist() == [[first, "blue", 0, "Ann"]]
    rename_class(study, "red", "crimson")
    for passed in (2, 2, 1):
        review.undo_check(study, passed)
    assert pd.read_csv(folder / "gold.csv").to_numpy().tolist() == [[first, "crimson", 1, "Ann"]]


def test_examples_follow_their_labels(study, folder):
    rename_class(study, "red", "red/pink")
    labels = {f"red-0-{number}": "red/pink" for number in range(8)}
    review.set_labels(study, labels)
    assert "6 examples" in review.make_examples(study, labels)
    review.set_labels(study, {"red-0-0": "blue", "red-0-1": "red/pink"})
    review.take_back(study, ["red-0-2"])
    kept = sorted(file.stem for file in (folder / "examples" / "red_pink").iterdir())
    assert kept == ["red-0-1", "red-0-3", "red-0-4", "red-0-5"]
