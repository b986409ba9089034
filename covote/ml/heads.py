"""The quick head: logistic regression on a network's frozen features."""

import torch
from torch import nn
from torch.nn.functional import cross_entropy

# The prior variance of a weight, for features of unit variance: scikit-learn's C.
PRIOR_VARIANCE = 0.1


def fit_head(features: torch.Tensor, targets: torch.Tensor) -> nn.Linear:
    """Fit (picture, feature) to `targets`, which are (picture, class) and may be soft.

    The layer takes raw features, so it can go straight into `Network.set_head`.
    """
    centre = features.mean(dim=0)
    spread = (features - centre).std().clamp_min(1e-6)
    standard = (features - centre) / spread
    head = nn.Linear(features.shape[1], targets.shape[1])
    for parameter in head.parameters():
        nn.init.zeros_(parameter)
    optimiser = torch.optim.LBFGS(head.parameters(), max_iter=200, line_search_fn="strong_wolfe")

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
