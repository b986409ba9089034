"""A network cut before its classifier: it gives features, and maps of where they came from."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray

from covote.core.files import new_folder
from covote.imaging.likeness import Fingerprints
from covote.ml.checkpoints import load_network, save_checkpoint
from covote.ml.devices import choose_device, memory_advice
from covote.ml.finetuning.soft import train_on_soft_labels
from covote.ml.heads import Head
from covote.ml.scoring import Reading, stream

_VALUES, _MAPS, _FINGERPRINTS = "features.npy", "maps.npy", "fingerprints.npy"


@dataclass(frozen=True)
class PictureEmbeddings:
    """What a backbone made of some pictures."""

    features: NDArray[np.float32]  # (picture, feature)
    maps: NDArray[np.float16] | None  # (picture, feature, row, column), on disk
    fingerprints: Fingerprints


class Backbone:
    def __init__(self, model: str, device: str = "auto") -> None:
        self._network = load_network(model)
        self._network.drop_head()
        self._network.place_on(choose_device(device))
        self.name = self._network.name

    @cached_property
    def has_maps(self) -> bool:
        """Whether its features are the means of maps, as a ResNet's are and a ViT's are not."""
        picture = torch.linspace(0, 1, 3 * 32 * 32, device=self._network.device)
        with self._pooling() as pooled, torch.no_grad():
            features = self._network(picture.view(1, 3, 32, 32))
        if len(pooled) != 1 or pooled[0].shape[:-2] != features.shape:
            return False
        return torch.allclose(pooled[0].mean(dim=(2, 3)), features, rtol=1e-3, atol=1e-4)

    def look(self, pictures: Sequence[Path], maps_file: Path | None = None) -> PictureEmbeddings:
        """Run the pictures through. Maps can outgrow memory, so they need a file."""
        features, maps, marks = [], None, Fingerprints.blank(len(pictures))
        keeps_maps = maps_file is not None and self.has_maps
        with memory_advice(), self._pooling() as pooled:
            for rows, outputs, fingerprints in stream(self._network, pictures, Reading()):
                features.append(outputs.cpu())
                marks.rows[rows] = fingerprints.rows
                if keeps_maps:
                    if maps is None:
                        shape = (len(pictures), *pooled[0].shape[1:])
                        maps = np.lib.format.open_memmap(str(maps_file), "w+", np.float16, shape)
                    maps[rows] = pooled[0].cpu().numpy()
                pooled.clear()
        return PictureEmbeddings(torch.cat(features).numpy(), maps, marks)

    def look_once(self, pictures: Sequence[Path], cache: Path) -> PictureEmbeddings:
        """Like `look`, but kept under `cache` for as long as weights and pictures are the same."""
        key = hashlib.sha256()
        for weights in self._network.state_dict().values():
            key.update(weights.cpu().numpy().tobytes())
        for picture in pictures:
            key.update(picture.read_bytes())
        folder = cache / key.hexdigest()[:16]
        if not folder.exists():
            with new_folder(folder) as draft:
                embeddings = self.look(pictures, draft / _MAPS)
                np.save(draft / _VALUES, embeddings.features)
                np.save(draft / _FINGERPRINTS, embeddings.fingerprints.rows)
                del embeddings  # Windows cannot move a file that is mapped
        maps = np.load(folder / _MAPS, "r") if self.has_maps else None
        return PictureEmbeddings(
            np.load(folder / _VALUES), maps, Fingerprints(np.load(folder / _FINGERPRINTS))
        )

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
        self, folder: Path, name: str, head: Head, classes: list[str], seen: Fingerprints, seed: int
    ) -> None:
        """Write a checkpoint for `covote score`, with `head` on top."""
        self._network.set_head(head.as_layer(), classes)
        self._network.name = name
        self._network.seen += seen
        save_checkpoint(self._network, folder, [], seed)
        self._network.drop_head()

    @contextmanager
    def _pooling(self) -> Iterator[list[torch.Tensor]]:
        """Yield a list that collects whatever enters the network's pooling layer."""
        pooled: list[torch.Tensor] = []
        layer = next(
            (one for name, one in self._network.named_modules() if name.endswith("global_pool")),
            torch.nn.Identity(),
        )
        with layer.register_forward_pre_hook(lambda _, inputs: pooled.append(inputs[0])):
            yield pooled
