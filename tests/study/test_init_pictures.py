"""What `init` makes of pictures as people have them, and that none is lost on the way."""

import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from covote.core.files import output_folder
from covote.study.files.manifest import read_items, read_preparation
from covote.study.files.origins import read_origins
from covote.study.settings import load_settings
from covote.study.setup.sources import unlabelled_sources
from tests.imaging.files import SECRETS, cells, telling_exif, write_tiff
from tests.studies import photos, picture


@pytest.fixture
def loose(tmp_path):
    (tmp_path / "loose").mkdir()
    return tmp_path / "loose"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "study"


@pytest.fixture
def init(covote, loose, out):
    usual = "init", out, "--unlabelled", loose, "--classes", "a,b", "--no-check"
    return lambda *flags, code=0: covote(*usual, *flags, code=code)


def stimuli(folder):
    files = read_items(folder).set_index("item")["file"]
    return {item: np.asarray(Image.open(folder / "stimuli" / file)) for item, file in files.items()}


def test_a_subject_at_the_edge_is_kept_and_tells_pictures_apart(init, loose, out):
    for name in ("red", "blue"):
        wide = picture(0, (1500, 300))
        wide.paste(name, (0, 0, 90, 300))
        wide.save(loose / f"{name}.jpg", exif=telling_exif())
    init()
    made = stimuli(out)
    assert made["red"].shape == (205, 1024, 3)
    np.testing.assert_allclose(
        [made["red"][99, 9], made["blue"][99, 9]], 255 * np.eye(3)[::2], atol=4
    )
    assert not any(secret in (out / "stimuli" / "red.jpg").read_bytes() for secret in SECRETS)


def test_the_check_is_whole_too_and_the_crop_is_an_option(covote, tmp_path):
    images = photos(tmp_path / "photos")
    for flags, size in (([], (64, 48)), (["--crop"], (224, 224))):
        covote("init", folder := tmp_path / str(size), "--images", images, *flags)
        assert {Image.open(file).size for file in folder.rglob("*.png")} == {size}
        assert read_preparation(folder).crop == bool(flags)


@pytest.mark.parametrize(("top", "dtype"), [(4095, "uint16"), (1, "float32")])
def test_a_microscopes_pictures_are_visible_and_stay_apart(init, loose, out, top, dtype):
    for number in (1, 2, 3):
        write_tiff(loose / f"{number}.tif", cells(number, top / number, dtype))
    init()
    np.testing.assert_allclose([p.max() for p in stimuli(out).values()], [255, 128, 85], atol=1)


def test_nearly_blank_pictures_stop_it_unless_allowed(init, loose, out):
    picture(0).save(loose / "fine.png")
    picture(1).point(lambda value: value // 20).save(loose / "dark.png")
    assert "dark.png" in (said := init(code=2).err)
    assert "--allow-blank" in said
    assert not out.exists()
    init("--allow-blank")
    assert set(stimuli(out)) == {"dark", "fine"}


def test_a_stack_is_named(init, loose):
    picture(0).save(loose / "stack.tif", save_all=True, append_images=[picture(1)])
    assert "first frame of 1 stack" in init().err


def test_ready_made_stimuli_lose_their_metadata(covote, loose, out):
    for number in range(2):
        picture(number).save(loose / f"{number}.jpg", exif=telling_exif())
    (loose / "list.csv").write_text("file,label\n0.jpg,warbler\n1.jpg,wren\n")
    covote("init", out, "--stimuli", loose / "list.csv", "--no-check")
    assert not any(secret in (out / "stimuli" / "0.jpg").read_bytes() for secret in SECRETS)
    assert np.array_equal(stimuli(out)["0"], Image.open(loose / "0.jpg"))


@pytest.mark.parametrize("classes", ["1,1.0,2", "dog,dog.", "big cat,big  cat"])
def test_classes_that_a_table_would_merge_are_refused(init, loose, classes):
    picture(0).save(loose / "a.png")
    assert "would be read as one" in init("--classes", classes, code=2).err


def test_gold_may_spell_a_class_as_a_spreadsheet_does(init, loose, out, tmp_path):
    picture(0).save(loose / "a.png")
    (tmp_path / "gold.csv").write_text("item,label\na,2.0\n")
    init("--classes", "1,2", "--gold", tmp_path / "gold.csv")
    assert pd.read_csv(out / "gold.csv", dtype=str)["label"].tolist() == ["2"]


def test_every_file_has_a_label_or_a_reason(covote, tmp_path, out):
    images = photos(tmp_path / "photos")
    for name in ("dog", "cat", "bird"):
        for number in range(4):
            shutil.copy(images / name / f"{name}{number}.png", images / name / f"twin{number}.png")
    for odd in ("notes.txt", "cat/broken.jpg"):
        (images / odd).write_text("no picture")
    for name in ("dog", "cat"):
        picture(99).save(images / name / "disputed.png")
    assert "4 files left out" in covote("init", out, "--images", images).out
    gold = pd.read_csv(out / "gold.csv")
    origins = read_origins(out)
    labels = origins.complete(gold.assign(probability=0.9, votes=3, p_cat=0.1))
    files = sorted([*labels["file"], *origins.left_out["file"]])
    assert files == sorted(str(file) for file in images.rglob("*.*"))
    assert labels["item"].is_unique
    assert labels["label"].tolist() == [file.split("/")[-2] for file in labels["file"]]
    in_check = labels[labels["note"] == "set aside for the check"]
    assert in_check[["probability", "votes"]].to_numpy().tolist() == [[1, 0]] * 5
    assert (in_check["p_cat"] == (in_check["label"] == "cat")).all()


def test_a_name_that_is_no_text_stops_nothing(init, loose, out):
    try:
        picture(0).save(loose / "caf\udce9.png")
    except OSError:
        pytest.skip("this disk takes only text as names")
    init()
    assert list(read_origins(out).files) == ["caf\\xe9"]


def test_a_killed_init_does_not_block_the_next(init, loose, out):
    picture(0).save(loose / "a.png")
    out.mkdir()
    script = (
        "import os, covote.cli, covote.study.setup.create as create\n"
        "create.write_starters = lambda *_, **__: os._exit(9)\n"
        "covote.cli.main()"
    )
    flags = "init", out, "--unlabelled", loose, "--classes", "a,b", "--no-check"
    assert subprocess.run([sys.executable, "-c", script, *flags]).returncode == 9
    assert list(out.glob(".*"))
    init()
    assert not list(out.glob(".*draft*"))


def test_pay_follows_the_studys_length(covote, tmp_path):
    images, offered = photos(tmp_path / "photos", 67), {}
    for trials in (20, 200):
        covote(
            "init",
            out := tmp_path / str(trials),
            "--images",
            images,
            "--no-check",
            "--trials",
            trials,
        )
        settings = load_settings(out / "study.toml")
        offered[trials] = settings.pay.finished
        assert 1200 <= 60 * settings.pay.finished / settings.minutes <= 1800
    assert offered[20] < offered[200] == 600


def test_results_hide_no_pictures_beside_them_but_a_dataset_is_passed_over(loose):
    for name, tables in (("june", ["labels.csv"]), ("dataset", ["labels.csv", "classes.csv"])):
        with output_folder(loose / name) as draft:
            for table in tables:
                (draft / table).write_text("label\n")
        picture(0).save(loose / name / f"{name}.png")
    found = [source.path.name for source in unlabelled_sources(loose, None, [])]
    assert [name for name in found if name.endswith(".png")] == ["june.png"]
