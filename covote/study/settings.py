"""`study.toml`: what it may hold, and messages for when it holds something else."""

import re
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from covote.core.errors import InputError, suggestion
from covote.core.files import read_text

MAX_CLASSES = 200
MAX_CLASS_LENGTH = 60
MAX_REPLY_LENGTH = 5_000
# Score files have a column for each class beside these.
RESERVED_CLASSES = ("item", "model")
# The closing questions get columns beside these.
PARTICIPANT_COLUMNS = (
    *("worker", "stage", "counted", "reason", "excluded_for", "check_attempts", "answers"),
    *("gold_accuracy", "median_rating_ms", "minutes", "arrived_at", "finished_at", "simulated"),
)
HTML_NUMBER = r"-?([0-9]+|[0-9]*\.[0-9]+)([eE][-+]?[0-9]+)?"

Wording = Annotated[str, Field(min_length=1)]


class Section(BaseModel):
    model_config = ConfigDict(strict=True, frozen=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, given: Any) -> Any:
        for key in given if isinstance(given, dict) else ():
            if key not in cls.model_fields:
                known = f" The settings here are {', '.join(cls.model_fields)}."
                hint = suggestion(key.lower(), cls.model_fields) or known
                raise ValueError(f"there is no setting {key!r}.{hint}")
        return given


def check_classes(classes: list[str]) -> None:
    """Raise unless participants and tables can tell these class names apart."""
    if not 2 <= len(classes) <= MAX_CLASSES:
        raise InputError(f"a study needs 2 to {MAX_CLASSES} classes, not {len(classes)}.")
    folded = [name.casefold() for name in classes]
    for name in classes:
        if not 0 < len(name) <= MAX_CLASS_LENGTH or name != name.strip() or not name.isprintable():
            raise InputError(
                f"the class {name!r} needs a name of 1 to {MAX_CLASS_LENGTH} printable "
                "characters, with no space at either end."
            )
        if folded.count(name.casefold()) > 1:
            raise InputError(f"the class {name!r} is there twice. Letter case does not count.")
        if name.casefold() in RESERVED_CLASSES:
            raise InputError(f"score files need the column name {name!r}. Rename that class.")


class Design(Section):
    classes: list[str]
    trials: int = Field(ge=1)
    votes_per_item: int = Field(default=6, ge=1)
    seed: int = Field(default=0, ge=0)

    @model_validator(mode="after")
    def _check_classes(self) -> Self:
        check_classes(self.classes)
        return self


class Check(Section):
    enabled: bool = True
    pictures: int = Field(default=5, ge=1, le=50)
    needed: int = Field(default=4, ge=1)
    attempts: int = Field(default=2, ge=1, le=10)

    @model_validator(mode="after")
    def _can_be_passed(self) -> Self:
        if self.needed > self.pictures:
            raise ValueError(f"nobody can get {self.needed} of {self.pictures} right.")
        return self


class Timing(Section):
    seconds_per_trial: float = Field(default=7, gt=0, le=3600)
    idle_minutes: float = Field(default=30, gt=0, le=525_600)


class Question(Section):
    name: str = Field(pattern=r"^[A-Za-z][A-Za-z0-9_]{0,39}$")
    text: Wording
    kind: Literal["text", "number", "choice"] = "text"
    choices: list[Wording] = []

    @model_validator(mode="after")
    def _check_name_and_choices(self) -> Self:
        if self.name.lower() in PARTICIPANT_COLUMNS:
            raise ValueError(f"participants.csv has a column {self.name!r}. Choose another name.")
        if (self.kind == "choice") != bool(self.choices):
            raise ValueError('give `choices` together with kind = "choice".')
        return self

    def accepts(self, reply: str) -> bool:
        if self.kind == "number":
            return re.fullmatch(HTML_NUMBER, reply) is not None
        return self.kind == "text" or reply in self.choices


class Settings(Section):
    title: Wording = "Picture study"
    design: Design
    check: Check = Check()
    timing: Timing = Timing()
    questions: list[Question] = Field(default=[], max_length=20)

    @model_validator(mode="after")
    def _questions_differ(self) -> Self:
        if len({question.name for question in self.questions}) < len(self.questions):
            raise ValueError("two questions have the same name. Rename one.")
        return self

    @property
    def minutes(self) -> int:
        """How long taking part should take, with two minutes for reading."""
        return round(2 + self.design.trials * self.timing.seconds_per_trial / 60)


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
