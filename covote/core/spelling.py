"""Names that differ only in how they were typed."""

import re
from unicodedata import normalize

_WHOLE_NUMBER = re.compile(r"(?:\+|(-))?(\d+)(?:[.,]0{1,2}|\.0+)?")
_INVISIBLE = re.compile(r"[\x00\xad\u200b\u200e\u200f\u2060\ufeff]")


def folded(name: str) -> str:
    """What a file's name is in any letter case, and whether an accent is its own character."""
    return normalize("NFC", name).casefold()


def class_key(label: str) -> str:
    """What `Dog`, `dog ` and `dog.`, or `3`, `+3` and `3.0`, have in common.

    Two names are the same class exactly when their keys are equal.
    """
    key = " ".join(normalize("NFKC", _INVISIBLE.sub("", label)).casefold().split())
    whole = _WHOLE_NUMBER.fullmatch(key.replace("−", "-"))
    return (whole[1] or "") + whole[2] if whole else key.removesuffix(".") or key
