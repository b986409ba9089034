import re
import shlex
import shutil

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from covote.study.files.manifest import read_fingerprints, read_gold
from tests.studies import photos, picture


def table(path):
    return pd.read_csv(path, dtype=str, keep_default_na=False)


@pytest.fixture
def images(tmp_path):
    return photos(tmp_path / "photos")


@pytest.fixture
def out(tmp_path):
    return tmp_path / "study"


@pytest.fixture
def loose(tmp_path):
    (tmp_path / "loose").mkdir()
    for number in range(12):
        picture(number).save(tmp_path / "loose" / f"{number:03}.jpg")
    return tmp_path / "loose"


def test_noise_makes_a_grey_item_for_each_level(covote, images, out):
    run = covote("init", out, "--images", images, "--no-check", "--noise", "80,125")
    assert "24 items" in run.out
    assert "12 participants who finish 12 trials" in run.out
    assert table(out / "gold.csv").set_index("item")["label"]["cat0_80"] == "cat"
    with Image.open(out / "stimuli" / "cat0_125.png") as stimulus:
        assert (stimulus.size, stimulus.mode) == ((224, 224), "L")
    assert len(read_fingerprints(out)) == 12


def test_noise_is_written_as_for_finetune(covote, images, out):
    covote("init", out, "--images", images, "--no-check", "--noise", "20:60:20, 5")
    assert set(table(out / "stimuli" / "items.csv")["condition"]) == {"5", "20", "40", "60"}


def test_the_next_command_can_be_pasted_into_a_shell(covote, images, tmp_path):
    study = tmp_path / "Ann's study; $HOME"
    printed = covote("init", study, "--images", images, "--no-check").out
    printed += covote("status", study).out
    commands = [shlex.split(command) for command in re.findall("`(covote .*?)`", printed)]
    assert ["covote", "serve", str(study)] in commands
    assert ["covote", "recruit", "launch", str(study)] in commands
    assert all(str(study) in command for command in commands)


def test_without_noise_colour_is_kept(covote, images, out):
    covote("init", out, "--images", images, "--no-check", "--per-class", 2)
    files = table(out / "stimuli" / "items.csv")["file"]
    assert len(files) == 6
    with Image.open(out / "stimuli" / files[0]) as stimulus:
        assert stimulus.mode == "RGB"


def test_a_seed_repeats_the_stimuli(covote, images, tmp_path):
    made = []
    for name, seed in zip("abc", (1, 1, 2), strict=True):
        flags = ["--no-check", "--noise", 90, "--seed", seed]
        covote("init", tmp_path / name, "--images", images, *flags)
        made.append((tmp_path / name / "stimuli" / "dog0_90.png").read_bytes())
    assert made[0] == made[1] != made[2]


def test_junk_is_skipped_and_bad_pictures_are_named(covote, images, out):
    (images / ".DS_Store").write_bytes(b"junk")
    (images / "dog" / "Thumbs.db").write_bytes(b"junk")
    (images / "dog" / "broken.jpg").write_bytes(b"junk")
    shutil.copy(images / "cat" / "cat0.png", images / "cat" / "twin.png")
    picture(99).save(images / "bird" / "LOUD.JPEG")
    run = covote("init", out, "--images", images, "--no-check")
    assert "broken.jpg" in run.err
    assert "twin.png" in run.err
    assert "Thumbs" not in run.err
    items = set(table(out / "stimuli" / "items.csv")["item"])
    assert len(items) == 13
    assert "LOUD" in items


@pytest.mark.parametrize("own_practice", [False, True])
def test_check_pictures_are_never_trial_pictures(covote, images, tmp_path, out, own_practice):
    flags = []
    if own_practice:
        flags = ["--practice", photos(tmp_path / "practice", 2, seed=1)]
        with Image.open(images / "dog" / "dog0.png") as trial:
            trial.resize((128, 96)).save(flags[1] / "dog" / "enlarged.jpg", quality=95)
    run = covote("init", out, "--images", images, *flags)
    assert ("enlarged.jpg" if own_practice else "Set aside 5") in run.err
    practice = [file.read_bytes() for file in (out / "stimuli" / "practice").iterdir()]
    assert len(practice) == (6 if own_practice else 5)
    assert not {file.read_bytes() for file in (out / "stimuli").glob("*.png")} & set(practice)


def test_unlabelled_pictures_take_gold_as_people_type_it(covote, loose, tmp_path, out):
    gold = tmp_path / "known.csv"
    gold.write_text("Known labels\n\nItem;Label\n007;Cat \n001.JPG;dog\n002;\n")
    flags = ["--classes", "cat, dog", "--gold", gold, "--no-check"]
    covote("init", out, "--unlabelled", loose, *flags)
    assert table(out / "gold.csv").to_numpy().tolist() == [["001", "dog"], ["007", "cat"]]
    assert len(table(out / "stimuli" / "items.csv")) == 12


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("001,catt", "row 2: 'catt' is not a class"),
        ("099,cat", "has no picture '099'"),
        ("001,cat\n001,dog", "rows 2 and 3"),
    ],
)
def test_faulty_gold_is_named_by_row(covote, loose, tmp_path, out, rows, message):
    (tmp_path / "gold.csv").write_text(f"item,label\n{rows}\n")
    flags = ["--classes", "cat,dog", "--gold", tmp_path / "gold.csv", "--no-check"]
    assert message in covote("init", out, "--unlabelled", loose, *flags, code=2).err


def test_ready_made_stimuli_keep_their_pixels(covote, loose, out):
    rows = [
        (f"{n:03}.jpg", f"i{n // 2}", ("easy", "hard")[n % 2], ("cat", "dog")[n // 6])
        for n in range(12)
    ]
    listing = pd.DataFrame(rows, columns=["file", "image", "condition", "label"])
    listing[:-1].to_csv(loose / "list.csv", index=False)
    refused = covote("init", out, "--stimuli", loose / "list.csv", "--no-check", code=2)
    assert "'i5' has no picture for condition 'hard'" in refused.err
    listing.to_csv(loose / "list.csv", index=False)
    covote("init", out, "--stimuli", loose / "list.csv", "--no-check")
    assert np.array_equal(
        Image.open(out / "stimuli" / "i0_hard.jpg"), Image.open(loose / "001.jpg")
    )


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--noise", "80,loud"], "'loud'"),
        (["--noise", "80,80"], "twice"),
        (["--noise", "10,20", "--trials", 5], "nearest design that works has 4 trials"),
        (["--per-class", 9], "--per-class 4"),
        (["--classes", "dog,cat"], "bird is not a class"),
        (["--gold", "gold.csv"], "--unlabelled"),
    ],
)
def test_bad_flags_leave_nothing_behind(covote, images, out, flags, message):
    assert message in covote("init", out, "--images", images, "--no-check", *flags, code=2).err
    assert list(out.parent.iterdir()) == [images]


def test_missing_and_empty_folders_are_named(covote, images, tmp_path, out):
    assert "does not exist" in covote("init", out, "--images", tmp_path / "no", code=2).err
    assert "has no folders" in covote("init", out, "--images", images / "dog", code=2).err
    (images / "bear").mkdir()
    assert "no pictures for bear" in covote("init", out, "--images", images, code=2).err


def test_an_existing_study_is_not_overwritten(covote, images, folder):
    assert "already exists" in covote("init", folder, "--images", images, code=2).err


def test_equal_file_names_in_two_classes_stay_two_images(covote, images, out):
    for number, name in enumerate(("cat", "dog")):
        picture(50 + number).save(images / name / "1.png")
    covote("init", out, "--images", images, "--no-check")
    gold = table(out / "gold.csv").set_index("item")["label"]
    assert np.array_equal(gold[["cat_1", "dog_1"]], ["cat", "dog"])


def test_gold_matches_a_class_however_its_accent_is_typed(tmp_path):
    (path := tmp_path / "gold.csv").write_text("item,label\na,CAFE\u0301\n", encoding="utf-8")
    assert read_gold(path, ["tea", "café"])["label"].tolist() == ["café"]
    path.write_text("item,label\na,\n", encoding="utf-8")
    with pytest.raises(ValueError, match="no label"):
        read_gold(path, ["tea", "café"])
