"""Awkward pictures get a sound study or a clear message."""

import shutil

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from covote.filtering.sheets import write_sheet
from covote.ml.checkpoints import save_checkpoint
from covote.ml.network import Network
from covote.study.files.rounds import read_rounds
from covote.study.settings import load_settings
from tests.filtering.simulated import class_of, tinted
from tests.studies import photos, set_options


@pytest.fixture
def pictures(tmp_path):
    two = ["red", "blue"]
    return tinted(tmp_path / "labelled", 4, 0, two), tinted(tmp_path / "pool", 3, 1, two)


@pytest.fixture
def first_round(covote, tmp_path, opened):
    def run():
        covote("filter", "round", tmp_path / "made", "--yes")
        return read_rounds(opened(tmp_path / "made"), False)

    return run


def test_a_class_with_one_example_is_proposed_but_never_hidden(
    pictures, init, first_round, tmp_path
):
    tinted(pictures[0], 1, 0, ["green"])
    tinted(pictures[1], 3, 1, ["green"])
    assert "fewer than 3 examples of green (1)" in init().err
    set_options(tmp_path / "made", "filter", gold_share=0.5)
    questions = first_round()
    assert "green" in set(questions.query("gold == ''")["proposal"])
    assert set(questions.query("gold != ''")["image"].map(class_of)) == {"red", "blue"}


def test_two_classes_are_enough(pictures, init, first_round):
    assert "group B will show a class more than once" in init("--method", "paper").err
    asked = first_round().query("gold == ''")
    assert asked["image"].nunique() == 6
    assert (asked["image"].map(class_of) == asked["proposal"]).all()


def test_one_example_of_every_class_leaves_no_hidden_questions(covote, init, tmp_path):
    tinted(tmp_path / "labelled", 1)
    tinted(tmp_path / "pool", 1, seed=1)
    init("--method", "evidence")
    assert "no hidden questions" in covote("filter", "round", tmp_path / "made", "--yes").err


def test_a_picture_in_both_sets_keeps_its_label(pictures, init, tmp_path):
    labelled, pool = pictures
    shutil.copy(labelled / "red" / "red-0-0.png", pool)
    Image.open(labelled / "red" / "red-0-1.png").resize((90, 90)).save(pool / "resized.jpg")
    run = init()
    assert "8 expert labels and a pool of 6" in run.out
    assert "red-0-0.png" in run.err
    assert "resized.jpg" in run.err
    assert {"red-0-0", "red-0-1"} <= set(pd.read_csv(tmp_path / "made" / "gold.csv")["item"])


def test_new_studies_weigh_every_answer_and_name_every_file(pictures, init, covote, tmp_path):
    shutil.copy(pictures[0] / "red" / "red-0-0.png", pictures[1] / "again.png")
    init()
    assert load_settings(tmp_path / "made" / "study.toml").filter.method == "evidence"
    covote("filter", "results", tmp_path / "made", "--out", tmp_path / "results")
    labels = pd.read_csv(tmp_path / "results" / "labels.csv", index_col="file")["label"]
    assert set(labels.index) == {str(file) for one in pictures for file in one.rglob("*.png")}
    assert labels[str(pictures[1] / "again.png")] == "red"


def test_an_empty_pool_is_named(pictures, init, tmp_path):
    labelled, pool = pictures
    shutil.rmtree(pool)
    pool.mkdir()
    assert f"{pool} is empty" in init(code=2).err
    shutil.copytree(labelled, pool / "again")
    assert f"no readable picture that is not in {labelled}" in init(code=2).err
    assert sorted(path.name for path in tmp_path.iterdir()) == ["labelled", "pool"]


def test_other_faults_are_named(pictures, init, covote, tmp_path):
    assert "--trials 6 or fewer" in init("--trials", 7, code=2).err
    assert "Did you mean 'resnet18'" in init("--model", "resnet-l8", code=2).err
    (pictures[0] / "green").mkdir()
    assert "no usable picture of green" in init(code=2).err
    covote("init", tmp_path / "other", "--images", photos(tmp_path / "photos"), "--no-check")
    assert "not a filtering study" in covote("filter", "round", tmp_path / "other", code=2).err


def test_a_vit_explains_itself(pictures, init, first_round, tmp_path):
    save_checkpoint(Network("test_vit", pretrained=False), tmp_path / "vit", [], 0)
    assert "no explanations" not in init("--model", tmp_path / "vit").err
    with Image.open(tmp_path / "made/stimuli/rounds/round-1" / first_round()["file"][0]) as sheet:
        outlined, plain = np.split(np.asarray(sheet, int)[:, : sheet.height // 2], 2)
    assert 0.01 < (np.abs(outlined - plain).max(axis=2) > 60).mean() < 0.2


def test_a_network_without_maps_runs_without_explanations(
    pictures, init, first_round, covote, tmp_path
):
    save_checkpoint(Network("test_convnext", pretrained=False), tmp_path / "other", [], 0)
    assert "no explanations" in init("--model", tmp_path / "other").err
    set_options(tmp_path / "made", "filter", explanation="grad-cam")
    assert 'explanation = "none"' in covote("filter", "round", tmp_path / "made", code=2).err
    set_options(tmp_path / "made", "filter", explanation="none")
    assert len(first_round())


def test_a_sheet_holds_whole_pictures_at_their_own_size(tmp_path):
    wide, tall = Image.new("RGB", (1024, 256), "red"), Image.new("RGB", (10, 40), "blue")
    write_sheet(tmp_path / "sheet.jpg", wide, None, [[tall], [tall]], 1)
    sheet = np.asarray(Image.open(tmp_path / "sheet.jpg"))
    for colour, tile, shape in (
        (0, sheet[:1024, :1024], (256, 1024)),
        (2, sheet[:1024, 1024:], (1024, 256)),
    ):
        rows, columns = np.nonzero((tile[..., colour] > 200) & (tile[..., 1] < 100))
        assert (np.ptp(rows) + 1, np.ptp(columns) + 1) == pytest.approx(shape, abs=2)
