"""The settings of pay. `study.toml` has dollars or pounds, and these objects have cents."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from covote.core.errors import InputError
from covote.core.money import in_units, to_cents
from covote.study.settings.section import Section

# Far above any study's pay, and low enough to catch cents typed as dollars.
MAX_PAY_CENTS = 500_00
# 14.40 an hour: the paper's $6 for 25 minutes, and above what recruiting services advise.
FAIR_CENTS_A_MINUTE = 24
READING_MINUTES = 2  # for the consent form, the instructions and the check


def estimated_minutes(trials: int, seconds_per_trial: float) -> int:
    return round(READING_MINUTES + trials * seconds_per_trial / 60)


def fair_pay(trials: int, seconds_per_trial: float) -> str:
    """What a new study offers a finisher, as `study.toml` writes it."""
    cents = FAIR_CENTS_A_MINUTE * estimated_minutes(trials, seconds_per_trial)
    return in_units(min(cents, MAX_PAY_CENTS))


def _cents(amount: Any) -> int:
    return to_cents(str(amount))


def pay_cents(amount: Any) -> int:
    if (cents := _cents(amount)) > MAX_PAY_CENTS:
        raise InputError(
            f"{amount} is above the limit of {MAX_PAY_CENTS // 100} a person. "
            "Sums are in dollars or pounds, not cents."
        )
    return cents


Sum = Annotated[int, BeforeValidator(pay_cents)]


class Pay(Section):
    currency: str = Field(default="USD", pattern=r"^[A-Z]{3}$")
    finished: Sum = 6_00
    accuracy_bonus: Sum = 0
    failed_check: Sum = 0
    withdrew: Sum = 0
    budget: Annotated[int, BeforeValidator(_cents)] | None = None

    @property
    def most(self) -> int:
        """The most that one participant can earn."""
        return max(self.finished + self.accuracy_bonus, self.failed_check, self.withdrew)
