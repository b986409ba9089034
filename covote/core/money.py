"""Money is whole cents. These functions are the only way in from text, and out to it."""

import re
from decimal import ROUND_HALF_UP, Decimal

from covote.core.errors import InputError

SYMBOLS = {"USD": "$", "GBP": "£", "EUR": "€"}


def to_cents(amount: str) -> int:
    """Read "6", "6.5" or "6,50". With three digits after it, a comma or point is ambiguous."""
    if not re.fullmatch(r"[0-9]{1,8}([.,][0-9]{1,2})?", amount.strip()):
        raise InputError(f"{amount!r} is not a sum of money. Write one like 6 or 1250.50.")
    return int(Decimal(amount.strip().replace(",", ".")) * 100)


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
