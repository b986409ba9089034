"""The settings of an adaptive study. They may change while it runs."""

from pydantic import Field

from covote.study.settings.section import Section

GOLD_SHARE = 0.1
# The audit takes its share of the votes, so it is large only where a decision rests on it.
AUDIT, AUDIT_FOR_A_TARGET = 200, 1_500


class Adaptive(Section):
    budget_answers: int | None = Field(default=None, ge=1)
    target: float | None = Field(default=None, gt=0, lt=1)
    gold_share: float = Field(default=GOLD_SHARE, ge=0, le=0.5)
    audit: int | None = Field(default=None, ge=0)

    @property
    def most_audited(self) -> int:
        if self.audit is not None:
            return self.audit
        return AUDIT_FOR_A_TARGET if self.target else AUDIT
