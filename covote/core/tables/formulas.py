"""Keeps text that a spreadsheet would run as a formula behind an apostrophe, reversibly."""

import pandas as pd
from pandas.api.types import is_numeric_dtype

# Text that already starts with apostrophes gets one more, so that reading can undo exactly one.
_FORMULA = r"'*\s*[=+\-@][\s\S]"
_NUMBER = r"[+-](?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?"


def as_text(column: pd.Series) -> pd.Series:
    """Put an apostrophe before each cell that would run."""
    if is_numeric_dtype(column):
        return column
    text = column.astype("string")
    runs = (text.str.match(_FORMULA) & ~text.str.fullmatch(_NUMBER)).fillna(False)
    return column.astype(object).mask(runs, "'" + text) if runs.any() else column


def as_typed(column: pd.Series) -> pd.Series:
    """Undo `as_text` on a column of text."""
    if not column.str.startswith("'").any():
        return column
    return column.mask(column.str.match("'" + _FORMULA), column.str[1:])
