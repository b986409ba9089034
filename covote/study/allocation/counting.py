"""Which votes count: those of finishers who hold their slot, up to each item's quota.

In a team, every answer counts at once.
"""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from covote.study.database.schema import Stage, participants
from covote.study.participant import HOLDS_SLOT, Participant
from covote.study.settings.task import Design

SURPLUS = "surplus"
# `counts`, for a query. Whoever is excluded holds no slot.
COUNTS = ((participants.c.stage == Stage.FINISHED) & HOLDS_SLOT) | (
    participants.c.in_team
    & participants.c.stage.in_([Stage.WORKING, Stage.FINISHED])
    & participants.c.excluded_for.is_(None)
)


def counts(person: Participant) -> bool:
    excluded = person.excluded_for is not None
    return not why_uncounted(person.stage, excluded, person.holds_slot, person.in_team)


def why_uncounted(stage: str, excluded: bool, holds_slot: bool, in_team: bool = False) -> str:
    """Empty for someone whose votes count."""
    if stage == Stage.WITHDRAWN:
        return "withdrawn"
    if excluded:
        return "excluded"
    if in_team and stage in (Stage.WORKING, Stage.FINISHED):
        return ""
    if stage != Stage.FINISHED:
        return "unfinished"
    return "" if holds_slot else SURPLUS


def within_quota(
    design: Design, item: NDArray[np.integer], slot: NDArray[np.number], group: NDArray[np.integer]
) -> NDArray[np.bool_]:
    """For counted people's votes. Where rounding up gave an item too many, the last slot's go."""
    if design.adaptive:
        return np.ones(len(item), bool)
    turn = pd.Series(slot).groupby([item, group]).rank(method="first")
    return np.asarray(turn <= design.votes_per_item)
