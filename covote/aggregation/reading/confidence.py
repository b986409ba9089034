"""Confidence ratings, given as ordered words or as numbers."""

import math
import re

import numpy as np
import pandas as pd

from covote.aggregation.evidence import Floats
from covote.aggregation.reading.no_answers import MISSING
from covote.aggregation.reading.packed import read_answers
from covote.aggregation.reading.table import Table
from covote.core.errors import InputError
from covote.core.spelling import class_key

WORDS = {
    **dict.fromkeys(["very low", "very unsure", "guess", "guessing", "not at all"], -1.0),
    **dict.fromkeys(["not at all sure", "not at all confident"], -1.0),
    **dict.fromkeys(["slightly sure", "slightly confident"], 0.0),
    **dict.fromkeys(["somewhat confident", "moderately confident", "fairly confident"], 1.0),
    **dict.fromkeys(["completely sure", "completely confident", "extremely confident"], 4.0),
    **dict.fromkeys(["low", "unsure", "not sure", "uncertain", "not confident"], 0.0),
    **dict.fromkeys(["medium", "med", "mid", "moderate", "somewhat sure", "fairly sure"], 1.0),
    **dict.fromkeys(["high", "sure", "confident"], 2.0),
    **dict.fromkeys(["very high", "very sure", "very confident", "certain"], 3.0),
}


def read_confidence(table: Table, column: str) -> Floats:
    """Return a number for each row that grows with confidence, or NaN where none was given."""
    cells = table.cells[column]
    if isinstance(cells.dtype, pd.CategoricalDtype) and cells.dtype.ordered:
        return np.where(cells.isna(), np.nan, cells.cat.codes)
    ratings = read_answers(table, column, "confidence")
    keys = [class_key(rating).replace("_", " ") for rating in ratings.distinct]
    numbers = np.array([*map(_number, keys), np.nan])[ratings.codes]
    words = np.array([*(WORDS.get(key, np.nan) for key in keys), np.nan])[ratings.codes]
    blank = np.array([*(key in MISSING for key in keys), True])[ratings.codes]
    values = max(words, numbers, key=lambda read: np.isfinite(read).sum())
    if len(unread := np.flatnonzero(~np.isfinite(values) & ~blank)):
        raise InputError(
            f"{table.row(unread[0])}: the confidence {ratings.at(unread[0])!r} is not understood. "
            "Use numbers throughout, or low, medium and high, or leave it blank."
        )
    return values


def _number(text: str) -> float:
    text = re.sub(r"^(\d+)(?: [-–=]|:| \()\s*[^\W\d].*", r"\1", text)  # As in "5 - sure".
    try:  # A rating has no thousands, so a comma in one can only be a decimal comma.
        return float(text.removesuffix("%").replace(",", "."))
    except ValueError:
        return math.nan
