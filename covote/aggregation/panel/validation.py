"""Cross-validation: what the model says of gold items when it is not told their labels."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

import numpy as np

from covote.aggregation.evidence import NONE, Evidence, Floats, Ints
from covote.aggregation.panel.fit import fit_panel

FOLDS = 5
LARGE, FOLDS_WHEN_LARGE = 5_000_000, 2  # From this many items × classes, refits take long.


@dataclass(frozen=True)
class HeldOut:
    """An entry for each gold item that has votes or scores."""

    item: Ints
    truth: Ints
    label: Ints
    probability: Floats  # Of the label.
    truth_probability: Floats
    folds: int

    @property
    def right(self) -> Floats:
        return np.asarray(self.label == self.truth, float)


def cross_validate(
    evidence: Evidence, watch: Callable[[range], Iterable[int]] = iter
) -> HeldOut | None:
    """Refit with each fold's gold hidden. `watch` may put a progress bar around the folds."""
    item = np.flatnonzero(evidence.seen() & (evidence.gold != NONE))
    if not len(item):
        return None
    truth = evidence.gold[item]
    large = len(evidence.items) * len(evidence.classes) >= LARGE
    fold = deal_folds(evidence.image[item], truth, FOLDS_WHEN_LARGE if large else FOLDS)
    folds = int(fold.max()) + 1
    label, (probability, truth_probability) = np.empty_like(item), np.empty((2, len(item)))
    for number in watch(range(folds)):
        own = fold == number
        gold = evidence.gold.copy()
        gold[item[own]] = NONE
        posterior = fit_panel(replace(evidence, gold=gold))
        label[own] = posterior.label[item[own]]
        probability[own] = posterior.probabilities[item[own], label[own]]
        truth_probability[own] = posterior.probabilities[item[own], truth[own]]
        del posterior  # Before the next one is made.
    return HeldOut(item, truth, label, probability, truth_probability, folds)


def deal_folds(image: Ints, truth: Ints, folds: int) -> Ints:
    """Deal images into folds class by class, so that an image's items stay together."""
    _, first, position = np.unique(image, return_index=True, return_inverse=True)
    turn = np.argsort(np.argsort(truth[first], kind="stable"))
    return np.asarray(turn[position] % folds)
