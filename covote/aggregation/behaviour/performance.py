"""Accuracy, confidence and time by group and condition, and the groups' differences."""

from collections.abc import Callable
from itertools import combinations
from typing import NamedTuple

import pandas as pd

from covote.aggregation.behaviour import intervals
from covote.aggregation.behaviour.experiment import GradedTrials
from covote.aggregation.behaviour.intervals import Estimate, Sample

MAX_GROUPS_IN_PAIRS = 5  # With more, each is compared with the first alone.


class Measure(NamedTuple):
    column: str
    alone: Callable[[Sample], Estimate]
    against: Callable[[Sample, Sample], Estimate]


def _geometric_mean(logs: Sample) -> Estimate:
    return intervals.mean(logs).exponentiated()


def _ratio(first: Sample, second: Sample) -> Estimate:
    return intervals.difference(first, second).exponentiated()


MEASURES = {
    "accuracy": Measure("correct", intervals.share, intervals.share_difference),
    "final_accuracy": Measure("final_correct", intervals.share, intervals.share_difference),
    "unanswered": Measure("unanswered", intervals.share, intervals.share_difference),
    "confidence": Measure("confidence", intervals.mean, intervals.difference),
    "final_confidence": Measure("final_confidence", intervals.mean, intervals.difference),
    "time": Measure("log_time", _geometric_mean, _ratio),
}


def measures_of(trials: pd.DataFrame) -> list[str]:
    """Return the measures that these trials can give."""
    has = {
        "accuracy": True,
        "final_accuracy": trials["answered_twice"].any(),
        "unanswered": trials["unanswered"].any(),
        "confidence": trials["confidence"].notna().any(),
        "final_confidence": trials["final_confidence"].notna().any(),
        "time": trials["time"].notna().any(),
    }
    return [name for name in MEASURES if has[name]]


def performance(experiment: GradedTrials) -> pd.DataFrame:
    rows = []
    for group, trials in experiment.by_group():
        measures = measures_of(trials)
        for condition, own in experiment.by_condition(trials):
            for name in measures:
                if len(sample := Sample.of(own, MEASURES[name].column)):
                    found = MEASURES[name].alone(sample)
                    rows.append((group, condition, name, *found, *sample.sizes.values()))
    names = ["group", "condition", "measure", *Estimate._fields, "trials", "people", "pictures"]
    return pd.DataFrame(rows, columns=names)


def differences(experiment: GradedTrials) -> pd.DataFrame:
    """Each row is `group` less `baseline`, or for times the one divided by the other."""
    parts = {group: dict(experiment.by_condition(own)) for group, own in experiment.by_group()}
    pairs = list(combinations(parts, 2))
    if len(parts) > MAX_GROUPS_IN_PAIRS:
        pairs = pairs[: len(parts) - 1]
    rows = []
    for baseline, group in pairs:
        for condition in (name for name in parts[group] if name in parts[baseline]):
            both = parts[group][condition], parts[baseline][condition]
            offered = {name for own in both for name in measures_of(own)}
            for name in (name for name in MEASURES if name in offered):
                ours, theirs = (Sample.of(own, MEASURES[name].column) for own in both)
                if len(ours) and len(theirs):
                    found = MEASURES[name].against(ours, theirs)
                    rows.append((group, baseline, condition, name, *found))
    names = ["group", "baseline", "condition", "measure", *Estimate._fields]
    return pd.DataFrame(rows, columns=names)


def people(experiment: GradedTrials) -> pd.DataFrame:
    """A row for each person in each group, for plots and for other statistics."""
    trials = experiment.trials
    conflict = trials["answered_twice"] & (trials["label"] != trials["advice"])
    switched = (trials["final"] == trials["advice"]).astype(float).where(conflict)
    table = (
        trials.assign(switched=switched)
        .groupby(["group", "person"], observed=True)
        .agg(
            trials=("correct", "size"),
            accuracy=("correct", "mean"),
            final_accuracy=("final_correct", "mean"),
            unanswered=("unanswered", "mean"),
            confidence=("confidence", "mean"),
            final_confidence=("final_confidence", "mean"),
            median_time=("time", "median"),
            disagreements=("switched", "count"),
            switched=("switched", "mean"),
        )
    )
    return table.reset_index().rename(columns={"person": "worker"})
