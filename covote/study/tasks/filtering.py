"""The task of agreeing or disagreeing with a proposed class. Its items come in rounds."""

from collections.abc import Sequence

import pandas as pd
from sqlalchemy import Connection

from covote.core.errors import InputError
from covote.core.shell import quoted
from covote.study.files.rounds import ROUNDS, dealt_ids, read_rounds, round_gold
from covote.study.tasks.interface import Task

AGREE, DISAGREE, UNSURE = "agree", "disagree", "unsure"


class Filtering(Task):
    rated = False
    activity = (
        "saw a picture beside examples of a proposed class and of other classes, and said whether "
        "it belonged to the proposed one, or that they did not know"
    )
    condition_heading = "Round"
    gold_note = "Gold is the hidden questions."
    analysis = "filter results"
    adds_items = "filter round"
    made_stimuli = (ROUNDS,)

    @property
    def answers(self) -> Sequence[str]:
        return AGREE, DISAGREE, UNSURE

    @property
    def chance(self) -> float:
        return 1 / 2  # "unsure" is never right

    def own_items(
        self, connection: Connection, stored: pd.DataFrame, test_run: bool
    ) -> pd.DataFrame:
        return stored.loc[dealt_ids(connection, test_run)]

    def gold(self, items: list[str]) -> dict[str, str]:
        wanted = set(items)
        return {item: answer for item, answer in round_gold(self.study).items() if item in wanted}

    def vote_columns(self, test_run: bool) -> pd.DataFrame:
        return read_rounds(self.study, test_run).set_index("item").reindex(columns=["proposal"])

    def require_class_votes(self) -> None:
        folder = self.study.folder
        raise InputError(
            f"{folder} is a filtering study, whose answers name no class. "
            f"`covote {self.analysis} {quoted(folder)} --out results` gives its labels, and its "
            "own classifier, which scores any folder of pictures."
        )
