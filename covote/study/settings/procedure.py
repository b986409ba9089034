"""The settings of how a trial and a session go, for everyone and for each group."""

from typing import Literal, Self

from pydantic import BaseModel, Field, model_validator

from covote.study.settings.section import Section, Wording

MAX_GROUPS = 24
MAX_MS = 600_000
MIN_EXPOSURE_MS = 8  # one frame of a fast screen
FIXATION_MS, MASK_MS = 500, 200
NO_GROUP = ""
# Each of these settings means nothing without another.
NEEDS = {
    "advisor": "advice",
    "advice_probability": "advice",
    "mask_ms": "exposure_ms",
}


class Presentation(Section):
    """What may differ between groups."""

    advice: Literal["before", "after"] | None = None
    advisor: Wording | None = None
    advice_probability: bool = False
    exposure_ms: int | None = Field(default=None, ge=MIN_EXPOSURE_MS, le=MAX_MS)
    fixation_ms: int | None = Field(default=None, ge=0, le=MAX_MS)
    mask_ms: int | None = Field(default=None, ge=0, le=MAX_MS)
    deadline_ms: int | None = Field(default=None, ge=100, le=MAX_MS)
    size_px: int | None = Field(default=None, ge=16, le=2_000)
    feedback: bool = False

    @property
    def changed(self) -> list[str]:
        """The names of those that are not at their default."""
        fields = Presentation.model_fields
        return [name for name, field in fields.items() if getattr(self, name) != field.default]


class Group(Presentation):
    name: str = Field(pattern=r"^\w([\w .+-]{0,38}\w)?$")


class Procedure(Presentation):
    confidence: Literal["levels", "slider", "none"] = "levels"
    abstain: bool = False
    zoom: bool = False

    @property
    def one_look(self) -> bool:
        """Whether a second showing of a picture would undo a limit of time."""
        return bool(self.exposure_ms or self.deadline_ms)

    @property
    def sets_catch_trials_apart(self) -> bool:
        """They have no limit of time, advice or feedback, so that one rule holds in every group."""
        return bool(self.one_look or self.advice or self.feedback)

    @property
    def viewing(self) -> str:
        """How pictures are seen. Votes may be pooled only where this is the same."""
        unusual = self.fixation_ms not in (None, FIXATION_MS if self.exposure_ms else 0)
        parts = {
            "{} ms": self.exposure_ms,
            "mask {} ms": self.mask_ms,
            "fixation {} ms": unusual and str(self.fixation_ms),
            "deadline {} ms": self.deadline_ms,
            "{} px": self.size_px,
            "feedback": self.feedback,
        }
        return ", ".join(words.format(value) for words, value in parts.items() if value)

    def for_group(self, group: Presentation) -> "Procedure":
        """With the group's own settings and the defaults that follow. Refused if impossible."""
        own = group.model_dump(exclude_unset=True, exclude={"name"})
        merged = self.model_dump(exclude_defaults=True) | own
        for name, needed in NEEDS.items():
            if name in merged and not merged.get(needed):
                if own.get(name):
                    raise ValueError(f"`{name}` needs `{needed}`. Add that, or remove `{name}`.")
                del merged[name]  # it is there for another group
        if merged.get("exposure_ms"):
            merged = {"fixation_ms": FIXATION_MS, "mask_ms": MASK_MS} | merged
        procedure = Procedure(**merged)
        procedure._refuse_impossible()
        return procedure

    def _refuse_impossible(self) -> None:
        if self.advice and not self.advisor:
            raise ValueError("`advice` needs `advisor`, the name of a model in scores/. Add it.")
        shown_for = (self.exposure_ms or 0) + (self.mask_ms or 0)
        if self.deadline_ms and self.deadline_ms <= shown_for:
            raise ValueError(
                f"`deadline_ms` runs from the picture's onset, and nobody can answer during the "
                f"{shown_for} ms of `exposure_ms` and `mask_ms`. Raise it."
            )
        for name in ("exposure_ms", "deadline_ms", "size_px"):
            if self.zoom and getattr(self, name):
                raise ValueError(f"`zoom` would undo `{name}`. Remove one of them.")


class Session(Section):
    practice: int = Field(default=0, ge=0, le=200)
    break_every: int | None = Field(default=None, ge=1)
    catch: int = Field(default=0, ge=0, le=200)
    catch_misses: int | None = Field(default=None, ge=0)
    phones: bool = True

    @model_validator(mode="after")
    def _has_a_rule(self) -> Self:
        if self.catch and self.catch_misses is None:
            raise ValueError(
                "`catch` needs `catch_misses`: how many of them someone may get wrong and still "
                "be counted. Add it."
            )
        if self.catch_misses is not None and self.catch_misses >= self.catch:
            raise ValueError(
                f"with `catch_misses` = {self.catch_misses} and `catch` = {self.catch}, nobody "
                "can fail. Raise `catch`, or lower `catch_misses`."
            )
        return self


class Experiment(BaseModel):
    """All of the above as it is fixed with the design. By default it is one plain group."""

    procedures: dict[str, Procedure] = {NO_GROUP: Procedure()}
    session: Session = Session()
    by_team: bool = False

    @property
    def has_groups(self) -> bool:
        return NO_GROUP not in self.procedures

    @property
    def is_plain(self) -> bool:
        """Whether everyone just looks freely, and answers once."""
        return not (self.has_groups or self.procedures[NO_GROUP].changed)

    @property
    def common(self) -> Procedure:
        """For the settings that no group can change."""
        return next(iter(self.procedures.values()))

    @property
    def advisors(self) -> list[str]:
        return sorted({one.advisor for one in self.procedures.values() if one.advisor})


def resolve(trial: Procedure, groups: list[Group]) -> dict[str, Procedure]:
    """Each group's procedure, by its name."""
    procedures: dict[str, Procedure] = {}
    named: list[tuple[str, Presentation]] = [(group.name, group) for group in groups]
    for name, group in named or [(NO_GROUP, trial)]:
        if name.casefold() in map(str.casefold, procedures):
            raise ValueError(f"two groups have the name {name!r}. Rename one.")
        try:
            procedures[name] = trial.for_group(group)
        except ValueError as error:
            place = f"the group {name!r}" if name else "[trial]"
            raise ValueError(f"in {place}, {error}") from None
    for name, needed in NEEDS.items():
        if getattr(trial, name) and not any(getattr(one, needed) for one in procedures.values()):
            raise ValueError(f"in [trial], `{name}` needs `{needed}`, which no group has.")
    return procedures
