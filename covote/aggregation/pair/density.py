"""The log posterior density of the parameters alone, and its gradient."""

import numpy as np

from covote.aggregation.pair.class_posterior import normalised
from covote.aggregation.pair.data import Array, PairData
from covote.aggregation.pair.latent import LatentAnswers
from covote.aggregation.pair.observed import ObservedScores
from covote.aggregation.pair.parameters import Layout, Parameters
from covote.aggregation.pair.tilt import Tilt

CLASS_RESOLUTION = 16  # At effort 1, a class with a probability over 1/16 is always summed.


class Density:
    """A smooth, repeatable estimate, which is most accurate about the point `near`.

    Latent scores are integrated out with about `effort` blocks of draws an item. For an item
    without gold, the sum over classes takes every likely one, and a weighted sample of the rest.
    """

    def __init__(
        self, data: PairData, near: Array, class_probs: Array, effort: int, rng: np.random.Generator
    ) -> None:
        """`class_probs` is a rough (item, class) posterior, which says where to spend draws."""
        self.layout = Layout(data)
        self._tilts: list[Tilt] = []
        self._observed = ObservedScores(data) if data.observed else None
        self._latent = None
        known, unknown = data.known, data.unknown
        share = np.tile(data.class_prior, (len(unknown), 1))
        if data.latent:
            chance = np.clip(CLASS_RESOLUTION * effort * class_probs[unknown], 1e-12, 1)
            # Systematic sampling: each class is kept with its chance, and their number is steady.
            reached = np.floor(chance.cumsum(axis=1) + rng.random((len(chance), 1)))
            kept = (np.diff(reached, axis=1, prepend=0) > 0) | (chance == 1)
            share *= kept / chance
            # The cases are the gold items, and then each class that was kept for the others.
            self._known, self._kept = len(known), np.nonzero(kept)
            item = np.concatenate([known, unknown[self._kept[0]]])
            truth = np.concatenate([data.gold[known], self._kept[1]])
            blocks = effort * np.append(np.ones(len(known)), (class_probs[unknown] / chance)[kept])
            self._latent = LatentAnswers(data, item, truth, blocks, rng)
            self._latent.adapt(self.layout.unpack(near)[0])
        with np.errstate(divide="ignore"):
            # Column by column, since sums over a few classes are then far quicker.
            self._log_share = np.asfortranarray(np.log(share))

    def match(self, finer: "Density", x: Array) -> None:
        """Take on a finer estimate's gradient at x.

        The error of integration is nearly linear across the posterior, so this buys most of the
        finer accuracy with one evaluation. Only δ may roam too far for a line: above 20 or so the
        data cannot tell one value from another.
        """
        self._tilts.append(Tilt.with_gradient(finer.gradient(x) - self.gradient(x), at=x))

    def match_along(self, finer: "Density", axis: int, points: Array) -> Tilt:
        """Take on a finer estimate's differences between points that ascend along an axis."""
        errors = np.array([finer.value(x) - self.value(x) for x in points])
        self._tilts.append(tilt := Tilt.through(axis, points[:, axis], errors))
        return tilt

    def redraw(self) -> None:
        """Use other draws of the latent scores from now on."""
        if self._latent:
            self._latent.redraw()

    def value(self, x: Array) -> float:
        return self._forward(x, with_gradient=False)[0]

    def value_and_gradient(self, x: Array) -> tuple[float, Array]:
        value, parameters, class_probs = self._forward(x, with_gradient=True)
        gradient = Parameters.zeros(self.layout.classes)
        if self._observed:
            self._observed.backward(parameters, class_probs, gradient)
        if self._latent:
            weights = np.append(np.ones(self._known), class_probs[self._kept])
            self._latent.backward(parameters, weights, gradient)
        tilt = sum(tilt.gradient(x) for tilt in self._tilts)
        return value, self.layout.gradient(x, gradient) + tilt

    def gradient(self, x: Array) -> Array:
        return self.value_and_gradient(x)[1]

    def _forward(self, x: Array, with_gradient: bool) -> tuple[float, Parameters, Array]:
        """Return the log density, the parameters and the class posterior of items without gold."""
        parameters, value = self.layout.unpack(x)
        value += sum(tilt.value(x) for tilt in self._tilts)
        joint = self._log_share.copy("F")
        if self._observed:
            shared, by_class = self._observed.forward(parameters)
            value += shared
            joint += by_class
        if self._latent:
            answers = self._latent.forward(parameters, with_gradient)
            value += answers[: self._known].sum()
            joint[self._kept] += answers[self._known :]
        class_probs, likelihood = normalised(joint)
        return float(value + likelihood.sum()), parameters, class_probs
