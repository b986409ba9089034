"""What a column's values look like, whatever it is called."""

import re
from collections.abc import Sequence

MAX_INSPECTED = 200  # Of a column's distinct values.
MAX_FRACTIONAL_CLASSES = 11  # A scale from 0 to 1 in tenths, or from 0 to 5 in halves.

PICTURE = re.compile(r"[^\s\"'<>\[\]()]*\.(?:jpe?g|png|gif|bmp|tiff?|webp|heic|avif|dcm)\b", re.I)
_DAY = r"\d{4}[-/]\d\d?[-/]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?/\d\d?/\d\d"
_DATE = re.compile(rf"(?:{_DAY})(?:[T ,]+\d\d?:\d\d.*)?|.*\d\d:\d\d:\d\d.*")
_NUMBER = re.compile(r"[+-]?(?:\d+[.,]?\d*|[.,]\d+)(?:[eE][+-]?\d+)?\s*%?")
_FRACTION = re.compile(r"[+-]?\d*[.,]\d*[1-9]\d*(?:[eE][+-]?\d+)?\s*%?|\d[eE]-\d+")


def are_pictures(values: Sequence[str]) -> bool:
    return _mostly([PICTURE.search(value) for value in values[:MAX_INSPECTED]])


def are_dates(values: Sequence[str]) -> bool:
    matches = [_DATE.fullmatch(value) for value in values[:MAX_INSPECTED]]
    return _mostly(matches) and not are_pictures(values)


def are_numbers(values: Sequence[str]) -> bool:
    return _mostly([_NUMBER.fullmatch(value) for value in values[:MAX_INSPECTED]])


def are_fractions(values: Sequence[str]) -> bool:
    return _mostly([_FRACTION.fullmatch(value) for value in values[:MAX_INSPECTED]])


def are_measurements(values: Sequence[str], cells: int) -> bool:
    """Say whether the distinct values of some cells are too many fractions to be a scale."""
    return len(values) > min(MAX_FRACTIONAL_CLASSES, max(cells / 2, 2)) and are_fractions(values)


def _mostly(matches: Sequence[object]) -> bool:
    return 2 * sum(map(bool, matches)) > len(matches)
