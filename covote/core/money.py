"""Money is whole cents. These functions are the only way in from text, and out to it."""

import re
from decimal import ROUND_HALF_UP, Decimal

from covote.core.errors import InputError

SYMBOLS = {"USD": "$", "GBP": "£", "EUR": "€"}


_CURRENCY = f"[{''.join(SYMBOLS.values())}]|[A-Z]{{3}}"
# Commas group thousands only where a point and cents follow, as `money` writes them.
_SUM = re.compile(
    rf"(?:{_CURRENCY})?\s*"
    r"(?:(?P<plain>[0-9]{1,8}(?:[.,][0-9]{1,2})?)|(?P<grouped>[0-9]{1,3}(?:,[0-9]{3}){1,2}\.[0-9]{2}))"
    rf"\s*(?:{_CURRENCY})?"
)


def to_cents(amount: str) -> int:
    """Read "6", "6,50", or whatever `money` writes. "1,250" is ambiguous, and is refused."""
    if not (found := _SUM.fullmatch(amount.strip())):
        raise InputError(f"{amount!r} is not a sum of money. Write one like 6 or 1250.50.")
    plain = found["plain"] or found["grouped"].replace(",", "")
    return int(Decimal(plain.replace(",", ".")) * 100)


def in_units(cents: int) -> str:
    """Return "6.50", for a file or a service."""
    return str(Decimal(cents).scaleb(-2))


def money(cents: int, currency: str) -> str:
    """Return "$6.50", for a person."""
    amount = f"{Decimal(cents).scaleb(-2):,}"
    return SYMBOLS[currency] + amount if currency in SYMBOLS else f"{amount} {currency}"


def portion(cents: int, numerator: int, denominator: int) -> int:
    """A fraction of a sum, with half a cent rounded up."""
    return int((Decimal(cents * numerator) / denominator).to_integral_value(ROUND_HALF_UP))
