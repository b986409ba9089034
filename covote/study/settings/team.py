"""The settings of a study that named colleagues label, and the defaults that follow from it."""

from typing import Any

from pydantic import Field, field_validator

from covote.core.spelling import folded
from covote.study.settings.section import Section

MAX_MEMBERS, MAX_NAME_LENGTH = 500, 100
DEFAULTS: dict[str, dict[str, Any]] = {
    "design": {"allocation": "adaptive", "trials": 0},
    "adaptive": {"gold_share": 0},
    "trial": {"confidence": "none", "abstain": True, "zoom": True},
    "check": {"enabled": False},
    "pay": {"finished": 0},
}


class Team(Section):
    members: list[str] = Field(min_length=1, max_length=MAX_MEMBERS)
    consent: bool = False

    @field_validator("members")
    @classmethod
    def _can_be_told_apart(cls, members: list[str]) -> list[str]:
        names = [" ".join(name.split()) for name in members]
        spellings = list(map(folded, names))
        for name in names:
            if not (0 < len(name) <= MAX_NAME_LENGTH and name.isprintable()):
                raise ValueError(f"{name!r} is not a name of 1 to {MAX_NAME_LENGTH} characters.")
            if spellings.count(folded(name)) > 1:
                raise ValueError(f"{name!r} is there twice. Letter case does not count.")
        return names


def with_team_defaults(given: dict[str, Any]) -> dict[str, Any]:
    tables = {name: given.get(name, {}) for name in DEFAULTS}
    return given | {
        name: DEFAULTS[name] | table for name, table in tables.items() if isinstance(table, dict)
    }
