"""Cross-validation: what the model says of random gold items when it is not told their labels."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from covote.aggregation.evidence import NONE, Evidence, Floats, Ints
from covote.aggregation.panel.fit import PanelFit, top_class
from covote.aggregation.panel.softmax import thinned

FOLDS = 5
LARGE, FOLDS_WHEN_LARGE = 5_000_000, 2  # From this many items × classes, refits take long.
MAX_COMPARED = 5000
# A gold label looks wrong if it is this unlikely, and two sources give the other label,
SUSPECT_BELOW, MIN_WITNESSES = 0.1, 2
CONVINCING = 0.99  # or the model is this sure of it.

Watch = Callable[[range], Iterable[int]]


@dataclass(frozen=True)
class HeldOut:
    """An entry for each gold item that has votes, scores or an embedding."""

    item: Ints
    truth: Ints
    posterior: Floats  # (class, entry)
    folds: int
    # To compare them with: some items without gold, as the same fits saw them.
    others: Ints
    others_posterior: Floats

    @cached_property
    def label(self) -> Ints:
        return top_class(self.posterior)

    @property
    def probability(self) -> Floats:
        """Of the label."""
        return np.asarray(self.posterior.max(axis=0), float)

    @property
    def truth_probability(self) -> Floats:
        return np.asarray(self.posterior[self.truth, np.arange(len(self.item))], float)

    @property
    def right(self) -> Floats:
        return np.asarray(self.label == self.truth, float)


def cross_validate(evidence: Evidence, watch: Watch = iter) -> HeldOut | None:
    """Refit with each fold's gold hidden. `watch` may put a progress bar around the folds."""
    seen, is_random = evidence.seen(), evidence.random_gold() != NONE
    item = np.flatnonzero(seen & is_random)
    if not len(item):
        return None
    truth, classes = evidence.gold[item], len(evidence.classes)
    large = len(evidence.items) * classes >= LARGE
    fold = deal_folds(evidence.image[item], truth, FOLDS_WHEN_LARGE if large else FOLDS)
    folds = int(fold.max()) + 1
    others = thinned(np.flatnonzero(seen & ~is_random), MAX_COMPARED)
    posterior, beside = (np.empty((classes, len(some)), np.float32) for some in (item, others))
    for number in watch(range(folds)):
        own = fold == number
        gold = evidence.gold.copy()
        gold[item[own]] = NONE
        fitted = PanelFit(replace(evidence, gold=gold)).uncorrected()
        posterior[:, own] = fitted[:, item[own]]
        beside[:, number::folds] = fitted[:, others[number::folds]]
        del fitted  # Before the next one is made.
    return HeldOut(item, truth, posterior, folds, others, beside)


def deal_folds(image: Ints, truth: Ints, folds: int) -> Ints:
    """Deal images into folds class by class, so that an image's items stay together."""
    _, first, position = np.unique(image, return_index=True, return_inverse=True)
    turn = np.argsort(np.argsort(truth[first], kind="stable"))
    return np.asarray(turn[position] % folds)


def suspects(evidence: Evidence, held_out: HeldOut) -> Ints:
    """Return the entries whose gold the other evidence speaks against, the clearest first."""
    label = np.full(len(evidence.items), NONE)
    label[held_out.item] = held_out.label
    votes = evidence.votes
    witnesses = np.bincount(votes.item, votes.label == label[votes.item], len(label))
    for scores in evidence.scores:
        witnesses[scores.item] += scores.values.argmax(axis=1) == label[scores.item]
    is_clear = (witnesses[held_out.item] >= MIN_WITNESSES) & (held_out.probability > 0.5)
    is_clear |= held_out.probability >= CONVINCING
    found = np.flatnonzero(is_clear & (held_out.truth_probability < SUSPECT_BELOW))
    return found[np.argsort(held_out.truth_probability[found], kind="stable")]
