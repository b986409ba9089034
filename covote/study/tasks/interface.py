"""What a study asks of its task. To the study, a trial is one picture and one answer."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import pandas as pd
from sqlalchemy import Connection

from covote.study.folder import Study
from covote.study.settings.task import Design


class Task(ABC):
    rated: bool  # whether a confidence follows each answer
    activity: str  # what participants did on a trial, in the words of a methods section
    condition_heading: str
    gold_note: str = ""  # what its gold is, unless that is `gold.csv`
    analysis: str  # the command that turns its answers into labels
    # The command that adds items and slots. Without one, all are dealt from `items.csv` at once.
    adds_items: str | None = None
    made_stimuli: tuple[str, ...] = ()  # folders that a copy of the study makes anew

    def __init__(self, study: Study, design: Design) -> None:
        self.study, self.design = study, design

    @property
    @abstractmethod
    def answers(self) -> Sequence[str]:
        """What a participant may say."""

    @property
    def labels(self) -> Sequence[str]:
        """What a picture may truly be."""
        return self.answers

    @property
    def chance(self) -> float:
        """How often a guess is right."""
        return 1 / len(self.answers)

    @abstractmethod
    def own_items(
        self, connection: Connection, stored: pd.DataFrame, test_run: bool
    ) -> pd.DataFrame:
        """Of the stored items, those for the real participants, or else for the test runs."""

    @abstractmethod
    def gold(self, items: list[str]) -> dict[str, str]:
        """The right answer to each of these items that has one."""

    def vote_columns(self, test_run: bool) -> pd.DataFrame:
        """What an export adds to each vote, indexed by item."""
        return pd.DataFrame(index=pd.Index([], dtype=str))

    def require_class_votes(self) -> None:  # noqa: B027 - most answers are classes
        """Raise if its answers are not classes, so that they cannot be aggregated or scored."""
