"""Each worker's own confusions, as far as their votes show them to differ from the crowd's."""

import numpy as np
from scipy import sparse

from covote.aggregation.evidence import Floats
from covote.aggregation.panel.ballot import Ballot
from covote.aggregation.panel.softmax import blocks

MOST_CLASSES = 100
MOST_CELLS = 10_000_000  # worker × class × class
BAND_CELLS = 750_000  # Sums that are scattered over more than this keep missing the cache.
LEAST_PRIOR_VOTES = 2.0
# Doubt about the true classes alone makes workers seem this much like themselves, and hides
# about half of the likeness that is real.
SPURIOUS_LIKENESS, HIDDEN_LIKENESS = 0.03, 2.0


class Habits:
    """A Dirichlet posterior for each worker and true class, whose prior's weight is learned."""

    def __init__(self, ballot: Ballot) -> None:
        self.ballot = ballot
        self.answer = (ballot.worker * ballot.classes + ballot.label).astype(np.int32)
        self.first_vote = np.concatenate([[0], ballot.per_item.cumsum()]).astype(np.int32)
        answers = sparse.csc_array(
            (np.ones(len(ballot), np.float32), self.answer, self.first_vote),
            (ballot.workers * ballot.classes, ballot.items),
        )
        step = BAND_CELLS // ballot.classes
        self.bands = [answers[start : start + step] for start in range(0, answers.shape[0], step)]

    @staticmethod
    def affordable(ballot: Ballot) -> bool:
        cells = ballot.workers * ballot.classes**2
        return ballot.classes <= MOST_CLASSES and 0 < cells <= MOST_CELLS

    def evidence(
        self, belief: Floats, confusion: Floats, ability: Floats, heeded: Floats
    ) -> tuple[Floats, Floats] | None:
        """Return what habits add to the log-likelihood (class, item) and to each vote's lead.

        None means that workers show no habits of their own.
        """
        ballot, classes = self.ballot, self.ballot.classes
        truth = np.ascontiguousarray(belief.T)
        counts = self._by_answer(truth)
        squares = self._by_answer(np.square(truth, out=truth))
        expected = np.broadcast_to(confusion, counts.shape).copy()
        expected[:, np.arange(classes), np.arange(classes)] *= np.exp(ability)[:, None]
        expected /= expected.sum(axis=1, keepdims=True)
        seen = counts.sum(axis=1)
        likeness = _likeness(counts, squares, seen, expected, heeded)
        if likeness < 1e-3:
            return None
        prior_votes = np.float32(max(1 / likeness - 1, LEAST_PRIOR_VOTES))
        given, usual = counts.reshape(-1, classes), expected.reshape(-1, classes)

        total, own = truth, np.empty(len(ballot), np.float32)  # The squares are done with.
        for items in blocks(ballot.items, classes * (len(ballot) // ballot.items + 1)):
            starts = self.first_vote[items.start : items.stop + 1]
            votes = slice(starts[0], starts[-1])
            answer, worker = self.answer[votes], ballot.worker[votes]
            # Each vote is left out of its own counts, or it would vouch for itself.
            itself = belief[:, items].T.copy().take(ballot.item[votes] - items.start, axis=0)
            ratio = np.abs(given.take(answer, axis=0) - itself)
            ratio /= usual.take(answer, axis=0)
            ratio += prior_votes
            ratio /= (seen + prior_votes).take(worker, axis=0) - itself
            np.log(ratio, out=ratio)
            rows = np.arange(len(ratio))
            to_items = sparse.csr_array(
                (heeded[worker], rows, starts - starts[0]), (len(starts) - 1, len(ratio))
            )
            total[items] = to_items @ ratio
            at_label = ratio[rows, ballot.label[votes]]
            others = (np.einsum("vk->v", ratio) - at_label) / (classes - 1)
            own[votes] = heeded[worker] * (at_label - others)
        return total.T, own

    def _by_answer(self, truth: Floats) -> Floats:
        """Sum an (item, class) matrix over the votes, as (worker, label, true class)."""
        classes = self.ballot.classes
        return np.concatenate([band @ truth for band in self.bands]).reshape(-1, classes, classes)


def _likeness(
    counts: Floats, squares: Floats, seen: Floats, expected: Floats, heeded: Floats
) -> float:
    """Estimate 1 / (1 + the Dirichlet's weight) from how often a worker repeats a confusion."""
    seen_squares = squares.sum(axis=1)
    surprise = (counts - expected * seen[:, None]) ** 2
    by_chance = squares * (1 - 2 * expected) + expected**2 * seen_squares[:, None]
    weight = heeded[:, None] / (seen + 10)
    found = ((surprise - by_chance).sum(axis=1) * weight).sum()
    possible = ((seen**2 - seen_squares) * (1 - (expected**2).sum(axis=1)) * weight).sum()
    return HIDDEN_LIKENESS * (float(found / (possible + 1)) - SPURIOUS_LIKENESS)
