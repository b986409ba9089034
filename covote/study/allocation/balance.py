"""The arithmetic of a balanced design: how many finishers, and which items each one gets."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from covote.core.errors import InputError, counted

PAPER_TRIALS = 200
MAX_TRIALS = 2_000
MAX_ITEMS = 500_000
MAX_VOTES = 3_000_000
MAX_FINISHERS = 100_000
MIXING_SWEEPS = 4


def nearest_trials(wanted: int, images: int, levels: int) -> int:
    """The nearest number that has each level equally often and no image twice."""
    most_per_level = min(images, MAX_TRIALS) // levels
    return levels * max(1, min((2 * wanted + levels - 1) // (2 * levels), most_per_level))


def default_trials(images: int, levels: int) -> int:
    return nearest_trials(PAPER_TRIALS // levels * levels, images, levels)


@dataclass(frozen=True)
class BalancePlan:
    images: int
    levels: int
    trials: int
    votes_per_item: int  # in each group
    groups: int = 1

    def __post_init__(self) -> None:
        if self.images < self.levels:
            raise InputError(
                f"Each participant sees every level and no image twice, so {self.levels} levels "
                f"need as many images, and there are {self.images}. Add pictures, or use at most "
                f"{counted(self.images, 'level')}."
            )
        nearest = nearest_trials(self.trials, self.images, self.levels)
        if nearest != self.trials:
            raise InputError(
                f"{counted(self.trials, 'trial')} cannot work: {self._why_not()}. "
                f"The nearest design that works has {counted(nearest, 'trial')}."
            )
        if self.items > MAX_ITEMS:
            raise InputError(
                f"{self.items:,} items are more than the limit of {MAX_ITEMS:,}. The nearest "
                f"design that works has {MAX_ITEMS // self.levels:,} images."
            )
        most = min(MAX_VOTES, MAX_FINISHERS * self.trials) // (self.items * self.groups)
        if not 1 <= self.votes_per_item <= most:
            remedy = "Give each participant more trials."
            if most:
                nearest = min(max(self.votes_per_item, 1), most)
                remedy = f"The nearest design that works has {counted(nearest, 'vote')} an item."
            raise InputError(
                f"{counted(self.votes_per_item, 'vote')} an item cannot work: a study takes 1 to "
                f"{MAX_VOTES:,} votes, from at most {MAX_FINISHERS:,} finishers. {remedy}"
            )

    def _why_not(self) -> str:
        if self.trials > self.images:
            return f"nobody sees an image twice, and there are {counted(self.images, 'image')}"
        if not 1 <= self.trials <= MAX_TRIALS:
            return f"a participant gets 1 to {MAX_TRIALS:,}"
        return f"each of the {self.levels} levels must come equally often"

    @property
    def items(self) -> int:
        return self.images * self.levels

    @property
    def finishers(self) -> int:
        return self.groups * self.finishers_a_group

    @property
    def finishers_a_group(self) -> int:
        return -(-self.items * self.votes_per_item // self.trials)

    @property
    def surplus_votes(self) -> int:
        return self.finishers * self.trials - self.items * self.votes_per_item * self.groups

    def deal_groups(self, rng: np.random.Generator) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """Each finisher's group, and their images as `deal` shapes them.

        Finishers come in blocks that hold each group once, in a random order. So the groups are
        of one size at any time, as nearly as can be.
        """
        dealt = np.stack([self.deal(rng) for _ in range(self.groups)])
        blocks = np.tile(np.arange(self.groups), (self.finishers_a_group, 1))
        group = rng.permuted(blocks, axis=1).ravel()
        return group, dealt[group, np.arange(self.finishers) // self.groups]

    def deal(self, rng: np.random.Generator) -> NDArray[np.int64]:
        """One group's image numbers, shaped (finisher, level, trials a level).

        Each level walks round one shuffled ring of images, a block at a time. The levels start
        one block apart, so a finisher's blocks lie side by side and never overlap.
        """
        block = self.trials // self.levels
        finisher, level, position = np.ogrid[: self.finishers_a_group, : self.levels, :block]
        ring = rng.permutation(self.images)
        return _mix(ring[((finisher + level) * block + position) % self.images], rng)


def _mix(dealt: NDArray[np.int64], rng: np.random.Generator) -> NDArray[np.int64]:
    """Trade images between finishers within a level, which keeps every count.

    Without this the same few people would meet on the same block of images, and a weak group
    could not be told from a hard block.
    """
    finishers, levels, block = dealt.shape
    everyone = np.arange(finishers)
    for _ in range(MIXING_SWEEPS):
        for level, position in np.ndindex(levels, block):
            left, right = rng.permutation(everyone)[: finishers // 2 * 2].reshape(2, -1)
            other = rng.integers(block)
            given, taken = dealt[left, level, position], dealt[right, level, other]
            clash = (dealt[left] == taken[:, None, None]) | (dealt[right] == given[:, None, None])
            free = ~clash.any(axis=(1, 2))
            dealt[left[free], level, position] = taken[free]
            dealt[right[free], level, other] = given[free]
    return dealt
