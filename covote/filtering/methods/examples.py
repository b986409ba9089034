"""The examples beside a query: group A of the proposed class, and group B of its rivals."""

from dataclasses import dataclass
from itertools import zip_longest

import numpy as np

from covote.filtering.methods.dataset import Floats, Rows
from covote.study.settings.filter import FilterSettings


def rivals_of(proposal: int, class_posterior: Floats, count: int) -> list[int]:
    """The next most probable classes. With few classes there are fewer than `count`."""
    order = np.argsort(-class_posterior, kind="stable")
    return [int(label) for label in order[order != proposal][:count]]


def choose(pictures: Rows, fit: Floats, way: str, count: int, rng: np.random.Generator) -> Rows:
    """Up to `count`, by the probability `fit` that the classifier gives each its own class."""
    falling = pictures[np.argsort(-fit[pictures], kind="stable")]
    if way == "diverse":
        steps = np.linspace(0, len(falling) - 1, min(count, len(falling)))
        return np.asarray(falling[steps.round().astype(int)])
    if way == "random":
        return rng.permutation(pictures)[:count]
    return (falling if way == "highest" else falling[::-1])[:count]


@dataclass(frozen=True)
class Examples:
    labels: Rows  # UNKNOWN for every picture that may not serve as an example
    fit: Floats
    settings: FilterSettings
    rng: np.random.Generator

    def group_a(self, proposal: int) -> list[int]:
        return self._of(proposal, self.settings.choose_examples)

    def group_b(self, rivals: list[int]) -> list[int]:
        """One of each rival, and then a second of each, while there is room."""
        turns = zip_longest(*(self._of(rival, self.settings.choose_rivals) for rival in rivals))
        return [one for turn in turns for one in turn if one is not None][: self.settings.examples]

    def _of(self, label: int, way: str) -> list[int]:
        pictures = np.flatnonzero(self.labels == label)
        return list(choose(pictures, self.fit, way, self.settings.examples, self.rng).tolist())
