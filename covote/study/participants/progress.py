"""All that a browser is told about its participant."""

from dataclasses import dataclass
from typing import Self

from covote.core.money import money
from covote.study.database.schema import UNDER_WAY, Stage
from covote.study.participant import Participant
from covote.study.terms import Terms


@dataclass(frozen=True)
class Progress:
    token: str
    stage: Stage
    check_attempts: int
    check_answered: int  # in the open attempt
    answered: int
    closed: bool
    finished: bool  # also after a withdrawal
    completion_code: str | None  # once the study is over for them, however it ended
    # Sums as they are written. One of nothing is left out.
    pay: dict[str, str]
    stopped_by: str | None = None  # the code of the refusal that their next step would get

    @classmethod
    def of(cls, person: Participant, terms: Terms) -> Self:
        over = person.outcome not in UNDER_WAY
        sums = {
            "earned": terms.finished if person.finished_at else terms.earned(person.stage),
            "finished": terms.finished,
            "bonus": terms.accuracy_bonus,
            "withdrew": terms.withdrew,
        }
        return cls(
            token=person.token,
            stage=person.stage,
            check_attempts=person.check_attempts,
            check_answered=len(person.check_labels or ()),
            answered=person.answered,
            closed=person.closed,
            finished=person.finished_at is not None,
            completion_code=person.completion_code if over else None,
            pay={name: money(cents, terms.currency) for name, cents in sums.items() if cents},
        )
