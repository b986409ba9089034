"""The votes, arranged for tallying many times over."""

import numpy as np

from covote.aggregation.evidence import Evidence, Floats, Ints

CONFIDENCE_LEVELS = 7


class Ballot:
    """Votes sorted by item, so that tallies walk through memory in order."""

    def __init__(self, evidence: Evidence) -> None:
        votes = evidence.votes
        self.items, self.classes = len(evidence.items), len(evidence.classes)
        self.workers = len(evidence.workers)
        order = _order(votes.item * self.workers + votes.worker)
        self.item, self.worker = votes.item[order], votes.worker[order]
        self.label = votes.label.astype(np.int16)[order]
        self.cell = self.label * np.intp(self.items) + self.item
        self.per_item = np.bincount(self.item, minlength=self.items)
        self.per_worker = np.bincount(self.worker, minlength=self.workers)
        # Codes from 1, with 0 for blank. Where all are blank, they take no memory.
        self.level = self.condition = np.broadcast_to(np.intp(0), len(order))
        if not np.isnan(votes.confidence).all():
            self.level = _levels(votes.confidence[order])
        if evidence.conditions:
            self.condition = evidence.condition[self.item] + 1

    def __len__(self) -> int:
        return len(self.item)

    def tally(self, weights: Floats, onto: Floats | None = None) -> Floats:
        """Add each vote's weight to its label, as (class, item)."""
        total = np.zeros((self.classes, self.items), np.float32) if onto is None else onto
        np.add.at(total.reshape(-1), self.cell, weights.astype(np.float32, copy=False))
        return total

    def pick(self, matrix: Floats) -> Floats:
        """Return the entry of a (class, item) matrix at each vote."""
        return matrix.ravel().take(self.cell)

    def by_worker(self, weights: Floats) -> Floats:
        return np.bincount(self.worker, weights, self.workers).astype(float)


def _order(keys: Ints) -> Ints:
    """Like `np.argsort`, whose jumps through memory make it slow on millions of keys."""
    bits = len(keys).bit_length()
    if int(keys.max(initial=0)).bit_length() + bits > 63:
        return np.argsort(keys)
    packed = keys.astype(np.int64) << bits | np.arange(len(keys))
    packed.sort()
    packed &= (1 << bits) - 1
    return packed


def _levels(confidence: Floats) -> Ints:
    """Number the ratings from 1, in equally full bins if there are many. Blank is 0."""
    levels = np.zeros(len(confidence), np.intp)
    rated = ~np.isnan(confidence)
    ratings, times = np.unique(confidence[rated], return_counts=True)
    level = np.arange(len(ratings))
    if len(ratings) > CONFIDENCE_LEVELS:
        level = ((times.cumsum() - times / 2) / times.sum() * CONFIDENCE_LEVELS).astype(np.intp)
    levels[rated] = 1 + level[np.searchsorted(ratings, confidence[rated])]
    return levels
