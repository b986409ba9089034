import json
import shutil
import subprocess
import sys
from importlib.resources import files

import numpy as np
import pandas as pd
import pytest
import timm
import torch
from PIL import Image

from covote.imaging.categories import IMAGENET_INDICES
from covote.imaging.threads import ahead
from covote.ml import out_of_fold
from covote.ml.checkpoints import load_network
from covote.ml.heads import fit_head
from covote.ml.scoring import Reading, probabilities
from tests.ml.simulated import write_photos


def test_pretrained_weights_recognise_the_bundled_drawings(covote, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("bicycle", "clock", "truck"):
        shutil.copytree(files("covote.rehearsal") / "pictures" / name, f"drawings/{name}")
    covote("score", "drawings", "--model", "resnet18")
    scores = pd.read_csv("scores/resnet18.csv", index_col="item").select_dtypes("number")
    assert scores.shape == (11, 16)
    truth = ["bicycle"] * 3 + ["clock"] * 4 + ["truck"] * 4
    assert (scores.idxmax(axis=1) == truth).sum() >= 5  # guessing gets one


def test_a_stimulus_scores_as_it_does_through_timms_own_transform(covote, study):
    covote("score", study, "--model", "ResNet-18")
    scores = pd.read_csv(study / "scores" / "resnet18.csv", index_col="item")
    network = timm.create_model("resnet18", pretrained=True).eval()
    uncropped = timm.data.resolve_model_data_config(network) | {"crop_pct": 1}
    picture = Image.open(study / "stimuli" / "cat-1-0_80.png").convert("RGB")
    with torch.no_grad():
        imagenet = network(timm.data.create_transform(**uncropped)(picture)[None])[0].softmax(0)
    cat, dog = (imagenet[IMAGENET_INDICES[name]].max().item() for name in ("cat", "dog"))
    assert scores.loc["cat-1-0_80", "cat"] == pytest.approx(cat / (cat + dog), rel=1e-4)


def test_a_study_gets_a_row_for_every_item(covote, study, tiny):
    covote("score", study, "--model", tiny)
    scores = pd.read_csv(study / "scores" / "tiny.csv", index_col="item")
    assert set(scores.index) == set(pd.read_csv(study / "stimuli" / "items.csv")["item"])
    np.testing.assert_allclose(scores[["cat", "dog"]].sum(axis=1), 1, atol=1e-12)
    assert "Replaced" in covote("score", study, "--model", tiny / "model.safetensors").out
    assert "does not exist yet" in covote("score", study, "--out", study / "gold.csv", code=2).err


def test_skipping_a_file_shifts_no_row(covote, photos, tiny, tmp_path):
    covote("score", photos, "--model", tiny, "--out", tmp_path / "clean.csv")
    for name in ("a.jpg", "b.jpg", "cat-0-3x.png"):
        (photos / "cat" / name).write_text("not a picture")
    options = ["--model", tiny, "--batch-size", 2]
    assert "cat-0-3x.png" in covote("score", photos, *options, "--out", tmp_path / "mixed.csv").err
    tables = [pd.read_csv(tmp_path / name) for name in ("clean.csv", "mixed.csv")]
    pd.testing.assert_frame_equal(*tables, rtol=1e-6)
    assert len(tables[0].select_dtypes("number").drop_duplicates()) == 14


def test_small_probabilities_give_their_logits_back():
    found = probabilities(torch.tensor([[0.0, -200.125, -5000.0]]))[0]
    assert np.log(found[1] / found[0]) == pytest.approx(-200.125, abs=1e-9)
    assert found[2] > 0


def test_pictures_are_read_only_a_little_ahead():
    jobs = iter(range(10_000))
    results = ahead(str, jobs)
    assert [next(results), next(results)] == ["0", "1"]
    assert next(jobs) <= 10


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"base_model": "test_convnext"}, "is not the network that"),
        ({"base_model": "hf-hub:someone/else"}, "There is no model"),
        ({"head": "own"}, "is not the network that"),
        ({"name": "../gold"}, "is damaged"),
        ({"format": 2}, "another version"),
    ],
)
def test_an_altered_description_is_refused(covote, photos, tiny, tmp_path, change, message):
    path = shutil.copytree(tiny, tmp_path / "copy") / "description.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    assert message in covote("score", photos, "--model", path.parent, code=2).err


def test_a_pickle_is_never_read(covote, photos, tiny, tmp_path):
    copy = shutil.copytree(tiny, tmp_path / "copy")
    torch.save(load_network(str(tiny)).state_dict(), tmp_path / "weights.pt")
    assert "Pickled" in covote("score", photos, "--model", tmp_path / "weights.pt", code=2).err
    shutil.copy(tmp_path / "weights.pt", copy / "model.safetensors")
    assert "is damaged" in covote("score", photos, "--model", copy, code=2).err


def test_the_quick_head_learns_from_a_studys_gold(covote, study, tiny):
    gold = pd.read_csv(study / "gold.csv")
    gold[~gold["item"].str.contains("-1-2_")].to_csv(study / "gold.csv", index=False)
    covote("score", study, "--model", tiny, "--quick-head")
    scores = pd.read_csv(study / "scores" / "tiny-quick-head.csv", index_col="item")
    assert scores.idxmax(axis=1).to_dict() == dict(gold.to_numpy())
    gold[~gold["item"].str.contains("cat-1-[12]")].to_csv(study / "gold.csv", index=False)
    assert "cat has 1" in covote("score", study, "--model", tiny, "--quick-head", code=2).err


def test_an_images_label_never_reaches_its_own_items(tiny, tmp_path, monkeypatch):
    folder = write_photos(tmp_path / "own", ["a", "b"], 6)
    pictures = [file for file in sorted(folder.rglob("*.png")) for _ in range(3)]
    images = [file.stem for file in pictures]
    labels = [None if row % 3 == 2 else image[0] for row, image in enumerate(images)]
    folds = out_of_fold._deal_folds(images, labels, ["a", "b"], 0)
    monkeypatch.setattr(out_of_fold, "_deal_folds", lambda *_: folds)

    def scores(labels):
        return out_of_fold.out_of_fold_scores(
            load_network(str(tiny)), pictures, images, labels, ["a", "b"], Reading(), 0
        ).probabilities

    honest, relabelled = scores(labels), scores(["b", "b", *labels[2:]])
    np.testing.assert_array_equal(honest[:3], relabelled[:3])
    assert abs(honest[3:] - relabelled[3:]).max() > 0.01


def test_a_head_on_useless_features_gives_the_soft_labels_mean():
    head = fit_head(torch.full((200, 3), 5.0), torch.tensor([[0.9, 0.1], [0.5, 0.5]] * 100))
    found = head(torch.full((3,), 5.0)).softmax(0).tolist()
    assert found == pytest.approx([0.7, 0.3], abs=0.01)


def test_help_loads_no_torch():
    check = "import sys, covote.cli; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0
