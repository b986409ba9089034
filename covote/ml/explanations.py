"""Which parts of a picture a linear head rests on.

The head takes what the maps add up to, so every gradient is a row of its weights, and nothing
here needs autograd. `maps` is (feature, row, column), and `weights` is (class, feature).
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from PIL import Image

Floats = NDArray[np.floating]
NO_EVIDENCE = 1e-7  # in place of negative evidence, as in the authors' code


def grad_cam(maps: Floats, weights: Floats, proposal: int) -> Floats:
    """Evidence for the proposed class (Selvaraju et al. 2017), as (1, row, column)."""
    return _evidence(maps, weights[[proposal]])


def deliberative(
    maps: Floats, weights: Floats, probabilities: Floats, proposal: int, rivals: Sequence[int]
) -> Floats:
    """Ambiguity between the proposal and each rival (Wang and Vasconcelos 2019).

    It is the product of the evidence for both classes and for difficulty, whose score is
    1 − p(proposal). Returns (rival, row, column).
    """
    gradient = probabilities @ weights - weights[proposal]
    # The authors clip the gradient. This is the same for maps that are never negative, and
    # unlike that it also suits a transformer's, which have either sign.
    difficulty = np.maximum(maps * gradient[:, None, None], 0).sum(axis=0) + NO_EVIDENCE
    shared = grad_cam(maps, weights, proposal) * _evidence(maps, weights[list(rivals)])
    return np.asarray(shared * difficulty)


def strongest(
    heat: Floats, area: float, size: tuple[int, int], covered: Sequence[float] = (0, 0, 1, 1)
) -> NDArray[np.bool_]:
    """A mask of this share of a picture, where the maps in `heat` are highest.

    `size` is its width and height, and `covered` its place in the maps, from `Preprocessing`.
    """
    together = np.cbrt(heat.sum(axis=0))  # a product's sharp peak would ring when enlarged
    scaled = Image.fromarray((together / together.max()).astype(np.float32))
    left, top, right, bottom = np.multiply(covered, 2 * scaled.size)
    enlarged = np.asarray(scaled.resize(size, Image.Resampling.BICUBIC, (left, top, right, bottom)))
    return np.asarray(enlarged > np.quantile(enlarged, 1 - area))


def _evidence(maps: Floats, weights: Floats) -> Floats:
    return np.asarray(np.maximum(np.tensordot(weights, maps.astype(np.float64), 1), NO_EVIDENCE))
