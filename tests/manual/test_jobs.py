"""Each job's page, followed from its first command to its last."""

from pathlib import Path

import pandas as pd
import pytest

from covote.study.settings import load_settings
from tests.filtering.simulated import tinted
from tests.manual.reader import ROOT, Reader
from tests.studies import photos, picture


@pytest.fixture
def follow(covote, tiny, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("typer.confirm", lambda *_, **__: True)
    monkeypatch.setattr("covote.cli.recruit.WATCH_SECONDS", 0.3)
    monkeypatch.setattr("covote.adaptive.planning.curves.MAX_REPEATS", 1)

    def follow(page):
        with Reader(covote, tiny) as reader:
            reader.follow((ROOT / "docs" / page).read_text(encoding="utf-8"))
        return reader.names

    return follow


def test_replicate_the_paper(follow):
    photos(Path("photos"), per_class=12)
    photos(Path("other-photos"), per_class=4, seed=1)
    follow("replicate.md")
    votes = pd.read_csv("data/votes.csv").query("counted == 1")
    assert votes["item"].value_counts().tolist() == [2] * 72
    reward = load_settings(Path("main/study.toml")).pay.finished
    assert pd.read_csv("ledger.csv")["paid_cents"].sum() == reward * votes["worker"].nunique() > 0
    assert "simulated" in Path("analysis/report.html").read_text(encoding="utf-8").lower()


def test_label_a_folder_of_pictures(follow):
    for number in range(36):
        (folder := Path("photos" if number < 30 else "june")).mkdir(exist_ok=True)
        picture(number).save(folder / f"IMG_{number % 30}.jpg")
    truth = {"file": [f"IMG_{n}.jpg" for n in range(30)], "label": ["oak", "ash", "birch"] * 10}
    pd.DataFrame(truth).to_csv("truth.csv", index=False)
    follow("label.md")
    labels = pd.read_csv("trees/labels.csv")
    assert set(labels["file"]) == {str(file.absolute()) for file in Path().glob("[pj]*[se]/*.jpg")}
    assert labels["votes"].sum() == 2 * 12
    assert set(labels["label"]) <= {"sessile oak", "ash", "birch", "hazel"}
    assert pd.read_csv("june.csv")["label"].isin(["oak", "ash", "birch"]).tolist() == [True] * 6
    assert pd.read_csv("simulated-trees/labels.csv")["simulated"].tolist() == [1] * 30


def test_labels_from_a_paid_crowd(follow):
    Path("photos").mkdir()
    for number in range(60):
        picture(number).save(f"photos/IMG_{number}.jpg")
    known = {"item": [f"IMG_{number}.jpg" for number in range(45)]}
    classes = ["oak", "ash", "birch", "beech", "pine"]
    pd.DataFrame(known).assign(label=classes * 9).to_csv("known.csv", index=False)
    follow("crowd.md")
    assert pd.read_csv("results/labels.csv")["votes"].sum() == 5 * 20
    assert len(pd.read_csv("trees/payouts.csv")) == 5
    assert len(list(Path("dataset/train").glob("*/*.jpg"))) == 60


def test_aggregate_a_batch_from_the_command_line_and_from_python(follow):
    items = [f"https://example.org/{number}.jpg" for number in range(12)]
    truth = pd.Series(["cat", "dog"] * 6, pd.Index(items, name="item"), name="label")
    votes = pd.concat(truth.reset_index().assign(worker=worker) for worker in "ABC")
    votes.to_csv("votes.csv", index=False)
    truth.head(4).to_csv("gold.csv")
    (pd.get_dummies(truth) * 0.5 + 0.25).to_csv("resnet.csv")
    batch = votes.set_axis(["Input.image_url", "Answer.category.label", "WorkerId"], axis=1)
    batch.assign(AssignmentStatus="Approved").to_csv("Batch_1234_batch_results.csv", index=False)
    votes.assign(**{"Zone Type": "response_button_text"}).to_csv("gorilla.csv", index=False)
    panel = follow("aggregate.md")["panel"]
    follow("tables.md")  # It aggregates the batch, into the same folder.
    assert pd.read_csv("gorilla/labels.csv", index_col="item")["label"].to_dict() == truth.to_dict()
    written = pd.read_csv("results/labels.csv", index_col="item")
    assert written["label"].to_dict() == panel.labels_.to_dict() == truth.to_dict()
    assert written["probability"].to_dict() == pytest.approx(panel.items_["probability"].to_dict())


def test_two_rounds_of_filtering(follow):
    tinted(Path("labelled"), 5), tinted(Path("pool"), 4, seed=1), tinted(Path("photos"), 12)
    follow("filter.md")
    assert pd.read_csv("results/rounds.csv")["round"].tolist() == [0, 1, 2]
    assert "evidence" in set(pd.read_csv("simulation/methods.csv")["method"])
