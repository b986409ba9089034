"""Lists every fit of an analysis, and leaves out the data sets that the model cannot take."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from covote.aggregation.complementarity.design import FOLDS, HYBRID, Comparison, DataSet
from covote.aggregation.complementarity.fits import fingerprint
from covote.aggregation.evidence import Ints
from covote.aggregation.pair.checks import check, check_size
from covote.aggregation.pair.data import PairData
from covote.aggregation.pair.variant import Variant
from covote.core.errors import InputError, counted

MAX_FITS = 50_000


@dataclass(frozen=True)
class FitJob:
    variant: Variant
    data_set: DataSet
    fold: int | None  # None for a fit on all the gold.
    held_out: Ints  # Items.
    key: str  # Jobs that see the same data share a key, and so one fit.
    doubts: list[str]  # Warnings about its data.


class FitSchedule:
    """Cross-validation of every data set in every variant, and fits by class for Table S1."""

    def __init__(
        self, design: Comparison, variants: Sequence[Variant], by_class: bool = True
    ) -> None:
        """The first variant is the main one, on which the verdict rests."""
        self.design, self.notes = design, list(design.notes)
        self.variants = self._distinct(variants)
        self.jobs: list[FitJob] = []
        self.pending: dict[str, Callable[[], PairData]] = {}
        self.doubts: list[str] = []
        data_sets = design.data_sets()
        if (count := len(data_sets) * len(self.variants) * FOLDS) > MAX_FITS:
            raise InputError(
                f"This analysis has {count:,} fits; the limit is {MAX_FITS:,}. Use fewer "
                "--variants, --people or models."
            )
        for variant in self.variants:
            refused = self._add(variant, data_sets, range(FOLDS), f"Variant {variant.number}")
            if variant == self.variants[0] and not any(
                job.data_set.kind == HYBRID for job in self.jobs
            ):
                cause = next(why for data_set, why in refused.items() if data_set.kind == HYBRID)
                raise InputError(f"No person and model can be fitted in {FOLDS} folds. {cause}")
        self.variants = list(dict.fromkeys(job.variant for job in self.jobs))
        if by_class:
            hybrids = [data_set for data_set in data_sets if data_set.kind == HYBRID]
            variant = Variant(per_class=True, confidence=self.variants[0].confidence)
            self._add(variant, hybrids, [None], "The table by class")
        self.notes = list(dict.fromkeys(self.notes))

    def _distinct(self, variants: Sequence[Variant]) -> list[Variant]:
        """Without ratings, call each variant what it then is: one without confidence."""
        ratings = self.design.evidence.votes.confidence
        if len(np.unique(ratings[np.isfinite(ratings)])) < 2:
            if any(variant.confidence for variant in variants):
                self.notes.append(
                    "The votes have no confidence ratings that differ, so only variants without "
                    "confidence were fitted."
                )
            variants = [Variant(variant.per_class, False, variant.machine) for variant in variants]
        return list(dict.fromkeys(variants))

    def _add(
        self, variant: Variant, data_sets: list[DataSet], folds: Sequence[int | None], title: str
    ) -> dict[DataSet, str]:
        """Add each data set with all its folds or none. Returns why some were refused."""
        refused = {}
        for data_set in data_sets:
            try:
                jobs = self._jobs(variant, data_set, folds)
            except InputError as error:
                refused[data_set] = str(error)
                continue
            self.jobs += jobs
            for job in jobs:
                self.pending.setdefault(job.key, partial(self._data, job))
        if refused:
            first, why = next(iter(refused.items()))
            self.doubts.append(
                f"{title} leaves out {len(refused):,} of {counted(len(data_sets), 'data set')}, "
                f"such as {first}. {why}"
            )
        return refused

    def _jobs(
        self, variant: Variant, data_set: DataSet, folds: Sequence[int | None]
    ) -> list[FitJob]:
        design = self.design
        size, classes = len(design.conditions[data_set.condition]), design.evidence.classes
        check_size(size, size // FOLDS, len(classes), variant.per_class)
        items, whole, notes = design.answers(data_set, variant)
        jobs = []
        for fold in folds:
            data = whole if fold is None else design.held_out(items, whole, fold)
            doubts = check(data, classes)
            key = fingerprint(data, design.seed)
            jobs.append(FitJob(variant, data_set, fold, items[data.unknown], key, doubts))
        self.notes += notes
        return jobs

    def _data(self, job: FitJob) -> PairData:
        items, whole, _ = self.design.answers(job.data_set, job.variant)
        return whole if job.fold is None else self.design.held_out(items, whole, job.fold)
