"""What `covote dataset` writes, as its users load it."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pathvalidate import is_valid_filename
from PIL import ExifTags, Image
from torchvision.datasets import ImageFolder

from covote.ml.heads import Head
from covote.operations import review
from covote.operations.class_folders import copy_picture, folder_names
from covote.operations.team import start_or_resume
from covote.study.files.manifest import read_items
from covote.study.folder import open_study
from covote.study.team import rename_class
from tests.labelling.team import CLASSES, answer_by_link, flat, tint_of


@pytest.fixture(autouse=True)
def _here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read(path):
    return pd.read_csv(path, keep_default_na=False, index_col=0)


def test_the_dataset_loads_is_replaced_and_its_classifier_labels(covote, folder, study, links):
    assert "no counted votes" in covote("dataset", folder, "--out", "out", code=2).err
    answer_by_link(links["ann"], 30, tint_of)
    review.set_labels(study, {f"grey-0-{number}": "none of these" for number in range(4)})
    covote("classes", folder, "--add", "unseen", "--rename", "red", "../red: *")
    covote("dataset", folder, "--out", "out")
    labels, loaded = read("out/labels.csv"), ImageFolder("out/train")
    assert set(labels["source"]) == {"votes", "model", "gold"}
    assert loaded.classes == ["blue", "green", "red_ _"]
    assert all(Path(file).name[:3] == loaded.classes[at][:3] for file, at in loaded.samples)
    assert read("out/classes.csv")["pictures"].tolist() == [12, 12, 12, 0, 4]
    assert len(list(Path("out/no-class").iterdir())) == 4
    assert all(
        Path(file).read_bytes() == Path("out", copy).read_bytes()
        for file, copy in zip(labels["file"], labels["copy"], strict=True)
    )
    covote("score", flat(Path("june"), 2, seed=1), "--model", "out/classifier", "--out", "june.csv")
    assert read("june.csv")["label"].tolist() == ["blue"] * 2 + ["green"] * 2 + ["../red: *"] * 2

    rename_class(study, "../red: *", "red")
    review.set_labels(study, {"blue-0-0": "green"})
    covote("dataset", folder, "--out", "out")
    loaded = ImageFolder("out/train")
    assert (loaded.classes, np.bincount(loaded.targets).tolist()) == (
        ["blue", "green", "red"],
        [11, 13, 12],
    )
    shutil.copy("june/red-1-0.png", "out/train/red")
    assert "not written by Covote" in covote("dataset", folder, "--out", "out", code=2).err
    assert "holds the pictures" in covote("dataset", folder, "--out", ".", code=2).err


def test_without_torch_a_picture_that_nobody_answered_has_no_label(
    covote, folder, links, monkeypatch
):
    shutil.rmtree(folder / "embeddings")
    monkeypatch.setattr("covote.operations.networks.find_spec", lambda _: None)
    answer_by_link(links["ann"], 10, tint_of)
    assert "no classifier" in covote("dataset", folder, "--out", "out").out
    labels = read("out/labels.csv")
    assert labels["source"].value_counts().to_dict() == {"unlabelled": 30, "votes": 10}
    assert set(labels.query("source == 'unlabelled'")[["label", "probability"]].stack()) == {""}
    said = covote("status", folder).out
    assert "10 answers on 10 of 40 pictures" in said
    assert not any(word in said for word in ("$", "place", "recruit"))


def test_pictures_without_a_label_do_not_teach_the_classifier(covote, folder, links, monkeypatch):
    answer_by_link(links["ann"], 4, tint_of)  # too few for the embeddings to label the others
    taught, fit = [], Head.fit
    monkeypatch.setattr(Head, "fit", lambda *given: taught.append(len(given[1])) or fit(*given))
    covote("dataset", folder, "--out", "out")
    assert taught == [(read("out/labels.csv")["label"] != "").sum()] == [4]


def test_a_study_that_was_stopped_at_once_and_labelled_in_the_review_alone(covote, monkeypatch):
    monkeypatch.setattr("covote.operations.networks.find_spec", lambda _: None)
    folder, _ = start_or_resume(flat(Path("photos"), 10), None, CLASSES, None)
    with open_study(folder) as study:
        review.set_labels(study, dict.fromkeys(read_items(folder)["item"], "red"))
    covote("dataset", folder, "--out", "out")
    assert read("out/labels.csv")["source"].value_counts().to_dict() == {
        "gold": 16,
        "unlabelled": 14,
    }


def test_scores_of_the_classes_alone_leave_room_for_no_class(covote, folder, links):
    items = read_items(folder)["item"]
    scores = {name: items.str.startswith(name) * 0.7 + 0.1 for name in CLASSES}
    table = pd.DataFrame(scores)
    table.div(table.sum(axis=1), axis=0).set_index(items).to_csv(folder / "scores" / "net.csv")
    for link in links.values():
        answer_by_link(link, 40, tint_of)
    covote("aggregate", folder, "--out", "out", "--no-report")
    assert (read("out/labels.csv")["label"] == "none of these").sum() == 4


@given(st.lists(st.text(min_size=1, max_size=60), unique=True, max_size=6))
def test_any_classes_get_distinct_visible_folders(classes):
    folders = folder_names([*classes, "CON", "a.", "A", "a"])
    assert len({name.casefold() for name in folders.values()}) == len(folders)
    assert all(is_valid_filename(name) and name[0] not in "._" for name in folders.values())


def test_no_folder_reads_as_a_split():
    folders = folder_names(["test tube", "contest", "sea_val2"])
    assert list(folders.values()) == ["Test tube", "contest", "sea_Val2"]


def test_a_copy_shows_a_loader_what_people_saw():
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    Image.new("RGB", (40, 20), "red").save("turned.JPG", exif=exif)
    Image.fromarray(np.full((8, 8), 2048, np.uint16)).save("deep.png")
    Image.new("RGB", (8, 8), "blue").save("phone.heic")
    for name in ("turned.JPG", "deep.png", "phone.heic"):
        copy_picture(Path(name), Path("out/one"), Path(name).stem, {"uint16": (0, 4095)})
    deep, phone, turned = (picture for picture, _ in ImageFolder("out"))
    assert (deep.getpixel((0, 0)), phone.size, turned.size) == ((128,) * 3, (8, 8), (20, 40))
