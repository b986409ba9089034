"""The likelihood of observed scores, which is normal and needs no integration."""

import numpy as np

from covote.aggregation.pair.data import Array, PairData
from covote.aggregation.pair.parameters import Parameters


class ObservedScores:
    """log p(scores | class) for the one or two members whose scores are seen.

    Gold items enter through a few sums, so a step costs the same however many there are.
    """

    def __init__(self, data: PairData) -> None:
        self._rows = list(data.observed)
        scores = np.stack(list(data.observed.values()))
        match = np.eye(data.classes)[data.gold[data.known]]
        self._items, self._size = len(data.gold), len(data.gold) * data.free_scores
        self._unknown = scores[:, data.unknown].transpose(0, 2, 1).copy()  # (member, class, item)
        self._sums, self._products = scores.sum(axis=1), np.einsum("mij,nij->mn", scores, scores)
        self._gold_counts = match.sum(axis=0)
        self._gold_sums = np.einsum("mij,ij->mj", scores[:, data.known], match)

    def forward(self, parameters: Parameters) -> tuple[float, Array]:
        """Return the part that no unknown class affects, and the rest as (unknown item, class)."""
        rows, count = self._rows, len(self._rows)
        sigma, b = parameters.sigma[rows, None], parameters.b[rows]
        rho = float(parameters.rho[0]) if count == 2 else 0.0
        self._precision = np.array([[1, -rho], [-rho, 1]])[:count, :count] / (1 - rho**2)
        self._lift = lift = (parameters.a[rows] - b) / sigma
        about_b = self._products - self._sums @ b.T - b @ (self._sums - self._items * b).T
        self._squares = about_b / (sigma * sigma.T)
        # Calling class j the true one adds a term that is linear in the scores for j.
        gradient = self._precision @ lift / sigma
        offset = -(gradient * (b + sigma * lift / 2)).sum(axis=0)
        scale = self._size * (np.log(sigma).sum() + np.log1p(-(rho**2)) / 2)
        shared = (gradient * self._gold_sums).sum() + offset @ self._gold_counts
        shared -= (self._precision * self._squares).sum() / 2 + scale
        return float(shared), np.einsum("mji,mj->ji", self._unknown, gradient).T + offset

    def backward(self, parameters: Parameters, class_probs: Array, gradient: Parameters) -> None:
        """Add the slope of the last `forward`, weighted by (unknown item, class) beliefs."""
        rows, lift, precision = self._rows, self._lift, self._precision
        sigma, b = parameters.sigma[rows, None], parameters.b[rows]
        counts, size = self._gold_counts + class_probs.sum(axis=0), self._size
        sums = self._gold_sums + np.einsum("mji,ij->mj", self._unknown, class_probs)
        matched = (sums - counts * b) / sigma
        on_class = matched - counts * lift
        gradient.a[rows] += precision @ on_class / sigma
        gradient.b[rows] += precision @ ((self._sums - self._items * b) / sigma - matched) / sigma
        scatter = self._squares - matched @ lift.T - lift @ on_class.T
        gradient.sigma[rows] += (np.diag(precision @ scatter) - size) / sigma[:, 0]
        if len(rows) == 2:
            gradient.rho += (precision @ scatter @ precision - size * precision)[0, 1]
