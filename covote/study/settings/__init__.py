"""`study.toml`: what it may hold, and messages for when it holds something else."""

import tomllib
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from pydantic import Field, ValidationError, ValidationInfo, field_validator, model_validator

from covote.core.errors import InputError
from covote.core.files import read_text
from covote.study.settings.adaptive import Adaptive
from covote.study.settings.combinations import conflicts
from covote.study.settings.filter import FilterSettings
from covote.study.settings.language import LanguageTag, english_name
from covote.study.settings.pay import FAIR_CENTS_A_MINUTE, READING_MINUTES, Pay, estimated_minutes
from covote.study.settings.procedure import (
    MAX_GROUPS,
    Experiment,
    Group,
    Procedure,
    Session,
    resolve,
)
from covote.study.settings.recruit import Recruit
from covote.study.settings.section import Section, Wording
from covote.study.settings.server import ServerSettings
from covote.study.settings.task import Check, ClosingQuestion, Design, Timing
from covote.study.settings.team import Team, with_team_defaults


class Settings(Section):
    title: Wording = "Picture study"
    language: LanguageTag = "en"
    design: Design
    class_names: dict[str, Wording] = {}
    team: Team | None = None
    trial: Procedure = Procedure()
    groups: list[Group] = Field(default=[], max_length=MAX_GROUPS)
    session: Session = Session()
    adaptive: Adaptive = Adaptive()
    filter: FilterSettings = FilterSettings()
    check: Check = Check()
    timing: Timing = Timing()
    recruit: Recruit = Recruit()
    pay: Pay = Field(default_factory=Pay, validate_default=True)  # it reads the fields above
    server: ServerSettings = ServerSettings()
    questions: list[ClosingQuestion] = Field(default=[], max_length=20)

    @model_validator(mode="before")
    @classmethod
    def _team_has_its_own_defaults(cls, given: Any) -> Any:
        return with_team_defaults(given) if isinstance(given, dict) and "team" in given else given

    @field_validator("recruit")
    @classmethod
    def _recruits_read_the_language(cls, recruit: Recruit, above: ValidationInfo) -> Recruit:
        language = above.data.get("language", "en")
        return recruit if language == "en" else recruit.for_readers_of(english_name(language))

    @field_validator("pay")
    @classmethod
    def _pay_suits_the_recruiter(cls, pay: Pay, above: ValidationInfo) -> Pay:
        recruit: Recruit = above.data.get("recruit", Recruit())
        if recruit.site_rewards:
            return pay.model_copy(update={"finished": 0})
        if recruit.pays_for_screening and "failed_check" not in pay.model_fields_set:
            fair = min(FAIR_CENTS_A_MINUTE * READING_MINUTES, pay.finished // 2)
            return pay.model_copy(update={"failed_check": fair})
        return pay

    @model_validator(mode="after")
    def _questions_differ(self) -> Self:
        if len({question.name for question in self.questions}) < len(self.questions):
            raise ValueError("two questions have the same name. Rename one.")
        return self

    @model_validator(mode="after")
    def _filter_is_for_filtering(self) -> Self:
        if "filter" in self.model_fields_set and self.design.task != "filtering":
            raise ValueError("[filter] is for a study from `covote filter init`. Remove it.")
        return self

    @model_validator(mode="after")
    def _tables_agree(self) -> Self:
        for conflict in conflicts(self):
            raise ValueError(conflict)
        return self

    @model_validator(mode="after")
    def _adaptive_has_a_budget(self) -> Self:
        answers, trials = self.adaptive.budget_answers, self.design.trials
        if not self.design.adaptive:
            if answers or self.adaptive.target:
                raise ValueError(
                    "a balanced study has no target or budget of answers. Set allocation = "
                    '"adaptive" under [design], or remove them from [adaptive].'
                )
        elif answers is None and not self.team and (self.pay.budget is None or not self.pay.most):
            raise ValueError(
                "an adaptive study needs a budget. Set `budget_answers` under [adaptive], or, if "
                "participants are paid, `budget` under [pay]."
            )
        elif answers is not None and answers < trials:
            raise ValueError(
                f"budget_answers is {answers}, and one participant gives {trials}. Raise it."
            )
        return self

    @cached_property
    def experiment(self) -> Experiment:
        procedures = resolve(self.trial, self.groups)
        return Experiment(procedures=procedures, session=self.session, by_team=bool(self.team))

    @property
    def procedures(self) -> dict[str, Procedure]:
        """By the group's name, which is blank if there are no groups."""
        return self.experiment.procedures

    @property
    def asks_consent(self) -> bool:
        return self.team is None or self.team.consent

    @property
    def minutes(self) -> int:
        """How long taking part should take."""
        trials = self.design.trials + self.session.practice + self.session.catch
        return estimated_minutes(trials, self.timing.seconds_per_trial)


def load_settings(path: Path) -> Settings:
    try:
        return Settings.model_validate(tomllib.loads(read_text(path)))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}.") from None
    except ValidationError as error:
        raise InputError("\n".join(f"{path}: {line}" for line in explain(error))) from None


def explain(error: ValidationError) -> list[str]:
    """A line for each fault, naming its key."""
    lines = []
    for fault in error.errors():
        key = ".".join(str(part + 1 if isinstance(part, int) else part) for part in fault["loc"])
        if fault["type"] == "value_error":
            lines.append((f"in [{key}], " if key else "") + str(fault["ctx"]["error"]))
        elif fault["type"] == "missing":
            lines.append(f"{key} is missing. Add it.")
        else:
            lines.append(f"{key} is {fault['input']!r}. {fault['msg']}.")
    return lines
