import json
from urllib.error import URLError

import numpy as np
import pytest
import timm
import torch
import torchvision

from covote.core.errors import InputError
from covote.imaging.likeness import Fingerprints, fingerprint
from covote.imaging.noise import noisy_pixels
from covote.ml.batches import as_batch, with_noise
from covote.ml.imagenet import imagenet_outputs, read_as
from covote.ml.network import Network, class_logits

CPU = torch.device("cpu")


@pytest.mark.parametrize(
    ("name", "features"),
    [
        ("AlexNet", 4096),
        ("DenseNet161", 2208),
        ("GoogleNet", 1024),
        ("ResNet152", 2048),
        ("VGG-19", 4096),
        ("resnet50", 2048),
    ],
)
def test_the_papers_architectures_give_classes_or_features(name, features):
    with torch.device("meta"):  # shapes alone: no weights and no arithmetic
        network, picture = Network(name, pretrained=False), torch.rand(1, 3, 224, 224)
        assert network(picture).shape == (1, 1000)
        network.drop_head()
        assert network(picture).shape == (1, features)
    if name != "resnet50" and hasattr(network.body, "pretrained_cfg"):
        assert network.body.pretrained_cfg["tag"] == "tv_in1k"


def test_a_rebuilt_googlenet_is_the_one_that_torchvision_loads(monkeypatch):
    # Random weights stand in for the download.
    stand_in = torchvision.models.GoogLeNet(init_weights=False).state_dict()
    published = torchvision.models.GoogLeNet_Weights
    monkeypatch.setattr(published, "get_state_dict", lambda *_, **__: stand_in)
    with torch.no_grad():
        loaded, rebuilt = Network("googlenet"), Network("googlenet", pretrained=False)
        rebuilt.load_state_dict(loaded.state_dict())
        picture = torch.rand(1, 3, 224, 224)
        assert torch.equal(loaded(picture), rebuilt(picture))
    assert rebuilt.body.transform_input


def test_each_network_gets_its_own_preprocessing():
    network = Network("timm/test_vit.r160_in1k", pretrained=False)
    network.body = torch.nn.Identity()
    ready = network(torch.full((1, 1, 224, 224), 0.75))
    torch.testing.assert_close(ready, torch.full((1, 3, 160, 160), 0.5))  # (0.75 - 0.5) / 0.5


@pytest.mark.parametrize(
    ("name", "host"), [("alexnet", "download.pytorch.org"), ("vgg19", "huggingface.co")]
)
def test_a_failed_download_never_leaves_random_weights(monkeypatch, name, host):
    def fail(*_, **__):
        raise URLError("no route")

    monkeypatch.setattr(torchvision.models.AlexNet_Weights, "get_state_dict", fail)
    monkeypatch.setattr(timm.models._builder, "load_state_dict_from_hf", fail)
    with torch.device("meta"), pytest.raises(InputError, match=f"(?s)no route.*{host}"):
        Network(name)


def test_a_category_scores_its_largest_class_and_not_their_sum():
    imagenet = torch.full((1, 1000), 1e-4)
    imagenet[0, [294, 295, 404]] = torch.tensor([0.3, 0.2, 0.1])  # two bears and the airliner
    members = Network("test_resnet", pretrained=False).outputs_for(["Bear", "airplane"])
    found = class_logits(imagenet.log(), members).softmax(dim=1)
    torch.testing.assert_close(found, torch.tensor([[0.75, 0.25]]))


def test_class_names_are_matched_only_where_they_are_clear():
    assert imagenet_outputs("n02132136") == imagenet_outputs("Brown_Bear") == [294]
    assert imagenet_outputs("crane") == []
    (meaning,) = read_as(["dog", "n02132136", "mouse"])
    assert "computer mouse" in meaning
    network = Network("test_resnet", pretrained=False)
    with pytest.raises(InputError, match="dog and beagle overlap"):
        network.outputs_for(["dog", "beagle"])
    with pytest.raises(InputError, match="but not unicorn"):
        network.outputs_for(["dog", "unicorn"])


def test_training_noise_is_the_stimulis_noise(monkeypatch):
    pixels = np.random.default_rng(0).integers(0, 256, (32, 32, 3), np.uint8)
    draws = torch.from_numpy(np.random.default_rng(1).random((1, 32, 32))).float()
    monkeypatch.setattr(torch, "rand_like", lambda _: draws)
    trained_on = 255 * with_noise(as_batch([pixels], CPU), 95)[0, 0].numpy()
    shown = noisy_pixels(pixels, 95, np.random.default_rng(1))
    np.testing.assert_allclose(trained_on, shown, atol=0.51)


def test_fingerprints_are_found_among_thousands_and_flat_pictures_too():
    rng = np.random.default_rng(0)
    many = Fingerprints(rng.integers(0, 256, (4500, 288), np.uint8))
    copies = many.rows[[5, 4400]].copy()
    copies[:, :32] = 0  # another digest, as after resizing
    assert np.flatnonzero(many.among(Fingerprints(copies))).tolist() == [5, 4400]
    assert Fingerprints(copies).among(many).all()
    flat = [fingerprint(np.full((32, 32, 3), shade, np.uint8)) for shade in (0, 200)]
    assert Fingerprints.of(flat).among(Fingerprints.of(flat[:1])).tolist() == [True, False]


def test_a_checkpoint_names_its_very_weights_in_a_fixed_format(tiny):
    described = json.loads((tiny / "description.json").read_text())
    assert described | {"classes": None} == {
        "format": 1,
        "name": "tiny",
        "base_model": "test_resnet.r160_in1k",
        "head": "imagenet",
        "classes": None,
        "grey": False,
        "noise": [],
        "seed": 0,
        "training_pictures": 0,
        "preparation": {"crop": False, "value_ranges": {}},
        "side": 160,
    }
