"""The pay that a participant was shown at consent, which later settings cannot lower."""

from dataclasses import dataclass
from typing import Self

from covote.core.money import portion
from covote.study.database.schema import Stage
from covote.study.settings.pay import Pay


@dataclass(frozen=True)
class Terms:
    currency: str
    finished: int
    accuracy_bonus: int
    failed_check: int
    withdrew: int

    @classmethod
    def offered(cls, pay: Pay) -> Self:
        return cls(pay.currency, pay.finished, pay.accuracy_bonus, pay.failed_check, pay.withdrew)

    def earned(self, stage: Stage, right: int = 0, graded: int = 0) -> int:
        """Whoever met no picture of known class gets the whole bonus."""
        if stage == Stage.FINISHED:
            return self.finished + portion(self.accuracy_bonus, right if graded else 1, graded or 1)
        return {Stage.FAILED: self.failed_check, Stage.WITHDRAWN: self.withdrew}.get(stage, 0)

    @property
    def most(self) -> int:
        """What to keep back from the budget for someone who is under way."""
        return max(map(self.earned, Stage))
