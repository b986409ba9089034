"""The settings of what participants do."""

import math
import re
from typing import Literal, Self

from pydantic import Field, FiniteFloat, model_validator

from covote.core.errors import InputError
from covote.core.spelling import folded
from covote.study.settings.section import Section, Wording

MAX_CLASSES = 200
MAX_CLASS_LENGTH = 60
MAX_REPLY_LENGTH = 5_000
MAX_AGE = 120
# Score files have a column for each class beside these.
RESERVED_CLASSES = ("item", "model")
# The closing questions get columns beside these.
PARTICIPANT_COLUMNS = (
    *("worker", "stage", "counted", "reason", "excluded_for", "check_attempts", "answers"),
    *("gold_accuracy", "median_rating_ms", "minutes", "arrived_at", "finished_at", "simulated"),
)
HTML_NUMBER = r"-?([0-9]+|[0-9]*\.[0-9]+)([eE][-+]?[0-9]+)?"


def check_classes(classes: list[str]) -> None:
    """Raise unless participants and tables can tell these class names apart."""
    if not 2 <= len(classes) <= MAX_CLASSES:
        raise InputError(f"a study needs 2 to {MAX_CLASSES} classes, not {len(classes)}.")
    spellings = [folded(name) for name in classes]
    for name in classes:
        if not 0 < len(name) <= MAX_CLASS_LENGTH or name != name.strip() or not name.isprintable():
            raise InputError(
                f"the class {name!r} needs a name of 1 to {MAX_CLASS_LENGTH} printable "
                "characters, with no space at either end."
            )
        if spellings.count(folded(name)) > 1:
            raise InputError(f"the class {name!r} is there twice. Letter case does not count.")
        if folded(name) in RESERVED_CLASSES:
            raise InputError(f"score files need the column name {name!r}. Rename that class.")


class Design(Section):
    task: Literal["classification", "filtering"] = "classification"
    classes: list[str]
    trials: int = Field(ge=0)  # 0 for a team that goes on without end
    votes_per_item: int = Field(default=6, ge=1)
    seed: int = Field(default=0, ge=0)
    allocation: Literal["balanced", "adaptive"] = "balanced"

    @property
    def adaptive(self) -> bool:
        return self.allocation == "adaptive"

    @model_validator(mode="after")
    def _check_classes_and_allocation(self) -> Self:
        check_classes(self.classes)
        if self.adaptive and self.task != "classification":
            raise ValueError(f"a {self.task} study chooses its own questions. Remove `allocation`.")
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


class ClosingQuestion(Section):
    name: str = Field(pattern=r"^[A-Za-z][A-Za-z0-9_]{0,39}$")
    text: Wording
    kind: Literal["text", "number", "choice"] = "text"
    choices: list[Wording] = []
    min: FiniteFloat | None = None
    max: FiniteFloat | None = None

    @property
    def limits(self) -> tuple[float | None, float | None]:
        """The least and the greatest number that is taken. An age has them by default."""
        low, high = (0, MAX_AGE) if self.name.lower() == "age" else (None, None)
        return low if self.min is None else self.min, high if self.max is None else self.max

    @model_validator(mode="after")
    def _check_name_and_choices(self) -> Self:
        if self.name.lower() in PARTICIPANT_COLUMNS:
            raise ValueError(f"participants.csv has a column {self.name!r}. Choose another name.")
        if (self.kind == "choice") != bool(self.choices):
            raise ValueError('give `choices` together with kind = "choice".')
        if self.kind != "number" and {"min", "max"} & self.model_fields_set:
            raise ValueError('give `min` and `max` only with kind = "number".')
        low, high = self.limits
        if low is not None and high is not None and low > high:
            raise ValueError(f"no number is from {low:g} to {high:g}. Change `min` or `max`.")
        return self

    def accepts(self, reply: str) -> bool:
        if self.kind == "number":
            if not (re.fullmatch(HTML_NUMBER, reply) and math.isfinite(number := float(reply))):
                return False
            low, high = self.limits
            return (low is None or low <= number) and (high is None or number <= high)
        return self.kind == "text" or reply in self.choices
