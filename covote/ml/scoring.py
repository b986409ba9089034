"""Runs pictures through a network, a batch at a time, for probabilities or features."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from math import ceil
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image

from covote.core.errors import InputError, some
from covote.core.progress import progress
from covote.imaging.decoding import UnreadablePictureError
from covote.imaging.likeness import Fingerprints, fingerprint
from covote.imaging.loading import Pixels, central_square, load_picture
from covote.imaging.preparation import Preparation
from covote.imaging.threads import ahead
from covote.ml.batches import BATCH, as_batch, by_shape, in_batches
from covote.ml.imagenet import imagenet_outputs, read_as
from covote.ml.network import Network, class_logits

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Reading:
    """How files become a network's input."""

    preparation: Preparation = field(default_factory=Preparation)
    skip_unreadable: bool = False
    batch_size: int = BATCH


@dataclass(frozen=True)
class PictureScores:
    probabilities: NDArray[np.float64]  # (picture, class); NaN for a picture that was skipped
    fingerprints: Fingerprints


@dataclass(frozen=True)
class Features:
    values: torch.Tensor  # (picture, feature), on the CPU; NaN for a picture that was skipped
    fingerprints: Fingerprints


def score_pictures(
    network: Network, pictures: Sequence[Path], classes: list[str], reading: Reading
) -> PictureScores:
    """Each class's probability, among these classes alone."""
    members = network.outputs_for(classes)
    if network.gives_imagenet:
        _explain_imagenet(network, classes)
    scores = PictureScores(
        np.full((len(pictures), len(classes)), np.nan), Fingerprints.blank(len(pictures))
    )
    for rows, outputs, fingerprints in stream(network, pictures, reading):
        scores.probabilities[rows] = probabilities(class_logits(outputs, members))
        scores.fingerprints.rows[rows] = fingerprints.rows
    return scores


def frozen_features(network: Network, pictures: Sequence[Path], reading: Reading) -> Features:
    """Drop the network's head, and return what it would have taken."""
    network.drop_head()
    values, marks = torch.empty(0), Fingerprints.blank(len(pictures))
    for rows, outputs, fingerprints in stream(network, pictures, reading):
        if not len(values):
            values = torch.full((len(pictures), outputs.shape[1]), torch.nan)
        values[rows], marks.rows[rows] = outputs.cpu(), fingerprints.rows
    return Features(values, marks)


def probabilities(logits: torch.Tensor) -> NDArray[np.float64]:
    """In double precision and never 0, so that the logarithm gives the logits back."""
    exact = logits.cpu().double().softmax(dim=1)
    return exact.clamp_min(torch.finfo(exact.dtype).tiny).numpy()


def stream(
    network: Network,
    pictures: Sequence[Path],
    reading: Reading,
    doing: str | None = "Running the network",
) -> Iterator[tuple[list[int], torch.Tensor, Fingerprints]]:
    """Yield the rows of a batch, their outputs, and their fingerprints.

    Always in 32 bits: a 16-bit logit of 10 is only good to 0.03.
    """

    def load(rows: Sequence[int]) -> list[tuple[int, Pixels, bytes]]:
        loaded = []
        for row in rows:
            try:
                loaded.append((row, *_load(pictures[row], network, reading.preparation)))
            except UnreadablePictureError as error:
                if not reading.skip_unreadable:
                    raise InputError(f"{error}. Restore the picture.") from error
                log.warning("Skipped %s", error)
        return loaded

    network.eval()
    batches = ahead(load, in_batches(range(len(pictures)), reading.batch_size))
    total = ceil(len(pictures) / reading.batch_size)
    for loaded in progress(batches, doing, total) if doing else batches:
        for group in by_shape([pixels for _, pixels, _ in loaded]):
            rows, inputs, fingerprints = zip(*(loaded[place] for place in group), strict=True)
            with torch.no_grad():
                outputs = network(as_batch(inputs, network.device))
            if not outputs.isfinite().all():
                raise InputError(
                    f"{network.name} gives outputs that are not numbers. Train it again."
                )
            yield list(rows), outputs, Fingerprints.of(fingerprints)


def load_input(path: Path, network: Network, preparation: Preparation) -> Pixels:
    return _input(_decoded(path, network, preparation), network, preparation)


def _load(path: Path, network: Network, preparation: Preparation) -> tuple[Pixels, bytes]:
    picture = _decoded(path, network, preparation)
    pixels = _input(picture, network, preparation)
    return pixels, fingerprint(pixels if preparation.crop else central_square(picture))


def _decoded(path: Path, network: Network, preparation: Preparation) -> Image.Image:
    return load_picture(path, 2 * network.preprocessing.side, preparation.value_ranges)


def _input(picture: Image.Image, network: Network, preparation: Preparation) -> Pixels:
    wanted = network.preprocessing
    return central_square(picture, wanted.side) if preparation.crop else wanted.framed(picture)


def _explain_imagenet(network: Network, classes: list[str]) -> None:
    if meanings := read_as(classes):
        log.warning("Read as ImageNet's classes:\n  %s", "\n  ".join(meanings))
    tuned = {output for name in network.classes for output in imagenet_outputs(name)}
    if tuned and (others := [name for name in classes if tuned.isdisjoint(imagenet_outputs(name))]):
        log.warning("Warning: %s had no training pictures of %s.", network.name, some(others))
