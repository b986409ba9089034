"""The largest input that is accepted."""

from covote.core.errors import InputError

MAX_INPUT = {
    "votes": 20_000_000,
    "classes": 2_000,
    "models": 100,
    "probabilities (items × classes)": 100_000_000,
    "scores (items × classes × models)": 200_000_000,
    "embedding columns": 16_384,
    "embedding values (items × columns)": 500_000_000,
    "confusions (workers × classes × classes)": 100_000_000,
}


def check_limit(what: str, number: int, remedy: str = "Split the items into batches.") -> None:
    """Refuse input that is past a limit, before anything of its size is allocated."""
    if number > (limit := MAX_INPUT[what]):
        raise InputError(f"The input has {number:,} {what}; the limit is {limit:,}. {remedy}")
