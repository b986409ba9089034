"""How far the labels of a group agree. Votes on one item do, and that tells items from the rest."""

from dataclasses import dataclass
from math import sqrt

import numpy as np
import pandas as pd

from covote.aggregation.evidence import NONE, Ints

MIN_KAPPA = 0.15
MIN_PAIRS = 6


@dataclass(frozen=True)
class Agreement:
    pairs: int  # Of rows in one group by different voters.
    kappa: float  # Fleiss's: 0 if pairs agree as often as by chance, and 1 if they always do.
    repeats: float  # The share of rows whose voter has an earlier row in their group.

    @classmethod
    def within(cls, group: Ints, voter: Ints, label: Ints) -> "Agreement":
        """Rows with a blank in any of the three are passed over."""
        filled = (group != NONE) & (voter != NONE) & (label != NONE)
        group, voter, label = group[filled], voter[filled], label[filled]
        if not len(group):
            return cls(0, 0, 0)
        own = combined(group, voter)
        pairs = _pairs(group) - _pairs(own)
        equal = _pairs(combined(group, label)) - _pairs(combined(own, label))
        chance = _pairs(label) / max(len(label) * (len(label) - 1) // 2, 1)
        kappa = (equal / pairs - chance) / (1 - chance) if pairs and chance < 1 else 0
        return cls(pairs, kappa, 1 - (own.max() + 1) / len(own))

    @property
    def is_above_chance(self) -> bool:
        """By more than two standard errors."""
        return self.pairs >= MIN_PAIRS and self.kappa > 2 / sqrt(self.pairs)

    @property
    def is_clear(self) -> bool:
        """Above chance by enough to matter."""
        return self.is_above_chance and self.kappa > MIN_KAPPA

    @property
    def is_perfect(self) -> bool:
        return self.kappa > 1 - 1e-9


def combined(first: Ints, second: Ints) -> Ints:
    """Give each pair of codes a code."""
    return np.asarray(pd.factorize((first + 1) * (second.max(initial=0) + 2) + second + 1)[0])


def determines(first: Ints, second: Ints) -> bool:
    """Say whether rows that are equal in one column are always equal in another."""
    return bool(combined(first, second).max(initial=0) == combined(first, first).max(initial=0))


def _pairs(codes: Ints) -> int:
    sizes = np.bincount(codes)
    return int(sizes @ (sizes - 1)) // 2
