"""Error consistency (Geirhos, Meding and Wichmann 2020): Cohen's kappa of right and wrong."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from covote.aggregation.behaviour.experiment import OVERALL, GradedTrials
from covote.aggregation.behaviour.intervals import Estimate, from_variances
from covote.aggregation.evidence import NONE, Floats
from covote.core.errors import counted

MIN_SHARED = 20  # Items, for a pair to have a kappa of its own.
MAX_PEOPLE, MAX_MODELS_IN_PAIRS = 300, 10
BLOCKS = 20  # Of pictures, each left out in turn.
PEOPLE, MIXED, MODELS = "among people", "people and model", "among models"
MEAN, POOLED = "mean of pairs", "pooled"
_KEYS = ["kind", "group", "model", "other_model", "condition"]


@dataclass(frozen=True, eq=False)
class Consistency:
    means: pd.DataFrame
    pairs: pd.DataFrame  # Each pair of observers that shares enough items, over all conditions.
    notes: list[str]


class Counts(NamedTuple):
    """Each is (observer, other observer), over the items that both answered."""

    shared: Floats
    first_right: Floats
    second_right: Floats
    both_right: Floats

    def less(self, other: "Counts") -> "Counts":
        return Counts(*(ours - theirs for ours, theirs in zip(self, other, strict=True)))

    @property
    def agreeing(self) -> Floats:
        return self.shared - self.first_right - self.second_right + 2 * self.both_right

    @property
    @np.errstate(divide="ignore", invalid="ignore")
    def kappa(self) -> Floats:
        """NaN where both are always right, or always wrong."""
        expected = _expected(self.first_right / self.shared, self.second_right / self.shared)
        return np.asarray((self.agreeing / self.shared - expected) / (1 - expected))


def _expected(first: Floats, second: Floats) -> Floats:
    """How often two independent observers with these accuracies are both right or both wrong."""
    return first * second + (1 - first) * (1 - second)


def consistency(experiment: GradedTrials) -> Consistency:
    models, notes = _model_answers(experiment), []
    means, pairs = [], list[pd.DataFrame]()

    def add(kind: str, group: str, names: list[str], *sides: pd.DataFrame) -> None:
        keys = (kind, group, *[*names, "", ""][:2])
        ours, theirs = (dict(experiment.by_condition(side)) for side in sides)
        for condition in (name for name in ours if name in theirs):
            compared = _Comparison(ours[condition], theirs[condition], kind)
            if found := compared.summary():
                means.append((*keys, condition, *found))
            if condition == OVERALL:
                pairs.append(compared.pairs().assign(kind=kind, group=group))

    for group, trials in experiment.by_group():
        sizes = trials["worker"].value_counts()
        if len(sizes) > MAX_PEOPLE:
            trials = trials[trials["worker"].isin(sizes.index[:MAX_PEOPLE])]
            notes.append(f"Error consistency is of the {MAX_PEOPLE} busiest people of a group.")
        add(PEOPLE, group, [], trials, trials)
        for name, answers in models.items():
            add(MIXED, group, [name], trials, answers)
    if len(models) > MAX_MODELS_IN_PAIRS:
        first = counted(MAX_MODELS_IN_PAIRS, "model")
        notes.append(f"Only the first {first} by name are compared with each other.")
    for one, other in combinations(list(models)[:MAX_MODELS_IN_PAIRS], 2):
        add(MODELS, "", [one, other], models[one], models[other])
    table = pd.DataFrame(means, columns=[*_KEYS, *Estimate._fields, "pairs", "method"])
    listed = pd.concat(pairs)[["kind", "group", "first", "second", "items", "kappa"]]
    return Consistency(table, listed, list(dict.fromkeys(notes)))


def _model_answers(experiment: GradedTrials) -> dict[str, pd.DataFrame]:
    """An advisor whose scores were not given is known by its advice."""
    evidence, trials = experiment.evidence, experiment.trials
    tops = {
        model.model: pd.Series(model.values.argmax(axis=1), model.item) for model in evidence.scores
    }
    for advisor, own in trials[trials["advisor"] != ""].groupby("advisor"):
        tops.setdefault(str(advisor), own[own["advice"] != NONE].groupby("item")["advice"].first())
    gold, conditions = evidence.random_gold(), np.array([*evidence.conditions, OVERALL], object)
    answers = {}
    for name, top in tops.items():
        item = top.index.to_numpy()
        columns = {
            "item": item,
            "image": evidence.image[item],
            "condition": conditions[evidence.condition[item]],
            "correct": (top.to_numpy() == gold[item]).astype(float),
        }
        answers[name] = pd.DataFrame(columns).assign(person=name)[gold[item] != NONE]
    return {name: own for name, own in answers.items() if len(own)}


class _Comparison:
    """Every observer of one side with every observer of the other."""

    def __init__(self, first: pd.DataFrame, second: pd.DataFrame, kind: str) -> None:
        items = first[["item", "image"]].drop_duplicates("item")
        self._kind, self._items = kind, pd.Index(items["item"])
        self._block = np.unique(items["image"], return_inverse=True)[1] % BLOCKS
        self._first, self._second = _Side(first, self._items), _Side(second, self._items)
        self._counts = self._count(np.arange(len(items)))
        self._wanted = self._counts.shared > 0
        if kind == PEOPLE:
            self._wanted = np.triu(self._wanted, 1)
        self._long = self._wanted & (self._counts.shared >= MIN_SHARED)
        # In a crowd, where most pairs meet on a few items, a pair's own kappa is biased.
        shared = self._counts.shared
        self._method = MEAN if 2 * shared[self._long].sum() > shared[self._wanted].sum() else POOLED

    def pairs(self) -> pd.DataFrame:
        first, second = np.nonzero(self._long)
        columns = {
            "first": self._first.names[first],
            "second": self._second.names[second],
            "items": self._counts.shared[self._long].astype(int),
            "kappa": self._counts.kappa[self._long],
        }
        return pd.DataFrame(columns)

    @np.errstate(divide="ignore", invalid="ignore")
    def summary(self) -> tuple[float, float, float, int, str] | None:
        """The variance is a jackknife's over pictures, and what one over people adds to that."""
        above, below = self._ratio(self._counts, None)
        if not below.any() or self._counts.shared[self._wanted].sum() < MIN_SHARED:
            return None
        kappa, totals = float(above.sum() / below.sum()), np.array([[above.sum()], [below.sum()]])
        own = self._by_observer(above, below)
        is_in, without_block, trial_noise = own[1] > 0, [], 0.0
        for up, down in self._without_each_block():
            without_block.append(up.sum() / down.sum())
            # Without one observer's answers in one block.
            rest = (totals - own + self._by_observer(up, down))[:, is_in]
            trial_noise += float(((rest[0] / rest[1] - kappa) ** 2).sum())
        parts = [_jackknife(np.array(without_block))]
        if self._kind != MODELS:
            rest = (totals - own)[:, is_in].round(9)
            between_people, freedom = _jackknife(rest[0] / rest[1])
            shared = min(trial_noise, parts[0][0])  # The sum is no less than either part.
            parts.append((float(np.maximum(between_people - shared, 0)), freedom))
        _, low, high = from_variances(kappa, parts)
        return kappa, max(low, -1), min(high, 1), int((below > 0).sum()), self._method

    def _by_observer(self, above: Floats, below: Floats) -> Floats:
        """Sum the numerators and denominators of the pairs that each first observer is in."""
        both = np.stack([above, below])
        return np.asarray(both.sum(axis=2) + (both.sum(axis=1) if self._kind == PEOPLE else 0))

    def _without_each_block(self) -> Iterator[tuple[Floats, Floats]]:
        for block in np.unique(self._block):
            columns = np.flatnonzero(self._block == block)
            yield self._ratio(self._counts.less(self._count(columns)), columns)

    def _ratio(self, counts: Counts, left_out: np.ndarray | None) -> tuple[Floats, Floats]:
        """Return what each pair adds to the numerator and to the denominator."""
        if self._method == MEAN:
            kappa = counts.kappa
            used = self._long & np.isfinite(kappa)
            return np.where(used, kappa, 0), used.astype(float)
        first, second = self._first.accuracy(left_out), self._second.accuracy(left_out)
        expected = counts.shared * _expected(first[:, None], second)
        used = self._wanted & (counts.shared > 0)
        return (
            np.where(used, counts.agreeing - expected, 0),
            np.where(used, counts.shared - expected, 0),
        )

    def _count(self, columns: np.ndarray) -> Counts:
        (seen, right), (seen_too, right_too) = (
            (side.seen[:, columns], side.right[:, columns]) for side in (self._first, self._second)
        )
        products = (seen, seen_too), (right, seen_too), (seen, right_too), (right, right_too)
        return Counts(*((ours @ theirs.T).toarray() for ours, theirs in products))


class _Side:
    """Observers' answers, as (observer, item)."""

    def __init__(self, answers: pd.DataFrame, items: pd.Index) -> None:
        column = items.get_indexer(pd.Index(answers["item"]))
        row, names = pd.factorize(answers["person"].astype(str), sort=True)
        self.names, known = np.asarray(names), column != NONE
        places, shape = (row[known], column[known]), (len(names), len(items))
        self.seen = sparse.csc_array((np.ones(known.sum()), places), shape)
        self.right = sparse.csc_array((answers["correct"].to_numpy()[known], places), shape)

    def accuracy(self, left_out: np.ndarray | None) -> Floats:
        right, seen = (
            of.sum(axis=1) - (0 if left_out is None else of[:, left_out].sum(axis=1))
            for of in (self.right, self.seen)
        )
        return np.asarray(right / seen)


def _jackknife(values: Floats) -> tuple[float, float]:
    """Return the variance and its degrees of freedom, or NaN if one part carries everything."""
    if len(values) < 2 or not np.isfinite(values).all():
        return np.nan, 1
    return float(values.var() * (len(values) - 1)), len(values) - 1
