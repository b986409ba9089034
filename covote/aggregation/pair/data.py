"""What one fit sees: two members' answers to the same items, and the known classes."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from covote.aggregation.evidence import NONE, Ints

Array = NDArray[np.float64]
TEMPERATURE = 0.05
MAX_LEVELS = 7


@dataclass(frozen=True)
class Member:
    """A classifier. Either its scores are observed, or they are latent behind its labels."""

    name: str
    person: bool
    label: Ints  # (item,)
    level: Ints  # (item,) confidence from 0, or NONE.
    levels: int = 0  # 0 when confidence is not modelled.
    scores: Array | None = None  # (item, class) λ.

    def only(self, items: Ints) -> "Member":
        scores = None if self.scores is None else self.scores[items]
        return replace(self, label=self.label[items], level=self.level[items], scores=scores)


@dataclass(frozen=True)
class PairData:
    """A latent member comes before an observed one. A single member is for prediction only."""

    members: tuple[Member, ...]
    gold: Ints  # (item,) class or NONE.
    class_prior: Array  # (class,) summing to 1.
    per_class: bool = False

    @property
    def classes(self) -> int:
        return len(self.class_prior)

    @property
    def free_scores(self) -> int:
        """How many of an item's scores count. With two classes, one fixes the other."""
        return 1 if self.classes == 2 else self.classes

    @property
    def latent(self) -> list[int]:
        return [at for at, member in enumerate(self.members) if member.scores is None]

    @property
    def observed(self) -> dict[int, Array]:
        """The scores that are seen, by member. Those of two classes are centred."""
        seen = {at: m.scores for at, m in enumerate(self.members) if m.scores is not None}
        if self.free_scores < self.classes:
            return {at: own - own.mean(axis=1, keepdims=True) for at, own in seen.items()}
        return seen

    @property
    def known(self) -> Ints:
        return np.flatnonzero(self.gold != NONE)

    @property
    def unknown(self) -> Ints:
        return np.flatnonzero(self.gold == NONE)

    def only(self, items: Ints) -> "PairData":
        members = tuple(member.only(items) for member in self.members)
        return replace(self, members=members, gold=self.gold[items])
