"""The votes, arranged for summing over many times."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from covote.aggregation.evidence import Evidence, Floats, Ints

MAX_CONFIDENCE_LEVELS = 7
MAX_WORKER_CELLS = 5_000_000  # workers × classes


class VoteIndex:
    """Votes sorted by item, so that sums walk through memory in order.

    A *profile* is a row of the crowd's parameters. Each worker has their own, except in a crowd so
    vast that those with the fewest votes share the last one.
    """

    def __init__(
        self, evidence: Evidence, profile_of: Ints, profiles: int, level_cuts: Floats
    ) -> None:
        votes = evidence.votes
        self.items, self.classes = len(evidence.items), len(evidence.classes)
        self.profile_of, self.profiles, self.level_cuts = profile_of, profiles, level_cuts
        order = _order(votes.item * len(profile_of) + votes.worker)
        self.item = votes.item[order]
        self.worker = votes.worker.astype(np.int32)[order]
        self.profile = profile_of[self.worker]
        self.label: NDArray[Any] = votes.label.astype(np.int32)[order]
        self.cell = self.label * np.intp(self.items) + self.item
        self.answer = self.profile * self.classes + self.label
        self.per_item = np.bincount(self.item, minlength=self.items)
        self.first_vote = np.append(0, self.per_item.cumsum()).astype(np.int32)
        answers = np.bincount(self.answer, minlength=profiles * self.classes)
        self.answers = answers.reshape(profiles, self.classes)
        self.per_profile = self.answers.sum(axis=1)
        # Codes from 1, with 0 for blank. Where all are blank, they take no memory.
        self.level = self.condition = np.broadcast_to(np.intp(0), len(order))
        self.levels, self.conditions = len(level_cuts) + 2, len(evidence.conditions) + 1
        if len(level_cuts):
            rating = votes.confidence[order]
            self.level = np.where(np.isnan(rating), 0, 1 + np.searchsorted(level_cuts, rating))
        if evidence.conditions:
            self.condition = evidence.condition[self.item] + 1

    @classmethod
    def of(cls, evidence: Evidence) -> "VoteIndex":
        """Index the votes that the model is to learn from."""
        votes, workers = evidence.votes, len(evidence.workers)
        profiles = min(workers, MAX_WORKER_CELLS // len(evidence.classes))
        profile_of = np.arange(workers)
        if profiles < workers:
            rank = np.argsort(np.argsort(-np.bincount(votes.worker), kind="stable"))
            profile_of = np.minimum(rank, profiles - 1)
        return cls(evidence, profile_of, profiles, _level_cuts(votes.confidence))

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

    def by_profile(self, values: Floats) -> Floats:
        return np.bincount(self.profile, values, self.profiles).astype(float)

    def by_item(self, values: Floats) -> Floats:
        return np.bincount(self.item, values, self.items).astype(np.float32)

    def matrix(self, weights: Floats, column: Ints, columns: int) -> sparse.csr_array:
        """Return a sparse (item, column) matrix that has each vote's weight in its `column`."""
        parts = weights.astype(np.float32, copy=False), column.astype(np.int32), self.first_vote
        return sparse.csr_array(parts, (self.items, columns))


def _order(keys: Ints) -> Ints:
    """Like `np.argsort`, whose jumps through memory make it slow on millions of keys."""
    bits = len(keys).bit_length()
    if int(keys.max(initial=0)).bit_length() + bits > 63:
        return np.argsort(keys)
    packed = keys.astype(np.int64) << bits | np.arange(len(keys))
    packed.sort()
    packed &= (1 << bits) - 1
    return packed


def _level_cuts(confidence: Floats) -> Floats:
    """Return the ratings that divide the levels, which are equally full if there are many."""
    ratings, times = np.unique(confidence[~np.isnan(confidence)], return_counts=True)
    level = np.arange(len(ratings))
    if len(ratings) > MAX_CONFIDENCE_LEVELS:
        middle = (times.cumsum() - times / 2) / times.sum()
        level = (middle * MAX_CONFIDENCE_LEVELS).astype(np.intp)
    return np.asarray(((ratings[1:] + ratings[:-1]) / 2)[np.diff(level) > 0])
