"""Gathers the fits of a plan into tidy tables."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from covote.aggregation.complementarity.design import HYBRID, MODELS, PEOPLE, DataSet
from covote.aggregation.complementarity.fits import Fit
from covote.aggregation.complementarity.plan import FitJob, FitSchedule
from covote.aggregation.complementarity.singles import accuracy_table, confusion_table
from covote.aggregation.pair.data import Array
from covote.aggregation.pair.posterior import summarise
from covote.aggregation.proportions import mean_lead, with_accuracy

KINDS = (HYBRID, PEOPLE, MODELS)
PLACE = ["variant", "condition", "level", "pair", "first", "second", "fold"]
SUMMARY = ["mean", "sd", "low", "high"]
BY_CLASS = ["bias_h", "bias_m", "d_h", "d_m"]
PAIR = "variant condition level model pair answers correct rho rho_low rho_high"
COMPARISON = (
    "variant condition level model rival items hybrid_accuracy rival_accuracy lead low high"
)


@dataclass(frozen=True)
class Scope:
    """The pairs of one variant and level that bear on a model, or on all if it is blank."""

    variant: int
    level: str
    model: str


class Results:
    """Each table is written as the CSV of its name.

    In `comparisons`, a blank condition stands for all, and a blank model for all of the level.
    """

    def __init__(self, plan: FitSchedule, fits: Mapping[str, Fit]) -> None:
        self.plan, self.design, self._fits = plan, plan.design, fits
        self._scopes: dict[Scope, dict[str, list[FitJob]]] = defaultdict(lambda: defaultdict(list))
        for job in plan.jobs:
            for scope in self._scopes_of(job):
                self._scopes[scope][job.data_set.kind].append(job)
        self.accuracy = accuracy_table(self.design)
        self.confusions = confusion_table(self.design)
        self.pairs = self._pairs()
        self.comparisons = pd.DataFrame(self._comparisons(), columns=COMPARISON.split())
        self.classes = self._classes()
        self.fits = self._fit_table()
        self.parameters = self._parameters()

    def warned(self) -> dict[str, list[DataSet]]:
        """Return the data sets that got each warning, before their fits or from them."""
        warned: dict[str, list[DataSet]] = {}
        for job in self.plan.jobs:
            for warning in (*job.doubts, *self._fits[job.key].warnings):
                warned.setdefault(warning, []).append(job.data_set)
        return {warning: list(dict.fromkeys(pairs)) for warning, pairs in warned.items()}

    def rho(self, scope: Scope, kind: str, condition: str | None = None) -> Array:
        """Return the posterior draws of all such folds and data sets together."""
        jobs = self._jobs(scope, kind, condition)
        return np.array([self._fits[job.key].rho for job in jobs]).ravel()

    def _scopes_of(self, job: FitJob) -> Iterator[Scope]:
        if job.fold is None:
            return
        for level, models in self.design.levels.items():
            if job.data_set.kind == PEOPLE or job.data_set.level == level:
                for name in ("", *(job.data_set.models or [model.name for model in models])):
                    yield Scope(job.variant.number, level, name)

    def _ordered_scopes(self) -> list[Scope]:
        return [
            Scope(variant.number, level, name)
            for variant in self.plan.variants
            for level, models in self.design.levels.items()
            for name in ("", *(model.name for model in models))
        ]

    def _jobs(self, scope: Scope, kind: str, condition: str | None) -> list[FitJob]:
        jobs = self._scopes[scope][kind]
        return [job for job in jobs if condition in (None, job.data_set.condition)]

    def _right(self, job: FitJob) -> Array:
        truth = self.design.evidence.gold[job.held_out]
        return np.asarray(self._fits[job.key].label == truth, float)

    def _pairs(self) -> pd.DataFrame:
        rows = []
        for scope in self._ordered_scopes():
            for condition in self.design.conditions:
                for kind in KINDS:
                    if scope.model and (jobs := self._jobs(scope, kind, condition)):
                        right = np.concatenate([self._right(job) for job in jobs])
                        rho = summarise(self.rho(scope, kind, condition)[:, None]).iloc[0]
                        place = (scope.variant, condition, scope.level, scope.model, kind)
                        counts = (len(right), int(right.sum()))
                        rows.append((*place, *counts, rho["mean"], rho["low"], rho["high"]))
        columns = PAIR.split()
        table = with_accuracy(pd.DataFrame(rows, columns=columns))
        return table[[*columns[:7], "accuracy", "low", "high", *columns[7:]]]

    def _by_item(self, jobs: list[FitJob]) -> Array:
        """Return the share of these pairs that got each item right, or NaN if none saw it."""
        right, seen = np.zeros((2, len(self.design.evidence.items)))
        for job in jobs:
            right[job.held_out] += self._right(job)
            seen[job.held_out] += 1
        return np.where(seen > 0, right / np.maximum(seen, 1), np.nan)

    def _comparisons(self) -> Iterator[tuple[object, ...]]:
        """Set the hybrid against each like pair, on the items that both saw."""
        everything = np.concatenate(list(self.design.conditions.values()))
        parts = self.design.conditions | {"": everything}
        for scope in self._ordered_scopes():
            shares = {kind: self._by_item(self._jobs(scope, kind, None)) for kind in KINDS}
            for rival in (PEOPLE, MODELS):
                lead = shares[HYBRID] - shares[rival]
                for condition, items in parts.items():
                    if len(both := items[np.isfinite(lead[items])]):
                        yield (
                            *(scope.variant, condition, scope.level, scope.model, rival, len(both)),
                            *(shares[HYBRID][both].mean(), shares[rival][both].mean()),
                            *mean_lead(lead[both], self.design.evidence.image[both]),
                        )

    def _classes(self) -> pd.DataFrame:
        """Posterior means by class, averaged over the people who were paired with the model."""
        rows = [
            (
                *(job.data_set.condition, job.data_set.level, job.data_set.models[0], label),
                *(self._fits[job.key].parameters[f"{name}[{at}]"][0] for name in BY_CLASS),
            )
            for job in self.plan.jobs
            if job.fold is None
            for at, label in enumerate(self.design.evidence.classes)
        ]
        place = ["condition", "level", "model", "class"]
        table = pd.DataFrame(rows, columns=[*place, *BY_CLASS])
        table = table.groupby(place, sort=False).mean().reset_index()
        return table.assign(d_h_lead=table["d_h"] - table["d_m"])

    def _fit_table(self) -> pd.DataFrame:
        return pd.DataFrame(
            dict(zip(PLACE, _place(job), strict=True))
            | {"held_out": len(job.held_out), "correct": int(self._right(job).sum())}
            | self._fits[job.key].diagnostics
            | {"warnings": " ".join([*job.doubts, *self._fits[job.key].warnings])}
            for job in self.plan.jobs
        )

    def _parameters(self) -> pd.DataFrame:
        classes, rows = self.design.evidence.classes, []
        for job in self.plan.jobs:
            for name, summary in self._fits[job.key].parameters.items():
                symbol, _, number = name.rstrip("]").partition("[")
                named = f"{symbol}[{classes[int(number)]}]" if number else symbol
                rows.append((*_place(job), named, *summary))
        return pd.DataFrame(rows, columns=[*PLACE, "parameter", *SUMMARY])


def _place(job: FitJob) -> tuple[object, ...]:
    pair, fold = job.data_set, "all" if job.fold is None else str(job.fold + 1)
    return job.variant.number, pair.condition, pair.level, pair.kind, *pair.names, fold
