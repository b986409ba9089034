"""All that a browser is told about its participant."""

from dataclasses import dataclass
from typing import Any, Self

from covote.core.money import money
from covote.study.database.schema import UNDER_WAY, Stage
from covote.study.participant import Participant
from covote.study.participants.identity import passing_key
from covote.study.settings.procedure import Procedure
from covote.study.terms import Terms


@dataclass(frozen=True)
class Progress:
    token: str
    passing_key: str
    stage: Stage
    check_attempts: int
    check_answered: int  # in the open attempt
    answered: int  # with catch trials
    closed: bool
    finished: bool  # also after a withdrawal
    completion_code: str | None  # once the study is over for them, however it ended
    # Sums as they are written. One of nothing is left out.
    pay: dict[str, str]
    stopped_by: str | None = None  # the code of the refusal that their next step would get
    name: str | None = None  # of a team's member
    practised: int = 0
    plain_trials: tuple[int, ...] = ()  # those that lack the procedure's limits, advice or feedback
    procedure: dict[str, Any] | None = None  # of their group, once they have trials
    awaits_final: bool = False  # whether the open trial has had its answer before advice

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
            passing_key=passing_key(person),
            stage=person.stage,
            check_attempts=person.check_attempts,
            check_answered=len(person.check_labels or ()),
            answered=person.trials_done,
            closed=person.closed,
            finished=person.finished_at is not None,
            completion_code=person.completion_code if over else None,
            pay={name: money(cents, terms.currency) for name, cents in sums.items() if cents},
            name=person.worker_id if person.in_team else None,
            practised=person.practised,
        )


def for_the_page(procedure: Procedure) -> dict[str, Any]:
    """The advisor's name stays with the researcher, as the group's does."""
    return procedure.model_dump(exclude={"advisor"})
