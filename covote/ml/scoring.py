"""Scores pictures with a network pretrained on ImageNet."""

from pathlib import Path

import numpy as np
import timm
import torch
from numpy.typing import NDArray
from PIL import Image

from covote.core.errors import InputError, some, suggestion
from covote.core.progress import progress
from covote.imaging.categories import IMAGENET_INDICES
from covote.imaging.loading import load_picture

BATCH = 16


def score_pictures(model: str, pictures: list[Path], classes: list[str]) -> NDArray[np.float64]:
    """Probabilities, shaped (picture, class)."""
    if foreign := [name for name in classes if name.casefold() not in IMAGENET_INDICES]:
        raise InputError(
            f"A pretrained network knows only {', '.join(IMAGENET_INDICES)}, and not "
            f"{some(foreign)}. Put another model's scores in the study's scores folder."
        )
    network = _pretrained(model)
    config = timm.data.resolve_model_data_config(network)
    mean, sd = (torch.tensor(config[key]).view(3, 1, 1) for key in ("mean", "std"))
    scores = []
    with torch.inference_mode():
        for first in progress(range(0, len(pictures), BATCH), f"Scoring with {model}"):
            batch = [
                _whole(path, config["input_size"][-1]) for path in pictures[first : first + BATCH]
            ]
            pixels = torch.from_numpy(np.stack(batch)).permute(0, 3, 1, 2) / 255
            scores.append(category_scores(network((pixels - mean) / sd), classes))
    return torch.cat(scores).numpy()


def category_scores(logits: torch.Tensor, classes: list[str]) -> torch.Tensor:
    """The paper's rule: each category's largest probability, rescaled to sum to 1."""
    largest = [logits[:, IMAGENET_INDICES[name.casefold()]].amax(dim=1) for name in classes]
    return torch.stack(largest, dim=1).double().softmax(dim=1)


def _pretrained(model: str) -> torch.nn.Module:
    if not timm.is_model(model) or ":" in model:
        raise InputError(f"There is no model {model!r}.{suggestion(model, timm.list_models())}")
    try:
        network: torch.nn.Module = timm.create_model(model, pretrained=True)
    except Exception as error:  # each of the hub's clients raises its own kinds
        raise InputError(
            f"The weights of {model} could not be loaded: {error}\n"
            "The first use needs a connection to huggingface.co."
        ) from error
    if network.num_classes != 1000:
        raise InputError(f"{model} does not give ImageNet's 1,000 classes. Choose another model.")
    return network.eval()


def _whole(path: Path, side: int) -> NDArray[np.uint8]:
    """All that people saw: nothing is cropped, and a picture of the right size is untouched."""
    return np.asarray(load_picture(path).resize((side, side), Image.Resampling.BICUBIC))
