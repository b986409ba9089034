"""How often people take a model's advice."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from covote.aggregation.behaviour import intervals
from covote.aggregation.behaviour.experiment import GradedTrials
from covote.aggregation.behaviour.intervals import Estimate, Sample
from covote.aggregation.evidence import NONE
from covote.aggregation.trials import BEFORE

MAX_LEVELS = 5  # Ratings with more values are cut into thirds.
COLUMNS = ["group", "measure", "advice", "by", "level", *Estimate._fields, "trials", "people"]
ANY, RIGHT, WRONG, GAP = "any", "right", "wrong", "right less wrong"

Row = tuple[object, ...]


def reliance(experiment: GradedTrials) -> pd.DataFrame:
    """`switched` is seen where people answer twice. Otherwise `agreed` is, and `taken` inferred."""
    rows: list[Row] = []
    for group, trials in experiment.by_group():
        if trials["answered_twice"].any():
            rows += [(group, *row) for row in _switching(experiment, trials)]
        elif (trials["when"] == BEFORE).any():
            rows += [(group, *row) for row in _agreeing(experiment, trials)]
    return pd.DataFrame(rows, columns=COLUMNS)


def _switching(experiment: GradedTrials, trials: pd.DataFrame) -> Iterator[Row]:
    """Only someone whose first answer differs from the advice can switch to it."""
    trials = trials[trials["answered_twice"] & (trials["label"] != trials["advice"])]
    trials = trials.assign(value=(trials["final"] == trials["advice"]).astype(float))
    yield from _rates("switched", "", "", trials)
    right, wrong = (Sample.of(_by_advice(trials)[kind], "value") for kind in (RIGHT, WRONG))
    if len(right) and len(wrong):
        gap = intervals.share_difference(right, wrong)
        yield "switched", GAP, "", "", *gap, len(trials), trials["worker"].nunique()
    for by, level, own in _splits(experiment, trials, rated=True):
        yield from _rates("switched", by, level, own)


def _agreeing(experiment: GradedTrials, trials: pd.DataFrame) -> Iterator[Row]:
    """Advice that is taken with some chance removes that share of the disagreements with it."""
    trials = _with_agreement(trials)
    yield from _rates("agreed", "", "", trials)
    for by, level, own in _splits(experiment, trials, rated=False):
        yield from _rates("agreed", by, level, own)
    others = as_if_advised(experiment.unadvised_like(trials), trials)
    unadvised = _by_advice(_with_agreement(others))
    for kind, own in _by_advice(trials).items():
        ours, theirs = Sample.of(own, "differs"), Sample.of(unadvised[kind], "differs")
        if len(ours) and len(theirs) and theirs.mean:
            ratio, low, high = intervals.share_ratio(ours, theirs)
            sizes = ours.sizes["trials"], ours.sizes["people"]
            yield "taken", kind, "", "", 1 - ratio, 1 - high, 1 - low, *sizes


def as_if_advised(others: pd.DataFrame, advised: pd.DataFrame) -> pd.DataFrame:
    """Give other people's trials their items' advice, where that was the same for everyone."""
    by_item = advised.groupby("item")
    fixed = by_item[["advice", "advice_probability"]].first()[by_item["advice"].nunique() == 1]
    return others.drop(columns=list(fixed.columns)).join(fixed, on="item", how="inner")


def _with_agreement(trials: pd.DataFrame) -> pd.DataFrame:
    trials = trials[trials["label"] != NONE]
    agrees = (trials["label"] == trials["advice"]).astype(float)
    return trials.assign(value=agrees, differs=1 - agrees)


def _by_advice(trials: pd.DataFrame) -> dict[str, pd.DataFrame]:
    is_right = trials["advice"] == trials["truth"]
    return {ANY: trials, RIGHT: trials[is_right], WRONG: trials[~is_right]}


def _rates(measure: str, by: str, level: str, trials: pd.DataFrame) -> Iterator[Row]:
    for kind, own in _by_advice(trials).items():
        if len(sample := Sample.of(own, "value")):
            sizes = len(sample), sample.sizes["people"]
            yield measure, kind, by, level, *intervals.share(sample), *sizes


def _splits(
    experiment: GradedTrials, trials: pd.DataFrame, rated: bool
) -> Iterator[tuple[str, str, pd.DataFrame]]:
    """A rating that was given after the advice cannot explain the taking of it."""
    if rated:
        for level, rows in _levels(trials["confidence"], experiment.confidence_words, "{:g}"):
            yield "own confidence", level, trials[rows]
    for level, rows in _levels(trials["advice_probability"].round(2), {}, "{:.0%}"):
        yield "model's probability", level, trials[rows]
    for condition, own in list(experiment.by_condition(trials))[1:]:
        yield "condition", condition, own


def _levels(
    values: pd.Series, words: Mapping[float, str], form: str
) -> Iterator[tuple[str, pd.Series]]:
    distinct = np.unique(values.dropna())
    if len(distinct) < 2:
        return
    tops = distinct
    if len(distinct) > MAX_LEVELS:
        tops = np.unique(np.nanquantile(values, [1 / 3, 2 / 3, 1], method="lower"))
        tops = tops if len(tops) > 1 else distinct[-2:]
    for below, top in zip([-np.inf, *tops], tops, strict=False):
        rows = values.between(below, top, inclusive="right")
        ends = (words.get(end, form.format(end)) for end in (values[rows].min(), top))
        yield " to ".join(dict.fromkeys(ends)), rows
