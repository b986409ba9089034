"""What a model advises for each item. It is stored with the design, and so stays as it was."""

import numpy as np
import pandas as pd
from sqlalchemy import Connection, select

from covote.aggregation.evidence import Scores
from covote.core.errors import InputError, counted, some, suggestion
from covote.core.shell import quoted
from covote.study.database.frames import read_frame
from covote.study.database.schema import advice
from covote.study.files.scores import score_files
from covote.study.folder import Study

DIGITS = 6


def advice_in_scores(study: Study, items: list[str]) -> pd.DataFrame:
    """The rows of the table `advice`, for items in the order of their ids."""
    from covote.study.model_scores import study_scores  # few studies need the readers loaded

    classes, faults = study.settings.design.classes, []
    models: dict[str, Scores] = {}
    for path in score_files(study.scores):
        try:
            models |= {scores.model: scores for scores in study_scores(path, items, classes)}
        except InputError as error:
            faults.append(f" {error}")
    remedy = f"`covote score {quoted(study.folder)}` writes a model's scores."
    tables = []
    for advisor in study.settings.experiment.advisors:
        if advisor not in models:
            there = suggestion(advisor, models) or f" It has {some(models) or 'none'}."
            raise InputError(
                f"The advisor {advisor!r} is not a model in {study.scores}.{there} {remedy}"
                + "".join(faults)
            )
        scores = models[advisor]
        if len(lacking := np.setdiff1d(np.arange(len(items)), scores.item)):
            raise InputError(
                f"The advisor {advisor!r} has no scores for {counted(len(lacking), 'item')}, such "
                f"as {items[lacking[0]]!r}, and advice needs them all. {remedy}"
            )
        table = {
            "advisor": advisor,
            "item_id": scores.item,
            "label": np.array(classes)[scores.values.argmax(axis=1)],
            "probability": scores.values.max(axis=1).round(DIGITS),
        }
        tables.append(pd.DataFrame(table))
    return pd.concat(tables, ignore_index=True)


def stored_advice(connection: Connection) -> pd.DataFrame:
    table = read_frame(select(advice), connection)
    return table.sort_values(["advisor", "item_id"], ignore_index=True)


def store_advice(connection: Connection, table: pd.DataFrame) -> None:
    connection.execute(advice.insert(), table.to_dict("records"))  # type: ignore[arg-type]


def is_same_advice(one: pd.DataFrame, other: pd.DataFrame) -> bool:
    return bool(one.to_numpy().tolist() == other.to_numpy().tolist())
