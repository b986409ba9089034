"""Each picture's features: from the cache if it has them, and otherwise from the network."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import nullcontext, suppress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from covote.core.progress import progress
from covote.imaging.finding import file_digest
from covote.imaging.likeness import Fingerprints
from covote.imaging.threads import ahead
from covote.ml.batches import in_batches
from covote.ml.cache import Embedded, EmbeddingCache
from covote.ml.devices import memory_advice
from covote.ml.maps import recording_maps
from covote.ml.network import Network
from covote.ml.scoring import Reading, stream

BATCHES_A_LOOKUP = 16


class Embedder:
    """For the network's weights as they now are. It drops the network's head."""

    def __init__(self, network: Network, reading: Reading, cache: EmbeddingCache) -> None:
        network.drop_head()
        self._network, self._reading, self._cache = network, reading, cache
        identity = hashlib.sha256(network.base_model.encode())
        for settings in (network.preprocessing, reading.preparation):
            identity.update(settings.model_dump_json().encode())
        for weights in network.state_dict().values():
            identity.update(weights.cpu().numpy().tobytes())
        self._identity = identity.hexdigest()[:16]
        self.computed = 0  # pictures that the cache lacked

    def embed(
        self, pictures: Sequence[Path], with_maps: bool = False
    ) -> Iterator[tuple[int, Embedded]]:
        """Yield each readable picture's row and features, in about their order."""
        size = BATCHES_A_LOOKUP * self._reading.batch_size
        parts = (
            self._embed(pictures, rows, with_maps)
            for rows in in_batches(range(len(pictures)), size)
        )
        return iter(progress((one for part in parts for one in part), "Embedding", len(pictures)))

    def maps(self, picture: Path) -> NDArray[np.float16]:
        """Of a picture that was embedded `with_maps`."""
        return self._cache.maps(self._key(picture))

    def _embed(
        self, pictures: Sequence[Path], rows: Sequence[int], with_maps: bool
    ) -> Iterator[tuple[int, Embedded]]:
        keys = dict(zip(rows, ahead(self._key, (pictures[row] for row in rows)), strict=True))
        known = self._cache.get(list(keys.values()), with_maps)
        yield from ((row, known[key]) for row, key in keys.items() if key in known)
        lacking = [row for row, key in keys.items() if key not in known]
        batches = stream(self._network, [pictures[row] for row in lacking], self._reading, None)
        with memory_advice(), recording_maps(self._network) if with_maps else nullcontext() as maps:
            for places, outputs, fingerprints in batches:
                features = outputs.cpu().numpy()
                mapped = maps().astype(np.float16) if maps else [None] * len(places)
                found = {
                    lacking[place]: Embedded(
                        features[at], fingerprints.rows[at].tobytes(), mapped[at]
                    )
                    for at, place in enumerate(places)
                }
                self._cache.put({keys[row]: one for row, one in found.items()})
                self.computed += len(found)
                yield from found.items()

    def _key(self, picture: Path) -> str:
        with suppress(OSError):  # loading it will say what is wrong
            return f"{self._identity} {file_digest(picture)}"
        return ""


def features_of(
    found: Iterator[tuple[int, Embedded]], count: int
) -> tuple[NDArray[np.float32], Fingerprints]:
    """All of `Embedder.embed`, as (picture, feature). A skipped picture has NaN."""
    features, marks = np.empty((count, 0), np.float32), Fingerprints.blank(count)
    for row, one in found:
        if not features.size:
            features = np.full((count, len(one.features)), np.nan, np.float32)
        features[row], marks.rows[row] = one.features, np.frombuffer(one.fingerprint, np.uint8)
    return features, marks
