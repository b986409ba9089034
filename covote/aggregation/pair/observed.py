"""The likelihood of observed scores, which is normal and needs no integration."""

import numpy as np

from covote.aggregation.pair.data import Array, PairData
from covote.aggregation.pair.parameters import Parameters


class ObservedScores:
    """log p(scores | class) for the one or two members whose scores are seen."""

    def __init__(self, data: PairData) -> None:
        self._rows = list(data.observed)
        self._scores = np.stack(list(data.observed.values()))

    def forward(self, parameters: Parameters) -> Array:
        """Return (item, class), up to a constant."""
        rows, (count, _, classes) = self._rows, self._scores.shape
        sigma, b = parameters.sigma[rows], parameters.b[rows]
        rho = float(parameters.rho[0]) if count == 2 else 0.0
        self._precision = np.array([[1, -rho], [-rho, 1]])[:count, :count] / (1 - rho**2)
        self._standard = u = (self._scores - b[:, None]) / sigma[:, None, None]
        self._lift = lift = (parameters.a[rows] - b) / sigma[:, None]
        weighed = self._precision @ lift
        squares = np.einsum("mn,mni->i", self._precision, np.einsum("mij,nij->mni", u, u))
        scale = classes * (np.log(sigma).sum() + np.log1p(-(rho**2)) / 2)
        matched = np.einsum("mij,mj->ij", u, weighed) - (lift * weighed).sum(axis=0) / 2
        return np.asarray(matched - (squares / 2 + scale)[:, None])

    def backward(self, parameters: Parameters, belief: Array, gradient: Parameters) -> None:
        """Add the slope of the last `forward`, weighted by the (item, class) beliefs."""
        rows, u, lift, precision = self._rows, self._standard, self._lift, self._precision
        sigma, counts = parameters.sigma[rows], belief.sum(axis=0)
        matched = np.einsum("mij,ij->mj", u, belief)
        on_class = matched - counts * lift
        gradient.a[rows] += precision @ on_class / sigma[:, None]
        gradient.b[rows] += precision @ (u.sum(axis=1) - matched) / sigma[:, None]
        scatter = np.einsum("mij,nij->mn", u, u) - matched @ lift.T - lift @ on_class.T
        gradient.sigma[rows] += (np.diag(precision @ scatter) - belief.size) / sigma
        if len(rows) == 2:
            gradient.rho += (precision @ scatter @ precision - belief.size * precision)[0, 1]
