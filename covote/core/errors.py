"""The one error that users are meant to see, and helpers for its wording."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """Something that the user can put right. The message names the cause and the remedy."""


def suggestion(typed: str, known: Iterable[str]) -> str:
    """Return " Did you mean 'x'?" for the nearest known name, or nothing if none is near."""
    nearest = get_close_matches(typed, list(known), n=1)
    return f" Did you mean {nearest[0]!r}?" if nearest else ""


def some(names: Iterable[object], most: int = 5) -> str:
    """List the first few names, and count the rest."""
    listed = [str(name) for name in names]
    rest = f" and {len(listed) - most:,} more" if len(listed) > most else ""
    return ", ".join(listed[:most]) + rest


def counted(number: int, noun: str, plural: str | None = None) -> str:
    """Return "1 vote" or "1,200 votes"."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"
