"""What a filtering study holds: its pictures, the experts' labels and the counted answers.

Labels are worked out from this afresh each time, so an exclusion or an erasure reaches them all.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from covote.core.errors import InputError, some
from covote.filtering.methods.dataset import ANSWER_TYPES, Rows
from covote.study.design import sync_design
from covote.study.export import collect
from covote.study.files import manifest
from covote.study.files.rounds import RoundStatus, read_rounds, round_status
from covote.study.folder import Study

VOTE_COLUMNS = ["item", "image", "proposal", "worker", "label"]
IN_CHECK = "in_check"  # a column of items.csv


@dataclass(frozen=True)
class Record:
    study: Study
    test_run: bool
    names: list[str]
    files: list[Path]
    labels: Rows
    in_check: Rows
    round_status: RoundStatus
    answers: pd.DataFrame  # with `ANSWER_TYPES`, and the worker
    simulated: bool

    @classmethod
    def read(cls, study: Study, test_run: bool) -> Self:
        folder, classes = study.folder, study.settings.design.classes
        if study.settings.design.task != "filtering":
            raise InputError(f"{folder} is not a filtering study. `covote filter init` makes one.")
        sync_design(study)
        listed = manifest.read_items(folder)
        names = listed["item"].tolist()
        gold = manifest.study_gold(folder, classes, names)
        if lacking := [name for name in classes if name not in set(gold.values())]:
            raise InputError(
                f"{folder / manifest.GOLD} has no picture of {some(lacking)}. Add one."
            )
        with study.database.read() as connection:
            stands = round_status(connection, test_run)
        collected = collect(study, test_run)
        votes = collected.votes.loc[collected.votes["counted"] == 1, VOTE_COLUMNS]
        asked = read_rounds(study, test_run).reindex(columns=["item", "filler", "gold", "round"])
        answers = votes.rename(columns={"label": "answer"}).merge(asked, on="item")
        answers = answers.sort_values("item", kind="stable", ignore_index=True)
        answers = answers.assign(
            picture=_numbers(answers["image"], names, folder / manifest.ITEMS),
            proposal=_numbers(answers["proposal"], classes, folder / "study.toml"),
            filler=answers["filler"] == "1",
        )
        return cls(
            study,
            test_run,
            names,
            manifest.existing_files(listed["file"], folder / manifest.ITEMS),
            np.asarray(pd.Index(classes).get_indexer(pd.Index(listed["item"].map(gold)))),
            np.flatnonzero(listed.get(IN_CHECK, "") == "1"),
            stands,
            answers[[*ANSWER_TYPES, "worker"]].astype(ANSWER_TYPES),
            collected.simulated,
        )


def _numbers(names: "pd.Series[str]", known: list[str], source: Path) -> Rows:
    if len(lost := names[~names.isin(known)].unique()):
        raise InputError(
            f"Workers were asked about {some(lost)}, which {source} lacks. Restore it."
        )
    return np.asarray(pd.Index(known).get_indexer(pd.Index(names)))
