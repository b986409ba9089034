"""The one rule for a service's fees, and so for what a budget pays for. Sums are cents."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Self

from covote.core.money import portion
from covote.study.settings.recruit import LIST_FEES


@dataclass(frozen=True)
class Fees:
    on: Callable[[int], int]  # the service's charge on one transfer

    @classmethod
    def at_rate(cls, percent: float) -> Self:
        return cls(lambda cents: portion(cents, round(1000 * percent), 100_000))

    @classmethod
    def listed(cls, service: str | None) -> Self:
        """By the service's list price, for where its account cannot be asked."""
        return cls.at_rate(LIST_FEES[service] if service else 0)

    @classmethod
    def quoted(cls, quotes: Mapping[int, int]) -> Self:
        """By the service's own fees on some sums. On any other, it errs on the high side."""
        largest = max(quotes)
        rate = (quotes[largest] + 1) / largest if quotes[largest] else 0  # the quote was rounded
        return cls(lambda cents: quotes.get(cents, math.ceil(cents * rate)))

    def cost(self, cents: int, reward: int | None = None) -> int:
        """Of paying one person. What exceeds `reward` is a bonus, which is charged by itself."""
        first = cents if reward is None else min(cents, reward)
        return cents + sum(self.on(part) for part in (first, cents - first) if part)


def with_approvals(owed: int, submitted: int, reward: int) -> int:
    """What someone gets if the service approves their submissions, worth `submitted` in all.

    A sum below one reward is sent as a bonus, and so comes on top.
    """
    return owed + submitted if owed < min(submitted, reward) else max(owed, submitted)
