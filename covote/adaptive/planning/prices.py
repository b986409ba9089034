"""What a number of votes an item costs, in answers, finishers and money."""

import math
from dataclasses import dataclass

from covote.adaptive.planning.curves import ADAPTIVE, Point
from covote.study.fees import Fees


@dataclass(frozen=True)
class Prices:
    items: int
    gold: int
    audited: int
    gold_share: float  # of an adaptive study's trials
    trials: int
    pay: int  # cents a finisher
    fee: float  # as a share of the pay
    currency: str

    @property
    def unlabelled(self) -> int:
        """A job that is all gold stands for one of its size that is not."""
        return self.items - self.gold or self.items

    @property
    def asked_adaptively(self) -> int:
        return min(self.unlabelled + self.audited, self.items)

    def answers(self, point: Point) -> int:
        """A balanced study asks about every item. An adaptive one pays for its audit and gold."""
        asked = float(self.items)
        if point.method == ADAPTIVE:
            asked = self.asked_adaptively / (1 - self.gold_share)
        return math.ceil(round(asked * point.votes_per_item, 6))

    def finishers(self, point: Point) -> int:
        """An item's votes come from different people, however few the items are."""
        return max(-(-self.answers(point) // self.trials), math.ceil(point.votes_per_item))

    def cents(self, point: Point) -> int:
        return self.finishers(point) * Fees.at_rate(100 * self.fee).cost(self.pay)
