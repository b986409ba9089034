"""Kernel features of the embeddings, by Nyström's method, which is linear in the items."""

from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np
from scipy.linalg import eigh

from covote.aggregation.evidence import Embeddings, Floats, Ints
from covote.aggregation.panel.softmax import blocks, thinned

MAX_LANDMARKS, MAX_FEATURES = 1024, 512
MAX_SCALE_RATIO = 4.0  # Between a column's spread and the median column's.
MIN_COLUMNS_FOR_ANGLES = 32  # With fewer, a vector's length is too large a part of what it says.
BANDWIDTH = 0.7  # The kernel is exp(-BANDWIDTH · squared distance), between vectors of length 1.
# Two items are near-duplicates within this part of the usual squared distance to a tenth neighbour.
DUPLICATE_WITHIN, NEIGHBOUR, MAX_COMPARED = 0.2, 10, 1000
_ROWS = 100  # `blocks` then gives 2,500 rows at once.


@dataclass(frozen=True)
class FeatureMap:
    centre: Floats  # (column,)
    scale: Floats  # (column,)
    landmarks: Floats  # (landmark, column)
    projection: Floats  # (landmark, feature) onto the kernel's principal components.

    def normalised(self, values: Floats) -> Floats:
        return _normalised(values, self.centre, self.scale)

    def apply(self, values: Floats) -> Floats:
        """Turn embeddings (item, column) into features (item, feature)."""
        features = np.empty((len(values), self.projection.shape[1]), np.float32)
        for block in blocks(len(values), _ROWS):
            kernel = _kernel(self.normalised(values[block]), self.landmarks)
            np.matmul(kernel, self.projection, out=features[block])
        return features


@dataclass(frozen=True)
class KernelFeatures:
    """What the classifier needs of a set of embeddings. None of it depends on votes."""

    map: FeatureMap
    values: Floats  # (row, feature)
    variances: Floats  # (feature,) falling.
    order: Ints  # The rows in an order that rests on their values alone, and so on no name.
    duplicate_of: Ints  # (row,) the first row that is nearly the same, which may be itself.


_known: WeakKeyDictionary[Embeddings, KernelFeatures] = WeakKeyDictionary()


def features_of(embeddings: Embeddings) -> KernelFeatures:
    """The result is kept for as long as the embeddings, since folds and refits share them."""
    if embeddings not in _known:
        _known[embeddings] = _features(embeddings.values)
    return _known[embeddings]


def _features(values: Floats) -> KernelFeatures:
    order = np.argsort(values @ np.cos(np.arange(values.shape[1], dtype=np.float32)), kind="stable")
    sample = values[thinned(order, 20_000)].astype(float)
    centre, spread = sample.mean(axis=0).astype(np.float32), sample.std(axis=0)
    varies = spread > 1e-6 * np.abs(centre)
    usual = float(np.median(spread[varies])) if varies.any() else 1.0
    wanted = np.clip(spread, usual / MAX_SCALE_RATIO, usual * MAX_SCALE_RATIO) * varies
    scale = wanted / np.where(varies, spread, 1) / (np.linalg.norm(wanted) or 1)
    scale = scale.astype(np.float32)

    at = np.linspace(0, len(order) - 1, min(len(order), MAX_LANDMARKS)).round().astype(np.intp)
    landmarks = _normalised(values[order[at]], centre, scale)
    sizes, axes = eigh(_kernel(landmarks, landmarks), driver="evd", check_finite=False)
    kept = np.flatnonzero(sizes > 1e-5 * sizes[-1])[::-1][:MAX_FEATURES]
    feature_map = FeatureMap(centre, scale, landmarks, axes[:, kept] / np.sqrt(sizes[kept]))
    return KernelFeatures(
        map=feature_map,
        values=feature_map.apply(values),
        variances=sizes[kept] / len(landmarks),
        order=order,
        duplicate_of=_duplicates(values, order, feature_map),
    )


def _normalised(values: Floats, centre: Floats, scale: Floats) -> Floats:
    points = (values - centre) * scale
    if len(centre) >= MIN_COLUMNS_FOR_ANGLES:
        points /= np.sqrt(np.einsum("ic,ic->i", points, points))[:, None] + np.float32(1e-12)
    return points


def squared_distances(points: Floats, others: Floats) -> Floats:
    distances = points @ (-2 * others.T)
    distances += np.einsum("ic,ic->i", points, points)[:, None]
    distances += np.einsum("ic,ic->i", others, others)
    return np.asarray(np.maximum(distances, 0, out=distances))


def _kernel(points: Floats, landmarks: Floats) -> Floats:
    distances = squared_distances(points, landmarks)
    distances *= np.float32(-BANDWIDTH)
    return np.exp(distances, out=distances)


def _duplicates(values: Floats, order: Ints, feature_map: FeatureMap) -> Ints:
    """Compare items only within the cell of their nearest centre, a bounded number at a time."""
    centres = feature_map.landmarks[:: -(-MAX_LANDMARKS * MAX_COMPARED // len(values))]
    cell = np.concatenate(
        [
            squared_distances(feature_map.normalised(values[order[block]]), centres).argmin(axis=1)
            for block in blocks(len(values), _ROWS)
        ]
    )
    first = np.arange(len(values))
    for number in np.unique(cell):
        members = order[cell == number]
        for rows in np.array_split(members, -(-len(members) // (2 * MAX_COMPARED))):
            points = feature_map.normalised(values[rows])
            distances, within = squared_distances(points, points), 1e-5
            if len(rows) > NEIGHBOUR:
                some = distances[thinned(np.arange(len(rows)), 100)]
                usual = np.median(np.partition(some, NEIGHBOUR, axis=1)[:, NEIGHBOUR])
                within = max(DUPLICATE_WITHIN * float(usual), within)
            np.fill_diagonal(distances, 0)
            first[rows] = rows[(distances <= within).argmax(axis=1)]
    return first
