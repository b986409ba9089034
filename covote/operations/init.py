"""Makes a study from pictures, and says what it will take."""

from dataclasses import dataclass
from pathlib import Path

from covote.study.allocation.balance import BalancePlan
from covote.study.files.origins import read_origins
from covote.study.settings import load_settings
from covote.study.setup.create import Recipe, create_study


@dataclass(frozen=True)
class NewStudy:
    plan: BalancePlan
    minutes: int  # for one participant
    currency: str
    pay_each: int  # in cents, at most, and before fees
    pay_in_all: int
    notes: list[str]


def make_study(folder: Path, recipe: Recipe) -> NewStudy:
    plan = create_study(folder, recipe)
    settings, notes = load_settings(folder / "study.toml"), read_origins(folder).notes()
    if recipe.check and not (recipe.has_check or recipe.team):
        notes.append("It has no comprehension check, as that needs --gold or --practice.")
    pay = settings.pay
    return NewStudy(
        plan, settings.minutes, pay.currency, pay.most, plan.finishers * pay.most, notes
    )
