"""Linear discriminant analysis of the scores: a Gaussian with a mean for each true class.

The covariance spans all models at once, so copies of a model count as one, and a model that
mistakes every cat for a dog in the same way is read correctly. A lone model that gives only
labels is far from Gaussian, and gets a confusion matrix instead.
"""

from dataclasses import dataclass

import numpy as np

from covote.aggregation.evidence import Floats
from covote.aggregation.panel.softmax import blocks

MAX_DIMENSIONS = 1024  # models × classes
MAX_CLASSES = 500  # With more, the items that teach it never outweigh the prior of a class's mean.
MIN_ITEMS = 30
# The weights of the priors: for a class's mean, the covariance, and a row of a confusion matrix.
PRIOR_ITEMS_A_CLASS = 100.0
PRIOR_ITEMS_A_DIMENSION, MIN_PRIOR_ITEMS = 30.0, 2000.0
PRIOR_LABELS_A_CLASS = 10.0


def is_learnable(models: int, classes: int, items: int) -> bool:
    return models * classes <= MAX_DIMENSIONS and classes <= MAX_CLASSES and items >= MIN_ITEMS


@dataclass(frozen=True)
class Discriminant:
    slopes: Floats  # (class, model × class)
    offsets: Floats  # (class, 1)

    def logits(self, scores: Floats) -> Floats:
        """Return log P(scores | class) up to a constant and a scale, from (model, class, item)."""
        return np.asarray(self.slopes @ _evened(scores) + self.offsets)


class DiscriminantFit:
    def __init__(self, scores: Floats) -> None:
        """`scores` holds standardised log scores (model, class, item)."""
        self.models, self.classes, self.items = scores.shape
        self.scores = _evened(scores)
        self.centre = self.scores.mean(axis=1, keepdims=True)
        self.scores -= self.centre
        self.scatter = (self.scores @ self.scores.T).astype(float)

    def update(self, posterior: Floats, out: Floats) -> Discriminant:
        """Learn from a posterior (class, item), and write each item's leave-one-out logits."""
        sizes = posterior.sum(axis=1, dtype=float) + 1e-3
        means = self.scores @ posterior.T / sizes
        within = (self.scatter - (means * sizes) @ means.T) / self.items
        means = self._shrunk_means(means, sizes).astype(np.float32)
        precision = np.linalg.inv(self._shrunk_covariance(within)).astype(np.float32)
        slopes = precision @ means
        offsets = -0.5 * (slopes * means).sum(axis=0)[:, None]
        pull = 1 / (sizes + PRIOR_ITEMS_A_CLASS).astype(np.float32)[:, None]
        for block in blocks(self.items, len(self.scores)):
            said = slopes.T @ self.scores[:, block] + offsets
            # An item draws its class's mean towards itself, and so would vouch for itself.
            residual = self.scores[:, block] - means @ posterior[:, block]
            leverage = np.einsum("di,di->i", precision @ residual, residual)
            said -= posterior[:, block] * pull * leverage
            np.subtract(said, said.mean(axis=0), out=out[:, block])
        scale = np.float32(out.std() + 1e-6)
        out /= scale
        return Discriminant(slopes.T / scale, (offsets - slopes.T @ self.centre) / scale)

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
        prior_items = max(MIN_PRIOR_ITEMS, PRIOR_ITEMS_A_DIMENSION * len(within))
        shrunk = plain + (within - plain) * self.items / (self.items + prior_items)
        total = self.scatter.diagonal().reshape(self.models, -1).mean(axis=1) / self.items
        return np.asarray(shrunk + np.diag(np.repeat(1e-3 * total + 1e-5, self.classes)))


class ConfusionFit:
    """The discriminant of one model that gives only labels: the log of its confusion matrix."""

    def __init__(self, scores: Floats) -> None:
        evened = _evened(scores)
        self.label, self.rise = evened.argmax(axis=0), np.ptp(evened[:, 0])

    def update(self, posterior: Floats, out: Floats) -> Discriminant:
        """Learn from a posterior (class, item), and write each item's leave-one-out logits."""
        classes = len(posterior)
        counts = np.array([np.bincount(self.label, row, classes) for row in posterior])
        # The prior has the model's accuracy in every class, and its usual wrong answers.
        accuracy = (counts.trace() + 1) / (counts.sum() + 2)
        prior = (counts.sum(axis=0) - counts.diagonal() + 1) * (1 - np.eye(classes))
        prior *= (1 - accuracy) / prior.sum(axis=1, keepdims=True)
        np.fill_diagonal(prior, accuracy)
        counts += PRIOR_LABELS_A_CLASS * prior
        sizes = counts.sum(axis=1, keepdims=True)
        for block in blocks(len(self.label), classes):
            itself = posterior[:, block]
            said = np.log((counts[:, self.label[block]] - itself) / (sizes - itself))
            out[:, block] = said - said.mean(axis=0)
        scale = np.float32(out.std() + 1e-6)
        out /= scale
        table = (np.log(counts / sizes) / scale).astype(np.float32)
        return Discriminant(table / self.rise, table.mean(axis=1, keepdims=True))


def discriminant_fit(scores: Floats) -> DiscriminantFit | ConfusionFit:
    """Return the fit that suits standardised log scores (model, class, item)."""
    if len(scores) == 1:
        top, bottom = scores[0].max(axis=0), scores[0].min(axis=0)
        if np.ptp(top) < 1e-4 < top[0] and ((scores[0] > bottom).sum(axis=0) == 1).all():
            return ConfusionFit(scores)
    return DiscriminantFit(scores)


def _evened(scores: Floats) -> Floats:
    """All of an easy item's logits are large. Evening that out brings them closer to Gaussian."""
    models, classes, items = scores.shape
    spread = np.sqrt(np.einsum("mki,mki->mi", scores, scores) / classes)
    return np.asarray(scores / np.sqrt(spread[:, None] + 0.025)).reshape(models * classes, items)
