"""The trials whose true class is known, as every analysis takes them."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from covote.aggregation.evidence import NONE, Evidence
from covote.aggregation.trials import AFTER, BEFORE
from covote.core.errors import InputError, counted, some

MAX_GROUPS, MAX_CONDITIONS = 24, 50
EVERYONE, NO_GROUP = "everyone", "no group"
OVERALL = ""  # In place of a condition.


@dataclass(frozen=True, eq=False)
class GradedTrials:
    """`trials` has the columns of `Trials`, and `image`, `condition` and `truth`.

    `correct` is of the first answer, and `final_correct` of the last.
    """

    evidence: Evidence
    trials: pd.DataFrame
    groups: list[str]
    conditions: list[str]  # Empty unless there are several.
    time_unit: str
    confidence_words: dict[float, str]
    notes: list[str]

    def by_group(self) -> Iterator[tuple[str, pd.DataFrame]]:
        for group in self.groups:
            yield group, self.trials[self.trials["group"] == group]

    def by_condition(self, trials: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame]]:
        """Yield all of the trials first."""
        yield OVERALL, trials
        for condition in self.conditions:
            if len(own := trials[trials["condition"] == condition]):
                yield condition, own

    def unadvised_like(self, advised: pd.DataFrame) -> pd.DataFrame:
        """Return the trials of the groups without advice that saw the same items the same way."""
        trials = self.trials
        with_advice = trials.loc[trials["when"] != "", "group"].unique()
        alike = trials["viewing"].isin(advised["viewing"].unique())
        alike &= trials["item"].isin(advised["item"].unique())
        return trials[alike & ~trials["group"].isin(with_advice)]


def prepare(evidence: Evidence) -> GradedTrials:
    if (given := evidence.trials) is None:
        raise ValueError("The evidence was read without its trials.")
    item = given.rows["item"].to_numpy()
    truth, notes = evidence.random_gold()[item], []
    if (truth == NONE).all():
        raise InputError(
            "No item with a vote has a true label that was drawn at random, so nobody can be "
            "right or wrong. Give a table of item and label with --gold."
        )
    if unknown := int((truth == NONE).sum()):
        why = "" if evidence.chosen is None else ", or was chosen and not drawn at random"
        notes.append(f"Left out {counted(unknown, 'trial')} whose true class is unknown{why}.")
    trials = given.rows.assign(
        truth=truth,
        image=evidence.image[item],
        condition=np.array([*evidence.conditions, OVERALL], object)[evidence.condition[item]],
        group=_groups(given.rows),
    )[truth != NONE]
    # Whoever gave no second answer, as after a missed deadline, stays with the first.
    last = trials["final"].where(trials["answered_twice"], trials["label"])
    trials = trials.assign(
        last=last,
        correct=(trials["label"] == trials["truth"]).astype(float),
        final_correct=(last == trials["truth"]).astype(float),
        unanswered=(trials["label"] == NONE).astype(float),
        log_time=np.log(trials["time"]),
    )
    if unanswered := int(trials["unanswered"].sum()):
        notes.append(
            f"Abstentions and missed deadlines count as wrong: {counted(unanswered, 'trial')}."
        )
    groups = _in_order(trials["group"], "group", MAX_GROUPS)
    # People alone come first, so that differences are from them.
    advised, timed = (set(trials.loc[trials[name] != "", "group"]) for name in ("when", "viewing"))
    groups.sort(key=lambda group: (group in timed, group in advised))
    conditions = _in_order(trials["condition"], "condition", MAX_CONDITIONS)
    return GradedTrials(
        evidence,
        trials,
        groups,
        conditions if len(conditions) > 1 else [],
        given.time_unit,
        given.confidence_words,
        notes,
    )


def _groups(rows: pd.DataFrame) -> pd.Series:
    """Trials that were shown in different ways are never one group, whatever the table says."""
    named = rows["group"].replace("", NO_GROUP if (rows["group"] != "").any() else EVERYONE)
    ways = {
        "viewing": rows["viewing"].replace("", "free viewing"),
        "when": rows["when"].map({"": "no advice", BEFORE: "advice before", AFTER: "advice after"}),
        "advisor": rows["advisor"],
    }
    for way in ways.values():
        differs = way.groupby(named).transform("nunique") > 1
        named = named.where(~differs | (way == ""), named + ", " + way)
    return named.str.removeprefix(f"{EVERYONE}, ")


def _in_order(names: pd.Series, role: str, most: int) -> list[str]:
    distinct = sorted(set(names.unique()) - {""})
    if len(distinct) > most:
        raise InputError(
            f"The votes have {len(distinct):,} {role}s ({some(distinct, 3)}); the limit is {most}. "
            f"Name another column with --{role}-column, or take some with --where."
        )
    numbers = pd.to_numeric(pd.Series(distinct, dtype=str).str.replace(",", "."), errors="coerce")
    return [distinct[at] for at in numbers.argsort()] if numbers.notna().all() else distinct
