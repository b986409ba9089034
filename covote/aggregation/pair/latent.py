"""The likelihood of labels and ratings, as the kernel's cells."""

import numpy as np

from covote.aggregation.evidence import NONE, Ints
from covote.aggregation.pair import kernel, lattice
from covote.aggregation.pair.data import MAX_LEVELS, Array, PairData
from covote.aggregation.pair.kernel import LOWER, NOISE, RHO, SPREAD, UPPER, Floats
from covote.aggregation.pair.parameters import Parameters

MAX_SHIFT = 4.0
MAX_BLOCKS_TO_ADAPT = 2
POOLING = 0.75  # A shared cell's draws grow as this power of its cases.


class LatentAnswers:
    """log P(answers | class, observed scores) for a list of cases, each an item and a class.

    Without observed scores, cases with the same answers share a cell, and pool their draws.
    """

    def __init__(
        self, data: PairData, item: Ints, truth: Ints, blocks: Array, rng: np.random.Generator
    ) -> None:
        members = [data.members[row] for row in data.latent]
        label = np.stack([member.label[item] for member in members], axis=1)
        level = np.stack([member.level[item] for member in members], axis=1)
        self._scores = data.observed[1][item].astype(np.float32) if data.observed else None
        self._cell = np.arange(len(item))
        if self._scores is None:
            if not data.per_class:
                truth, label = _anonymous(truth, label)
            digits = (truth, *label.T, *(level.T + 1))
            keys = np.ravel_multi_index(digits, [max(data.classes, MAX_LEVELS + 1)] * len(digits))
            _, first, self._cell = np.unique(keys, return_index=True, return_inverse=True)
            truth, label, level = truth[first], label[first], level[first]
        pooled = np.bincount(self._cell, blocks)
        if self._scores is None and data.per_class:
            # Most cells then hold one rare mistake, and are the hardest to integrate.
            shares = pooled**POOLING
            pooled = shares * pooled.sum() / shares.sum()
        self._blocks = np.maximum(np.ceil(pooled), 1).astype(np.int64)
        self._truth, self._label = truth, label.astype(np.uint64)
        self._cells, self._rows = np.arange(len(truth)), np.arange(len(members))
        rows = self._cells[:, None] * len(members) + self._rows
        self._on_class = rows * data.classes + truth[:, None]  # Places in the flattened means.
        edge = np.stack([np.maximum(level, 0), np.where(level == NONE, MAX_LEVELS, level + 1)], -1)
        self._edge = edge + (MAX_LEVELS + 1) * self._rows[:, None]
        self._shift = np.zeros((*label.shape, data.classes + 1), np.float32)
        coordinates = np.arange(self._shift[0].size, dtype=np.uint32)
        self._slot = np.tile(coordinates, len(truth)).reshape(self._shift.shape)
        self._rng = rng
        self.redraw()

    def redraw(self) -> None:
        """Use other draws of the latent scores from now on."""
        self._phase = self._rng.integers(2**32, size=self._shift.shape, dtype=np.uint32)

    def adapt(self, parameters: Parameters, rounds: int = 3) -> None:
        """Centre each cell's draws on the latent scores that explain its answers."""
        classes, blocks = parameters.a.shape[1], self._blocks
        self._blocks = np.minimum(blocks, max(MAX_BLOCKS_TO_ADAPT, 1024 // len(blocks)))
        for _ in range(rounds):
            self.forward(parameters, with_gradient=True)
            self.redraw()  # The draws that chose a proposal must not also be weighed by it.
            # By Stein's identity, a normal deviate's posterior mean is a slope that we have.
            by_mean, extras = self._gradients[..., :classes], self._gradients[..., classes:]
            shift = np.empty_like(self._shift)
            shift[..., :classes] = by_mean * self._spread[:, None]
            if len(self._rows) == 2:
                shift[:, 0, :classes] += parameters.rho * by_mean[:, 1]
            shift[..., -1] = -(extras[..., LOWER] + extras[..., UPPER]) * self._noise
            self._shift = np.clip(shift, -MAX_SHIFT, MAX_SHIFT)
            # The coordinates that matter most get the lattice's best dimensions.
            standing = self._shift.copy()
            standing[..., :classes] += self._mean - self._mean.mean(axis=2, keepdims=True)
            rated = self._edge[..., 1] - self._edge[..., 0] == 1
            standing[..., -1] = np.where(rated, 1.5, -np.inf)
            np.put_along_axis(standing, self._label[..., None].astype(int), np.inf, axis=2)
            order = np.argsort(-standing.reshape(len(shift), -1), axis=1)
            ranks = np.arange(order.shape[1], dtype=np.uint32)
            np.put_along_axis(self._slot.reshape(order.shape), order, ranks, axis=1)
        self._blocks = blocks

    def forward(self, parameters: Parameters, with_gradient: bool = False) -> Array:
        """Return the log probability of each case."""
        count, rho = len(self._rows), float(parameters.rho[0])
        self._mean = self._means(parameters)
        self._spread = np.array([1, np.sqrt(1 - rho**2)], np.float32)[2 - count :]
        self._noise = (1 / parameters.delta[:count]).astype(np.float32)
        cells, _, classes = self._mean.shape
        self._gradients = np.zeros(
            (cells * with_gradient, count, classes + kernel.EXTRAS), np.float32
        )
        log_probability = np.empty(cells)
        uniform, normal = lattice.tables()
        kernel.integrate(
            self._mean,
            self._label,
            parameters.edges.astype(np.float32).take(self._edge),
            self._noise,
            self._spread,
            np.float32(rho),
            self._shift,
            self._slot,
            self._blocks,
            self._phase,
            uniform,
            normal,
            log_probability,
            self._gradients,
        )
        return log_probability.take(self._cell)

    def backward(self, parameters: Parameters, class_probs: Array, gradient: Parameters) -> None:
        """Add the slope of the last `forward`, weighted by each case's belief."""
        count, classes, rho = len(self._rows), parameters.a.shape[1], float(parameters.rho[0])
        gradients, weights = self._gradients, np.bincount(self._cell, class_probs)
        sums = np.tensordot(weights, gradients, 1)
        for row in range(count):
            on_truth = weights * gradients[self._cells, row, self._truth]
            on_class = np.bincount(self._truth, on_truth, classes)
            off_class = sums[row, :classes] - on_class
            gradient.a[row] += on_class
            gradient.b[row] += off_class
        by_edge = np.ravel(gradients[..., classes + LOWER : classes + UPPER + 1].T * weights)
        gradient.edges += np.bincount(self._edge.T.ravel(), by_edge, gradient.edges.size).reshape(
            2, -1
        )
        totals = sums[:, classes:]
        gradient.delta[:count] -= totals[:, NOISE] * self._noise**2
        gradient.rho += totals[-1, RHO] - totals[-1, SPREAD] * rho / np.sqrt(1 - rho**2)
        if self._scores is not None:
            by_scores = weights @ np.einsum("ij,ij->i", gradients[:, 0, :classes], self._scores)
            sigma = parameters.sigma[1]
            by_rho = (by_scores - on_class @ parameters.a[1] - off_class @ parameters.b[1]) / sigma
            gradient.rho += by_rho
            gradient.sigma[1] -= by_rho * rho / sigma
            gradient.a[1] -= on_class * rho / sigma
            gradient.b[1] -= off_class * rho / sigma

    def _means(self, parameters: Parameters) -> Floats:
        """Return the latent scores' means as (cell, member, class), given any observed scores."""
        a, b = parameters.a[self._rows], parameters.b[self._rows]
        if self._scores is None:
            means = np.zeros((len(self._cells), *b.shape), np.float32)
        else:
            pull = parameters.rho[0] / parameters.sigma[1]
            means = self._scores[:, None] * np.float32(pull)
            a, b = a - pull * parameters.a[1], b - pull * parameters.b[1]
        means += b.astype(np.float32)
        means.ravel()[self._on_class] += (a - b).T.astype(np.float32).take(self._truth, axis=0)
        return means


def _anonymous(truth: Ints, label: Ints) -> tuple[Ints, Ints]:
    """Number classes by first appearance, since only their pattern matters when they are alike."""
    renamed = (label != truth[:, None]).astype(np.intp)
    if label.shape[1] == 2:
        renamed[:, 1] += renamed.all(axis=1) & (label[:, 0] != label[:, 1])
    return np.zeros_like(truth), renamed
