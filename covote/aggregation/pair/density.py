"""The log posterior density of the parameters alone, and its gradient."""

import numpy as np

from covote.aggregation.pair.beliefs import normalised
from covote.aggregation.pair.data import Array, PairData
from covote.aggregation.pair.latent import LatentAnswers
from covote.aggregation.pair.observed import ObservedScores
from covote.aggregation.pair.parameters import Layout, Parameters

CLASS_RESOLUTION = 16  # At effort 1, a class with a belief over 1/16 is always summed.


class Density:
    """A smooth, repeatable estimate, which is most accurate about the point `near`.

    Latent scores are integrated out with about `effort` blocks of draws an item. For an item
    without gold, the sum over classes takes every likely one, and a weighted sample of the rest.
    """

    def __init__(
        self, data: PairData, near: Array, belief: Array, effort: int, rng: np.random.Generator
    ) -> None:
        """`belief` is a rough (item, class) posterior, which says where draws are best spent."""
        self.layout = Layout(data)
        self._anchor, self._tilt = near, np.zeros_like(near)
        self._observed = ObservedScores(data) if data.observed else None
        self._latent = None
        share = np.tile(data.class_prior, (len(data.gold), 1))
        share[data.known] = np.eye(data.classes)[data.gold[data.known]]
        if data.latent:
            parameters = self.layout.unpack(near)[0]
            chance = np.clip(CLASS_RESOLUTION * effort * belief, 1e-12, 1)
            # Systematic sampling: each class is kept with its chance, and their number is steady.
            reached = np.floor(chance.cumsum(axis=1) + rng.random((len(chance), 1)))
            kept = (np.diff(reached, axis=1, prepend=0) > 0) | (chance == 1)
            share *= kept / chance
            self._item, self._truth = cases = np.nonzero(share)
            blocks = effort * (belief / chance)[cases]
            self._latent = LatentAnswers(data, *cases, blocks, int(rng.integers(2**62)))
            self._latent.adapt(parameters)
        with np.errstate(divide="ignore"):
            self._log_share = np.log(share)

    def match(self, finer: "Density", x: Array) -> None:
        """Take on a finer estimate's slope at x.

        The error of integration is nearly linear across the posterior, so this buys most of the
        finer accuracy with one evaluation. The tilt levels off, lest it outweigh a flat tail.
        """
        self._anchor, self._tilt = x, np.zeros_like(x)
        self._tilt = finer.slope(x) - self.slope(x)

    def redraw(self) -> None:
        """Use other draws of the latent scores from now on."""
        if self._latent:
            self._latent.seed += 1

    def value(self, x: Array) -> float:
        parameters, prior = self.layout.unpack(x)
        prior += self._tilt @ np.tanh(x - self._anchor)
        return prior + float(normalised(self._joint(parameters, False))[1].sum())

    def value_and_slope(self, x: Array) -> tuple[float, Array]:
        parameters, prior = self.layout.unpack(x)
        belief, likelihood = normalised(self._joint(parameters, True))
        gradient = Parameters.zeros(self.layout.classes)
        if self._observed:
            self._observed.backward(parameters, belief, gradient)
        if self._latent:
            self._latent.backward(parameters, belief[self._item, self._truth], gradient)
        away = np.tanh(x - self._anchor)
        value = prior + float(likelihood.sum() + self._tilt @ away)
        return value, self.layout.slope(x, gradient) + self._tilt * (1 - away**2)

    def slope(self, x: Array) -> Array:
        return self.value_and_slope(x)[1]

    def _joint(self, parameters: Parameters, with_gradient: bool) -> Array:
        joint: Array = self._log_share + (
            self._observed.forward(parameters) if self._observed else 0
        )
        if self._latent:
            joint[self._item, self._truth] += self._latent.forward(parameters, with_gradient)
        return joint
