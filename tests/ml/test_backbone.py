from importlib import resources

import numpy as np
import pytest
import torch
from PIL import Image

from covote.imaging.loading import load_picture
from covote.ml import explanations
from covote.ml.backbone import Backbone
from covote.ml.defaults import BACKBONE
from covote.ml.heads import Head
from covote.ml.network import Network


def test_the_explanations_are_those_that_autograd_gives():
    torch.manual_seed(0)
    maps, weights = torch.rand(8, 5, 5).double().requires_grad_(), torch.randn(4, 8).double()
    logits = weights @ maps.mean(dim=(1, 2))
    probabilities = logits.softmax(dim=0)

    def slope(of):
        return torch.autograd.grad(of, maps, retain_graph=True)[0]

    classes = [(maps * slope(logit)).sum(dim=0).clamp_min(0).detach() for logit in logits]
    difficulty = (maps * slope(1 - probabilities[2]).clamp_min(0)).sum(dim=0).detach()
    wanted = torch.stack([classes[2] * classes[rival] * difficulty for rival in (0, 3)]).numpy()
    arrays = maps.detach().numpy(), weights.numpy()
    found = explanations.deliberative(*arrays, probabilities.detach().numpy(), 2, [0, 3])
    np.testing.assert_allclose(found / found.max(), wanted / wanted.max(), atol=1e-5)
    np.testing.assert_allclose(explanations.grad_cam(*arrays, 2)[0], 25 * classes[2], atol=1e-5)


def test_the_mask_has_its_share_of_the_area_around_the_peak():
    heat = np.random.default_rng(0).random((3, 7, 7))
    heat[:, 1, 5] = 9
    mask = explanations.strongest(heat, 0.05, (210, 210))
    assert mask.mean() == pytest.approx(0.05, abs=0.001)
    assert mask[45, 165]


def test_features_are_the_means_of_the_maps_and_are_worked_out_once(
    tiny, photos, tmp_path, monkeypatch
):
    backbone, files = Backbone(str(tiny)), sorted(photos.rglob("*.png"))[:3]
    first = backbone.look(files, tmp_path / "cache", with_maps=True)
    means = [first.maps(row).mean(axis=(1, 2)) for row in range(3)]
    np.testing.assert_allclose(means, first.features, rtol=0.01, atol=1e-4)
    monkeypatch.setattr(Network, "forward", None)
    assert (backbone.look(files, tmp_path / "cache").features == first.features).all()
    files[0].write_bytes(files[1].read_bytes())
    assert (backbone.look(files, tmp_path / "cache").features[0] == first.features[1]).all()


def test_the_default_backbone_explains_by_the_object_wherever_it_lies(tmp_path):
    drawings, paths = resources.files("covote.rehearsal") / "pictures", []
    for name in ("clock", "truck"):
        for left, file in zip((20, 420), sorted((drawings / name).iterdir()), strict=False):
            scene = Image.new("RGB", (600, 300), "white")
            scene.paste(load_picture(file).resize((160, 160)), (left, 70))
            scene.save(path := tmp_path / f"{name}-{left}.png")
            paths.append(path)
    found = Backbone(BACKBONE).look(paths, with_maps=True)
    head = Head.fit(found.features, np.repeat(np.eye(2), 2, axis=0))
    for row, left in enumerate([20, 420] * 2):
        own, maps = row // 2, found.maps(row)
        for heat in (
            explanations.grad_cam(maps, head.weights, own),
            explanations.deliberative(maps, head.weights, np.full(2, 0.5), own, [1 - own]),
        ):
            covered = found.preprocessing.covered((600, 300))
            mask = explanations.strongest(heat, 0.05, (600, 300), covered)
            assert mask[70:230, left : left + 160].sum() > 0.7 * mask.sum()  # 14% by chance


def test_fine_tuning_changes_the_features_and_keeps_the_labels(tiny, photos):
    backbone, files = Backbone(str(tiny)), sorted(photos.rglob("*.png"))
    before, targets = backbone.look(files).features, np.repeat(np.eye(2), 7, axis=0)
    head = backbone.fine_tune(Head.fit(before, targets), files, targets, 2, seed=0)
    after = backbone.look(files).features
    assert not np.allclose(before, after)
    assert (head.logits(after).argmax(axis=1) == targets.argmax(axis=1)).all()
