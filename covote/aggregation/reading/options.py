"""What a user can say about their tables, where these do not speak for themselves."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

# What a row of votes stands for. Otherwise it is one vote.
Layout = Literal["wide", "row-per-worker"]
# What scores are that do not sum to 1: logits need a softmax, and weights are divided by their sum.
Scale = Literal["auto", "logits", "weights"]


@dataclass(frozen=True)
class ReadingOptions:
    columns: Mapping[str, str] = field(default_factory=dict)  # By role. That of gold is "truth".
    layout: Layout | None = None
    where: Sequence[str] = ()  # COLUMN=VALUE or COLUMN!=VALUE, for the rows of the votes.
    abstentions: Sequence[str] = ()
    classes: Sequence[str] = ()
    scale: Scale = "auto"
    every_trial: bool = False  # Whether the analysis is of the experiment, and pools nothing.
