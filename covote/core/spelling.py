"""Names that differ only in how they were typed."""

from unicodedata import normalize


def folded(name: str) -> str:
    """The same in any letter case, and whether an accent is its own character, as on macOS."""
    return normalize("NFC", name).casefold()
