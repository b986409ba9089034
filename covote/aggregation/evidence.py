"""Checked votes, scores and gold, as the integer-coded arrays that the models work on."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from covote.aggregation.trials import Trials
from covote.core.errors import counted, some

Floats = NDArray[np.floating]
Ints = NDArray[np.intp]
NONE = -1  # The code of an unknown gold label or condition.
ADAPTIVE_WARNING = (
    "These votes were collected adaptively, mostly on items that the models found hard. People "
    "look worse on them than they are, and errors look differently correlated. Compare people "
    "and models on a balanced study."
)


@dataclass(frozen=True)
class Votes:
    """One entry a vote, in the order of the file, with at most one by a worker for an item."""

    item: Ints
    worker: Ints
    label: Ints
    confidence: Floats  # NaN where blank. Numbers are as typed; low, medium and high are 0, 1, 2.

    def __len__(self) -> int:
        return len(self.item)


@dataclass(frozen=True)
class Scores:
    """One model's scores for the items that it saw."""

    model: str
    item: Ints  # Ascending.
    values: Floats  # (len(item), class). Rows sum to 1, unless they were read as logits.


@dataclass(frozen=True, eq=False)
class Embeddings:
    """A network's feature vectors, for the items that have one."""

    item: Ints  # Ascending.
    values: Floats  # (len(item), column), in single precision.
    columns: list[str]


@dataclass(frozen=True)
class Evidence:
    """Everything known about a set of items. Codes index the sorted lists of names."""

    items: list[str]
    workers: list[str]
    classes: list[str]
    conditions: list[str]
    votes: Votes
    scores: list[Scores]  # Sorted by model.
    gold: Ints  # (item,) class or NONE.
    condition: Ints  # (item,) condition or NONE.
    image: Ints  # (item,) equal for the items of one image. Only for keeping them in one fold.
    notes: list[str]  # Which columns were read, and what was left out and why.
    adaptive: bool = False  # Whether items were chosen by their priority.
    # (item,) True where the gold was chosen rather than drawn at random. None means nowhere.
    chosen: NDArray[np.bool_] | None = None
    embeddings: Embeddings | None = None
    trials: Trials | None = None  # Only for the analysis of behaviour.

    def random_gold(self) -> Ints:
        """Return the gold without the chosen labels, which no estimate may rest on."""
        return self.gold if self.chosen is None else np.where(self.chosen, NONE, self.gold)

    def reference_labels(self) -> list[Ints]:
        """Return each item's gold label, and then each model's top class, with NONE for unknown."""
        labels = [self.gold]
        for scores in self.scores:
            labels.append(np.full(len(self.items), NONE))
            labels[-1][scores.item] = scores.values.argmax(axis=1)
        return labels

    def seen(self) -> NDArray[np.bool_]:
        """Say of each item whether it has a vote, a score or an embedding."""
        seen = np.zeros(len(self.items), bool)
        seen[self.votes.item] = True
        for scores in self.scores:
            seen[scores.item] = True
        if self.embeddings is not None:
            seen[self.embeddings.item] = True
        return seen

    def summary(self) -> str:
        """Say in a sentence how much there is."""
        models = [scores.model for scores in self.scores]
        return (
            f"{counted(len(self.votes), 'vote')} by {counted(len(self.workers), 'worker')}, "
            f"{counted(len(self.items), 'item')}, "
            f"{counted(len(self.classes), 'class', 'classes')} ({some(self.classes)}), "
            f"{counted(len(models), 'model')}{f' ({some(models)})' if models else ''} "
            f"and {counted(int((self.gold != NONE).sum()), 'gold label')}."
        )


def turns(item: Ints, order: Ints | None = None) -> Ints:
    """Number each item's votes from 0, as they stand or in `order`, a permutation of the votes."""
    order = np.arange(len(item)) if order is None else order
    grouped = order[np.argsort(item[order], kind="stable")]
    turn = np.empty_like(grouped)
    turn[grouped] = np.arange(len(item)) - np.searchsorted(item[grouped], item[grouped])
    return turn
