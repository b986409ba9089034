"""The settings of a filtering study. They may change between rounds."""

from typing import Literal

from pydantic import Field

from covote.study.settings.adaptive import GOLD_SHARE
from covote.study.settings.section import Section

MAX_ROUNDS = 20


class FilterSettings(Section):
    method: Literal["paper", "evidence"] = "paper"
    rounds: int = Field(default=4, ge=1, le=MAX_ROUNDS)
    budget_answers: int | None = Field(default=None, ge=1)
    gold_share: float = Field(default=GOLD_SHARE, ge=0, le=0.5)
    model: str = "resnet18"
    fine_tune_epochs: int = Field(default=0, ge=0, le=1_000)
    threshold: float = Field(default=0.25, ge=0, lt=1)
    temperature: float = Field(default=1, ge=0.01, le=100)
    return_agreed: bool = False
    examples: int = Field(default=3, ge=1, le=5)
    choose_examples: Literal["random", "highest", "lowest", "diverse"] = "random"
    choose_rivals: Literal["random", "highest", "lowest"] = "random"
    explanation: Literal["deliberative", "grad-cam", "none"] = "deliberative"
    explained_area: float = Field(default=0.05, ge=0.01, le=0.5)
