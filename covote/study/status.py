"""A study's progress and quality in figures."""

import time
from dataclasses import dataclass

import pandas as pd
from sqlalchemy import func, select

from covote.study.export import collect
from covote.study.folder import Study
from covote.study.schema import UNDER_WAY, Stage, participants, shares


@dataclass(frozen=True)
class Status:
    places: int
    filled: int
    funnel: dict[str, int]
    items: int
    complete_items: int
    votes_needed: int
    votes_counted: int
    median_minutes: float  # NaN until someone has finished
    conditions: pd.DataFrame  # votes, accuracy on gold, and the share rated high


def study_status(study: Study, test_runs: bool = False) -> Status:
    collected = collect(study, test_runs)
    people, quota = collected.participants, collected.design.votes_per_item
    with study.database.read() as connection:
        places = connection.execute(
            select(func.count()).where(shares.c.test_run == test_runs)
        ).scalar_one()
        idle = connection.execute(
            select(func.count()).where(
                participants.c.test_run == test_runs,
                participants.c.stage.in_(UNDER_WAY),
                participants.c.holds_until <= time.time(),
            )
        ).scalar_one()
    stages = people["stage"]
    votes = collected.votes[collected.votes["counted"] == 1]
    return Status(
        places=places,
        filled=int(people["counted"].sum()),
        funnel={
            "arrived": len(people),
            "at work": int(stages.isin(UNDER_WAY).sum()) - idle,
            "dropped out": idle,
            "declined": int((stages == Stage.DECLINED).sum()),
            "failed the check": int((stages == Stage.FAILED).sum()),
            "withdrew": int((stages == Stage.WITHDRAWN).sum()),
            "finished": int((stages == Stage.FINISHED).sum()),
            "excluded": int(people["excluded_for"].notna().sum()),
        },
        items=len(collected.items),
        complete_items=int((votes["item"].value_counts() >= quota).sum()),
        votes_needed=len(collected.items) * quota,
        votes_counted=len(votes),
        median_minutes=float(people["minutes"].median()),
        conditions=_by_condition(votes, collected.gold),
    )


def _by_condition(votes: pd.DataFrame, gold: pd.DataFrame) -> pd.DataFrame:
    truth = votes["item"].map(gold.set_index("item")["label"])
    marked = votes.assign(
        right=(votes["label"] == truth).astype(float).where(truth.notna()),
        high=(votes["confidence"] == "high").astype(float),
    )
    table = marked.groupby("condition").agg(
        votes=("item", "size"), accuracy=("right", "mean"), high=("high", "mean")
    )
    return table.loc[sorted(table.index, key=lambda name: (len(name), name))]
