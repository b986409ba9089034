import shutil

import pandas as pd
import pytest

from covote.rehearsal.behaviour import Conduct, Item, Person
from covote.rehearsal.confusion import with_rivals
from tests.studies import CLASSES, PLACES, assert_balanced, votes
from tests.teams import team_study


def test_a_rehearsal_with_dropouts_is_balanced_and_repeats(covote, folder, opened):
    twin = shutil.copytree(folder, folder.with_name("twin"))
    for path in (folder, twin):
        covote("rehearse", path, "--participants", PLACES, "--dropout", 0.4, "--seed", 3)
    first, second = (votes(opened(path), test_runs=True) for path in (folder, twin))
    assert_balanced(opened(), test_runs=True)
    assert "unfinished" in set(first["reason"])
    assert votes(opened()).empty
    repeated = ["item", "label", "confidence", "choice_ms", "counted"]
    assert first[repeated].equals(second[repeated])


def test_truth_stands_in_for_missing_gold(covote, folder, server, tmp_path):
    gold = pd.read_csv(folder / "gold.csv")
    gold.assign(label="bird").to_csv(tmp_path / "truth.csv", index=False)
    (folder / "gold.csv").unlink()
    flags = ["--truth", tmp_path / "truth.csv", "--url", server.url]
    covote("rehearse", folder, "--participants", PLACES, *flags)
    assert (votes(server.participation.study, True)["label"] == "bird").mean() > 0.7


def test_another_studys_server_is_noticed(covote, folder, server):
    covote("copy", folder, folder.with_name("other"))
    flags = ["--participants", 1, "--url", server.url]
    assert "serves this study" in covote("rehearse", folder.with_name("other"), *flags, code=2).err


@pytest.mark.parametrize(("omega", "accuracy", "high"), [("80", 0.896, 0.75), ("125", 0.593, 0.33)])
def test_simulated_people_have_the_measured_rates(omega, accuracy, high):
    people = [Person(CLASSES, 0, number) for number in range(300)]
    answers = pd.DataFrame(
        people[n % 300].answer(0, Item(f"i{n}", omega, "cat")) for n in range(6000)
    )
    assert (answers["label"] == "cat").mean() == pytest.approx(accuracy, abs=0.025)
    assert (answers["confidence"] == "high").mean() == pytest.approx(high, abs=0.025)


def test_a_stated_accuracy_has_hard_pictures_and_near_lures():
    classes = [f"c{number}" for number in range(20)]
    people = [Person(classes, 0, number, Conduct(accuracy=0.75)) for number in range(30)]
    items = [Item(f"i{number}", "", "c0", tuple(classes[1:11])) for number in range(400)]
    labels = pd.DataFrame([[one.answer(0, item)["label"] for one in people] for item in items])
    right = labels == "c0"
    assert right.mean(axis=None) == pytest.approx(0.75, abs=0.03)
    assert right.mean(axis=1).std() > 2 * (0.75 * 0.25 / 30) ** 0.5
    errors = labels.mask(right).stack().dropna()
    assert errors.value_counts().index[:2].tolist() == ["c1", "c2"]
    assert set(errors) <= set(classes[1:11])
    assert errors.groupby(level=0).agg(lambda one: one.value_counts().max()).sum() > 0.45 * len(
        errors
    )


def test_a_team_is_rehearsed_with_truth_by_file(covote, opened, tmp_path):
    folder, truth = team_study(tmp_path), tmp_path / "truth.csv"
    labels = dict(zip(range(6), [*CLASSES, *CLASSES[:2], "none of these"], strict=True))
    names = [f"p{n}.png" if n % 2 else tmp_path / "in" / f"p{n}.png" for n in labels]
    pd.DataFrame({"File": names, "Label": labels.values()}).to_csv(truth, index=False)
    flags = ["--participants", 2, "--accuracy", 1, "--truth", truth, "--answers"]
    assert "12 answers at most" in covote("rehearse", folder, *flags, 13, code=2).err
    assert "100% were right" in covote("rehearse", folder, *flags, 9).out
    cast = votes(study := opened(folder), test_runs=True)
    assert cast.groupby("worker").size().sort_values().tolist() == [4, 5]
    assert cast["label"].tolist() == [labels[int(item[1])] for item in cast["item"]]
    assert cast["truth"].isna().all()
    assert votes(study).empty


def test_errors_go_to_the_classes_that_are_near_in_the_embeddings(opened, tmp_path):
    folder = team_study(tmp_path, pictures=3)
    (folder / "embeddings").mkdir()
    points = pd.DataFrame({"item": ["p0", "p1", "p2"], "e0": [1.0, -1.0, 0.9], "e1": [0, 0.1, 0.4]})
    points.to_parquet(folder / "embeddings" / "embeddings.parquet")
    items = {f"p{n}": Item(f"p{n}", "", label) for n, label in enumerate(CLASSES)}
    assert with_rivals(opened(folder), items)["p0"].rivals == ("bird", "cat")
