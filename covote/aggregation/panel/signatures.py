"""What each true class does to the models' scores: a Gaussian with a mean for each class.

The covariance spans all models at once, so copies of a model count as one, and a model that
mistakes every cat for a dog in the same way is read correctly.
"""

import numpy as np

from covote.aggregation.evidence import Floats
from covote.aggregation.panel.softmax import blocks

MOST_DIMENSIONS = 1024  # models × classes
PRIOR_ITEMS_A_CLASS = 100.0
PRIOR_ITEMS = 2000.0


class Signatures:
    def __init__(self, logits: Floats, observed: Floats) -> None:
        """`logits` is (model, class, item); `observed` is 1 for items to learn from, else 0."""
        self.models, self.classes, self.items = logits.shape
        self.observed, self.size = observed, float(observed.sum())
        # All of an easy item's logits are large. Evening that out brings them closer to Gaussian.
        spread = np.sqrt(np.einsum("mki,mki->mi", logits, logits) / self.classes)
        self.scores = (logits / np.sqrt(spread[:, None] + 0.1)).reshape(-1, self.items)
        self.scores -= (self.scores @ observed / self.size)[:, None]
        self.scatter = np.zeros((len(self.scores), len(self.scores)))
        for block in blocks(self.items, len(self.scores)):
            seen = self.scores[:, block] * observed[block]
            self.scatter += seen @ seen.T

    def log_likelihood(self, belief: Floats, out: Floats) -> None:
        """Learn from beliefs (class, item), and write log P(scores | class) up to a constant."""
        taught = np.multiply(belief, self.observed, out=out)
        sizes = taught.sum(axis=1, dtype=float) + 1e-3
        means = self.scores @ taught.T / sizes
        within = (self.scatter - (means * sizes) @ means.T) / self.size
        means = self._shrunk_means(means, sizes)
        precision = np.linalg.inv(self._shrunk_covariance(within)).astype(np.float32)
        means = means.astype(np.float32)
        slopes = precision @ means
        offsets = 0.5 * (slopes * means).sum(axis=0)[:, None]
        pull = 1 / (sizes + PRIOR_ITEMS_A_CLASS).astype(np.float32)[:, None]
        for block in blocks(self.items, len(self.scores)):
            said = slopes.T @ self.scores[:, block] - offsets
            # An item draws its class's mean towards itself, and so would vouch for itself.
            residual = self.scores[:, block] - means @ belief[:, block]
            leverage = np.einsum("di,di->i", precision @ residual, residual)
            said -= taught[:, block] * pull * leverage
            np.subtract(said, said.mean(axis=0), out=out[:, block])

    def _shrunk_means(self, means: Floats, sizes: Floats) -> Floats:
        """Shrink towards models that raise the true class's score, each by its own amount."""
        pattern = np.eye(self.classes) - (sizes / sizes.sum())[:, None]
        pattern -= pattern.mean(axis=0)
        by_model = means.reshape(self.models, self.classes, self.classes)
        rise = (by_model * pattern).sum(axis=1) @ sizes / ((pattern**2).sum(axis=0) @ sizes + 1e-9)
        plain = (rise[:, None, None] * pattern).reshape(means.shape)
        return np.asarray(plain + (means - plain) * sizes / (sizes + PRIOR_ITEMS_A_CLASS))

    def _shrunk_covariance(self, within: Floats) -> Floats:
        """Shrink towards models that are correlated with each other in every class alike."""
        shape = (self.models, self.classes) * 2
        between = np.einsum("akbk->ab", within.reshape(shape)) / (self.classes - 1)
        plain = np.kron(between, np.eye(self.classes))
        shrunk = plain + (within - plain) * self.size / (self.size + PRIOR_ITEMS)
        total = self.scatter.diagonal().reshape(self.models, -1).mean(axis=1) / self.size
        return np.asarray(shrunk + np.diag(np.repeat(1e-3 * total + 1e-6, self.classes)))
