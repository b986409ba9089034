"""Gives a network the outputs that it will be trained on."""

import logging

import numpy as np
import torch
from torch.nn.functional import one_hot

from covote.core.errors import some
from covote.core.spelling import class_key
from covote.ml.finetuning.pictures import Collection
from covote.ml.finetuning.settings import TrainingSettings
from covote.ml.heads import fit_head
from covote.ml.imagenet import imagenet_outputs, read_as
from covote.ml.network import Network
from covote.ml.scoring import Reading, frozen_features

PICTURES_FOR_HEAD = 2000

log = logging.getLogger(__name__)


def prepare(network: Network, pictures: Collection, settings: TrainingSettings) -> None:
    """Keep the network's head if it has every class, and otherwise fit a new one."""
    classes = pictures.classes
    network.preprocessing = network.preprocessing.model_copy(update={"grey": bool(settings.noise)})
    network.preparation = pictures.preparation
    if settings.new_head:
        log.warning("Training a new head for %s.", some(classes))
    elif unknown := [name for name in classes if not _knows(network, name)]:
        log.warning("Training a new head, since %s does not know %s.", network.name, some(unknown))
    else:
        if network.gives_imagenet:
            log.warning("\n  ".join(["Keeping ImageNet's 1,000 outputs.", *read_as(classes)]))
            network.classes = list(dict.fromkeys(network.classes + classes))
        return
    _fit_new_head(network, pictures, settings)


def _knows(network: Network, name: str) -> bool:
    if network.gives_imagenet:
        return bool(imagenet_outputs(name))
    return class_key(name) in map(class_key, network.classes)


def _fit_new_head(network: Network, pictures: Collection, settings: TrainingSettings) -> None:
    """On pictures without noise. A random head would make the untuned level mere guessing."""
    training, classes = pictures.training, pictures.classes
    rng = np.random.default_rng(settings.seed)
    chosen = np.zeros(len(training), bool)
    for label in range(len(classes)):
        rows = rng.permutation(np.flatnonzero(training.labels == label))
        chosen[rows[: max(2, PICTURES_FOR_HEAD // len(classes))]] = True
    sample = training.only(chosen)
    reading = Reading(pictures.preparation, batch_size=settings.batch_size)
    features = frozen_features(network, sample.paths, reading)
    targets = one_hot(torch.from_numpy(sample.labels), len(classes))
    network.set_head(fit_head(features.values, targets), classes)
