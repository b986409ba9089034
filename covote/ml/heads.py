"""The quick head: logistic regression on a network's frozen features."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn
from torch.nn.functional import cross_entropy

# The prior variance of a weight, for features of unit variance: scikit-learn's C.
PRIOR_VARIANCE = 0.1


def fit_head(features: torch.Tensor, targets: torch.Tensor, rough: bool = False) -> nn.Linear:
    """Fit (picture, feature) to `targets`, which are (picture, class) and may be soft.

    The layer takes raw features, so it can go straight into `Network.set_head`. A `rough` fit
    takes a third of the time, and its probabilities are good to about 0.01.
    """
    centre = features.mean(dim=0)
    spread = (features - centre).std().clamp_min(1e-6)
    standard = (features - centre) / spread
    head = nn.Linear(features.shape[1], targets.shape[1])
    for parameter in head.parameters():
        nn.init.zeros_(parameter)
    optimiser = torch.optim.LBFGS(
        head.parameters(),
        max_iter=200,
        line_search_fn="strong_wolfe",
        history_size=10 if rough else 100,
        tolerance_change=1e-6 if rough else 1e-9,
    )

    def penalised_loss() -> torch.Tensor:
        optimiser.zero_grad()
        # A wide prior on the biases keeps that of a class with no pictures finite.
        penalty = head.weight.square().sum() / PRIOR_VARIANCE + head.bias.square().sum() / 100
        loss = cross_entropy(head(standard), targets.float()) + penalty / (2 * len(features))
        torch.autograd.backward(loss)
        return loss.detach()

    optimiser.step(penalised_loss)  # type: ignore[no-untyped-call]
    optimiser.zero_grad()  # or fine-tuning's first step would add to the last gradient
    with torch.no_grad():
        head.weight.div_(spread)
        head.bias.sub_(head.weight @ centre)
    return head


@dataclass(frozen=True)
class Head:
    """A linear layer as arrays, for callers that know no torch."""

    weights: NDArray[np.float32]  # (class, feature)
    biases: NDArray[np.float32]

    @classmethod
    def fit(cls, features: NDArray[np.float32], targets: NDArray[np.float64]) -> Self:
        """A row's sum in `targets` is its weight, and a row of zeros is left out."""
        taught = targets.any(axis=1)
        inputs, wanted = torch.tensor(features[taught]), torch.tensor(targets[taught])
        return cls.of(fit_head(inputs, wanted, rough=True))

    @classmethod
    def of(cls, layer: nn.Linear) -> Self:
        return cls(layer.weight.detach().cpu().numpy(), layer.bias.detach().cpu().numpy())

    def logits(self, features: NDArray[np.float32]) -> NDArray[np.float64]:
        return np.asarray(features @ self.weights.T + self.biases, np.float64)

    def as_layer(self) -> nn.Linear:
        layer = nn.Linear(self.weights.shape[1], len(self.biases))
        layer.load_state_dict(
            {"weight": torch.tensor(self.weights), "bias": torch.tensor(self.biases)}
        )
        return layer
