"""A network cut before its classifier: it gives features, and maps of where they came from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from covote.imaging.likeness import Fingerprints
from covote.imaging.preparation import Preparation
from covote.ml.cache import EmbeddingCache
from covote.ml.checkpoints import load_network, save_checkpoint
from covote.ml.devices import choose_device, memory_advice
from covote.ml.embedding import Embedder, features_of
from covote.ml.finetuning.soft import train_on_soft_labels
from covote.ml.heads import Head
from covote.ml.maps import gives_maps
from covote.ml.preprocessing import Preprocessing
from covote.ml.scoring import Reading


@dataclass(frozen=True)
class PictureEmbeddings:
    """What a backbone made of some pictures."""

    features: NDArray[np.float32]  # (picture, feature)
    maps: Callable[[int], NDArray[np.float16]] | None  # a picture's (feature, row, column)
    fingerprints: Fingerprints
    preprocessing: Preprocessing  # says which part of its maps a picture covers


class Backbone:
    def __init__(self, model: str, device: str = "auto") -> None:
        self._network = load_network(model)
        self._network.drop_head()
        self._network.place_on(choose_device(device))
        self.name = self._network.name

    @cached_property
    def has_maps(self) -> bool:
        return gives_maps(self._network)

    def embedder(self, reading: Reading, cache: Path | None = None) -> Embedder:
        """Without a folder for its `cache`, it uses the user's."""
        kept = EmbeddingCache(cache) if cache else EmbeddingCache.of_user()
        return Embedder(self._network, reading, kept)

    def look(
        self,
        pictures: Sequence[Path],
        cache: Path | None = None,
        with_maps: bool = False,
        preparation: Preparation | None = None,
    ) -> PictureEmbeddings:
        """Maps can outgrow memory, so they stay in the cache until they are asked for."""
        with_maps = with_maps and self.has_maps
        embedder = self.embedder(Reading(preparation or Preparation()), cache)
        features, marks = features_of(embedder.embed(pictures, with_maps), len(pictures))
        maps = (lambda row: embedder.maps(pictures[row])) if with_maps else None
        return PictureEmbeddings(features, maps, marks, self._network.preprocessing)

    def fine_tune(
        self,
        head: Head,
        pictures: Sequence[Path],
        targets: NDArray[np.float64],
        epochs: int,
        seed: int,
    ) -> Head:
        """Train every layer, with `head` on top. Return what became of the head."""
        layer = head.as_layer().to(self._network.device)
        with memory_advice():
            train_on_soft_labels(self._network, layer, pictures, targets, epochs, seed)
        return Head.of(layer)

    def save(
        self,
        folder: Path,
        name: str,
        head: Head,
        classes: list[str],
        seen: Fingerprints,
        seed: int,
        preparation: Preparation,
    ) -> None:
        """Write a checkpoint for `covote score`, with `head` on top.

        `preparation` is how the head's pictures were made from their files: a study's own.
        """
        self._network.set_head(head.as_layer(), classes)
        self._network.name, self._network.preparation = name, preparation
        self._network.seen += seen
        save_checkpoint(self._network, folder, [], seed)
        self._network.drop_head()
