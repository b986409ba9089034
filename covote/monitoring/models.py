"""How each model in `scores/` does on the study's gold."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from covote.core.errors import InputError
from covote.core.tables import read_table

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
    table = read_table(path, ["item", *classes], ["model"])
    numbers = table[classes].apply(lambda cells: cells.str.replace(",", "."))
    scores = numbers.apply(pd.to_numeric, errors="coerce").to_numpy(float)
    for row in table.index[~(np.isfinite(scores) & (scores >= 0)).all(1) | (scores.sum(1) <= 0)]:
        raise InputError(f"{path}, row {row}: the scores are not probabilities.")
    scored = pd.DataFrame(
        {
            "name": table["item"],
            "model": table.get("model", path.stem),
            "choice": scores.argmax(1),
            "top": scores.max(1) / scores.sum(1),
        }
    ).merge(items, on="name")
    if scored.empty:
        raise InputError(f"{path} has none of the study's items.")
    scored["right"] = (
        (scored["choice"] == scored["truth"]).astype(float).where(scored["truth"] >= 0)
    )
    lines = []
    for name, rows in scored.groupby("model"):
        means = rows.groupby("condition")[["right", "top"]].mean()
        accuracy, top = (dict(zip(means.index, means[key], strict=True)) for key in means)
        lines.append(ModelLine(str(name), accuracy, top))
    return lines
