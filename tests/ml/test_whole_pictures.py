"""Networks see all of a picture, in its own proportions."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image

from covote.core.errors import InputError
from covote.imaging.loading import load_square
from covote.ml.batches import as_batch
from covote.ml.checkpoints import load_network, save_checkpoint
from covote.ml.network import Network, class_logits
from covote.ml.preprocessing import Preprocessing
from covote.operations.inputs import read_inputs
from tests.imaging.files import cells, write_tiff
from tests.studies import picture


@pytest.fixture
def wide(tmp_path):
    """Two pictures that differ only at one edge."""
    (tmp_path / "wide").mkdir()
    for name in ("black", "white"):
        drawn = picture(0, (600, 200))
        drawn.paste(name, (0, 0, 150, 200))
        drawn.save(tmp_path / "wide" / f"{name}.png")
    return tmp_path / "wide"


@pytest.fixture
def scores(covote, tmp_path):
    def run(folder, model, *flags):
        (out := tmp_path / "scores.csv").unlink(missing_ok=True)
        covote("score", folder, "--model", model, "--classes", "cat,dog", "--out", out, *flags)
        return pd.read_csv(out, index_col="item")

    return run


@pytest.mark.parametrize("stride", [None, 14, 32])
@pytest.mark.parametrize("size", [(640, 480), (100, 250), (7, 7), (4000, 100)])
def test_a_frame_holds_the_whole_picture_undistorted(size, stride):
    wanted = Preprocessing(stride=stride)
    framed = wanted.framed(Image.new("RGB", size, "white"))
    rows, columns = np.nonzero(framed[..., 0] == 255)
    width, height = np.ptp(columns) + 1, np.ptp(rows) + 1
    assert height == pytest.approx(width * size[1] / size[0], abs=2)
    assert framed.shape[0] * framed.shape[1] == pytest.approx(224**2, rel=0.15)
    edges = [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]
    np.testing.assert_allclose(np.multiply(wanted.covered(size), 2 * framed.shape[1::-1]), edges)


def test_the_edge_of_a_picture_counts_unless_it_is_cropped(scores, wide, tiny):
    assert scores(wide, tiny)["cat"].round(6).nunique() == 2
    assert scores(wide, tiny, "--crop")["cat"].round(6).nunique() == 1


def test_a_checkpoint_that_records_no_preparation_takes_central_squares(
    scores, wide, tiny, tmp_path
):
    path = shutil.copytree(tiny, tmp_path / "old") / "description.json"
    described = json.loads(path.read_text())
    del described["preparation"], described["side"]
    path.write_text(json.dumps(described))
    network, square = load_network(str(tiny)), load_square(wide / "black.png", 160)
    with torch.no_grad():
        outputs = network(as_batch([square], network.device))
    cat = class_logits(outputs, network.outputs_for(["cat", "dog"])).softmax(1)[0, 0]
    assert scores(wide, path.parent)["cat"].tolist() == pytest.approx([cat.item()] * 2, rel=1e-5)


def test_dinov2_takes_224_pixels_unless_its_checkpoint_is_older(tmp_path):
    network = Network("facebook/dinov2-small", pretrained=False)
    assert (network.name, network.preprocessing.frame((500, 375))) == ("dinov2-small", (252, 196))
    network.set_head(torch.nn.Linear(384, 2), ["a", "b"])
    save_checkpoint(network, tmp_path / "dino", [], 0)
    path = tmp_path / "dino" / "description.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"side": None}))
    assert load_network(str(path)).preprocessing.side == 518


def test_without_noise_training_takes_pictures_of_any_shape(finetune, photos, tmp_path):
    for number, file in enumerate(sorted(photos.rglob("*.png"))):
        Image.open(file).resize([(90, 40), (40, 90), (64, 64)][number % 3]).save(file)
    finetune("--noise", "off", "--new-head", "--epochs", 2)
    assert not load_network(str(tmp_path / "run")).preparation.crop
    assert pd.read_csv(tmp_path / "run" / "validation.csv")["accuracy"].iloc[-1] == 1


def test_training_has_noise_by_default_only_for_a_study_with_noise(
    covote, tiny, photos, study, wide, tmp_path, monkeypatch
):
    monkeypatch.setattr("covote.ml.finetuning.history._plot", lambda *_: b"")
    plain = tmp_path / "plain"
    covote("init", plain, "--unlabelled", wide, "--classes", "cat,dog", "--no-check", "--crop")
    command = ["finetune", "--images", photos, "--model", tiny, "--epochs", 1, "--out"]

    def trained(name, *flags):
        covote(*command, tmp_path / name, *flags)
        network = load_network(str(tmp_path / name))
        return network.preprocessing.grey, network.preparation.crop

    assert trained("alone") == trained("colour", "--exclude", plain) == (False, False)
    assert trained("noisy", "--exclude", study) == trained("noisy") == (True, True)
    assert json.loads((tmp_path / "noisy/run.json").read_text())["noise"] == [*range(0, 131, 5)]
    both = covote(*command, tmp_path / "both", "--exclude", plain, "--exclude", study, code=2)
    assert "--noise off" in both.err
    assert "trained without" in covote("score", study, "--model", tmp_path / "alone").err


def test_a_run_that_records_no_crop_is_resumed_by_its_own_command(finetune, tmp_path):
    finetune("--noise", "off", "--crop")
    assert "crop True, not False" in finetune("--noise", "off", code=2).err
    recorded = json.loads((path := tmp_path / "run" / "run.json").read_text())
    del recorded["crop"]
    path.write_text(json.dumps(recorded))
    assert "finished already" in finetune("--noise", "off").err


def test_scores_follow_the_picture_and_not_its_name(covote, scores, tiny, tmp_path):
    for month, seeds in (("january", [0, 1]), ("february", [2, 3]), ("both", [3, 0])):
        (tmp_path / month).mkdir()
        for number, seed in enumerate(seeds):
            picture(seed).save(tmp_path / month / f"IMG_000{number}.jpg")
    study = tmp_path / "study"
    covote(
        "init", study, "--unlabelled", tmp_path / "january", "--classes", "cat,dog", "--no-check"
    )
    assert scores(tmp_path / "february", tiny)["file"].iloc[0] == str(
        tmp_path / "february/IMG_0000.jpg"
    )
    with pytest.raises(InputError, match="2 pictures that the study lacks"):
        read_inputs(study, [tmp_path / "scores.csv"], None, needs_votes=False)
    wanted = scores(tmp_path / "both", tiny).loc["IMG_0001", "cat"]
    read = read_inputs(study, [tmp_path / "scores.csv"], None, needs_votes=False).evidence
    assert [read.items[item] for item in read.scores[0].item] == ["IMG_0000"]
    assert read.scores[0].values[0, read.classes.index("cat")] == pytest.approx(wanted)
    assert "left out 1 picture" in " ".join(read.notes)


def test_a_network_sees_twelve_bits_as_people_do(scores, tiny, tmp_path):
    for number in range(2):
        write_tiff(tmp_path / "deep" / f"{number}.tif", cells(number, 255, "uint8") * np.uint16(16))
        write_tiff(tmp_path / "plain" / f"{number}.tif", cells(number, 255, "uint8"))
    deep, plain = (scores(tmp_path / name, tiny)["cat"] for name in ("deep", "plain"))
    np.testing.assert_allclose(deep, plain, rtol=1e-5)
