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

    def answers(self, point: Point) -> int:
        """A balanced study asks about every item. An adaptive one pays for its audit and gold."""
        asked = float(self.items)
        if point.method == ADAPTIVE:
            asked = (self.items - self.gold + self.audited) / (1 - self.gold_share)
        return math.ceil(round(asked * point.votes_per_item, 6))

    def finishers(self, point: Point) -> int:
        return -(-self.answers(point) // self.trials)

    def cents(self, point: Point) -> int:
        return self.finishers(point) * Fees.at_rate(100 * self.fee).cost(self.pay)
