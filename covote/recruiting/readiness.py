"""What must hold before people are sent to a study."""

import math
import re
from pathlib import Path

from covote.core.errors import InputError
from covote.core.files import read_text
from covote.core.money import money
from covote.study import setup
from covote.study.database import get_fact
from covote.study.folder import Study
from covote.study.launch import Launch

STARTER_CONSENT = Path(setup.__file__).with_name("starters") / "consent.md"
CHALLENGE = "challenge"  # a fact that is stored while the server is asked for its proof


def refuse_template_consent(study: Study) -> None:
    path = study.folder / "consent.md"
    text = " ".join(read_text(path).split())
    for blank in re.findall(r"\[[^\]]+\]", read_text(STARTER_CONSENT)):
        if blank in text:
            raise InputError(
                f"{path} is still the template: it says {blank}. Write your own consent form."
            )


def proof_of_study(study: Study, challenge: str) -> list[str]:
    """What only this study's server can reply: for the study, its database and its settings."""
    with study.database.read() as connection:
        stored = get_fact(connection, CHALLENGE)
    settings = study.settings.model_dump_json(exclude={"pay": {"budget"}, "filter": True})
    claims = [f"proof {challenge}", f"stored {challenge} {stored}", f"proof {challenge} {settings}"]
    return list(map(study.sign, claims))


def low_pay_warning(cents: int, minutes: float, launch: Launch, basis: str) -> str:
    """Empty unless the pay is below the service's hourly minimum."""
    minimum, currency = launch.hourly_minimum, launch.currency
    if not cents * 60 < minimum * minutes:
        return ""
    needed = money(math.ceil(minimum * minutes / 60), currency)
    return (
        f"Warning: at the {basis} of {minutes:.1f} minutes, the pay is "
        f"{money(int(cents * 60 / minutes), currency)} an hour, below the service's minimum of "
        f"{money(minimum, currency)}. It takes {needed} a finisher."
    )
