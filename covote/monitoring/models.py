"""How each model in `scores/` does on the study's gold."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from covote.core.errors import InputError
from covote.study.model_scores import study_scores

# Larger files are left to `aggregate`, which runs outside the server.
MAX_SCORE_BYTES = 20_000_000


@dataclass(frozen=True)
class ModelLine:
    name: str
    accuracy: dict[str, float]  # by condition, where it has gold
    confidence: dict[str, float]  # the mean of the top probability


def model_lines(path: Path, items: pd.DataFrame, classes: list[str]) -> list[ModelLine]:
    """`items` has the columns name, condition and truth, the last as a class's number."""
    if path.stat().st_size > MAX_SCORE_BYTES:
        raise InputError(f"{path} is too large to show here. The report covers it.")
    lines = []
    for scores in study_scores(path, items["name"].tolist(), classes):
        rows = items.iloc[scores.item].assign(top=scores.values.max(axis=1))
        right = (rows["truth"] == scores.values.argmax(axis=1)).astype(float)
        rows["right"] = right.where(rows["truth"] >= 0)
        means = rows.groupby("condition")[["right", "top"]].mean()
        accuracy, top = (dict(zip(means.index, means[key], strict=True)) for key in means)
        lines.append(ModelLine(scores.model, accuracy, top))
    return lines
