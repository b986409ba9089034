"""A model's scores on a common scale, so that no temperature matters."""

from dataclasses import dataclass

import numpy as np

from covote.aggregation.evidence import Floats, Ints, Scores
from covote.aggregation.panel.softmax import blocks, thinned

MAX_ZERO = 0.01
MAX_DEPTH = 4.5  # Under the top class, as a multiple of the mean depth.
MAX_SAMPLE_CELLS = 1_000_000


@dataclass(frozen=True)
class Scaling:
    zero: float  # A zero was rounded away, so it is put just under the smallest other score.
    depth: float  # The most that a log score lies under its item's top one.
    spread: float

    @classmethod
    def of(cls, scores: Scores) -> "Scaling":
        values = scores.values
        zero = min(max(float(values.min(where=values > 0, initial=1)) / 2, 1e-300), MAX_ZERO)
        sample = values[thinned(np.arange(len(values)), MAX_SAMPLE_CELLS // values.shape[1])]
        logs = np.log(np.maximum(sample, zero))
        depths = logs.max(axis=1, keepdims=True) - logs
        depth = MAX_DEPTH * float(depths.sum() / (depths.size - len(depths)))
        logits = cls(zero, depth, 1.0).apply(sample)
        # A model that favours one class throughout is no surer for that.
        variance = logits.var(axis=1).mean() + 0.01 * np.square(logits).mean()
        return cls(zero, depth, float(np.sqrt(variance)) + 1e-6)

    def apply(self, values: Floats) -> Floats:
        """Turn (item, class) probabilities into centred, standardised logs (class, item)."""
        logits = np.empty(values.shape[::-1], np.float32)
        for block in blocks(*values.shape):
            logs = np.log(np.maximum(values[block].T, self.zero, order="C"))
            logs = np.maximum(logs - logs.max(axis=0), -self.depth)
            logits[:, block] = (logs - logs.mean(axis=0)) / self.spread
        return logits


@dataclass(frozen=True)
class LogScores:
    """Standardised logits: a model's, or those of the classifier that the embeddings give."""

    model: str
    item: Ints  # Ascending.
    logits: Floats  # (class, len(item))

    def at(self, items: Ints) -> Floats:
        """Return the logits of some of its items, given in ascending order."""
        if len(items) == len(self.item):
            return self.logits
        return self.logits.take(np.searchsorted(self.item, items), axis=1)


def coverage(models: list[LogScores], items: int) -> np.ndarray:
    """Say of each item which models scored it, as (item, model)."""
    scored = np.zeros((items, len(models)), bool)
    for column, model in enumerate(models):
        scored[model.item, column] = True
    return scored
