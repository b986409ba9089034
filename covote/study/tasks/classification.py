"""The task of naming a picture's class."""

from collections.abc import Sequence

import pandas as pd
from sqlalchemy import Connection

from covote.study.database.schema import NONE_OF_THESE
from covote.study.files.manifest import study_gold
from covote.study.tasks.interface import Task


class Classification(Task):
    rated = True
    activity = "chose the picture's class"
    condition_heading = "Noise level"
    analysis = "aggregate"

    @property
    def answers(self) -> Sequence[str]:
        return self.design.classes

    @property
    def labels(self) -> Sequence[str]:
        """A team's pictures are unsorted, so having no class is learned as a class is."""
        settings = self.study.settings
        return [*self.answers, *[NONE_OF_THESE] * bool(settings.team and settings.trial.abstain)]

    def own_items(
        self, connection: Connection, stored: pd.DataFrame, test_run: bool
    ) -> pd.DataFrame:
        return stored

    def gold(self, items: list[str]) -> dict[str, str]:
        return study_gold(self.study.folder, list(self.labels), items)
