"""The classifier that votes teach on the embeddings: kernel ridge regression to class posteriors.

It is cross-fitted. An item's prediction comes from a classifier that never met its votes or gold,
nor those of its near-duplicates or of its image's other items, so no vote is its own witness.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy import sparse
from scipy.linalg import cho_factor, cho_solve, eigh
from scipy.sparse.csgraph import connected_components

from covote.aggregation.evidence import NONE, Evidence, Floats, Ints
from covote.aggregation.panel.dependence import discount
from covote.aggregation.panel.features import FeatureMap, KernelFeatures, features_of
from covote.aggregation.panel.log_scores import LogScores
from covote.aggregation.panel.pooling import Opinions
from covote.aggregation.panel.regression import Regression
from covote.aggregation.panel.softmax import blocks, clamp, softmax, thinned

EMBEDDINGS = "(embeddings)"  # Its name among the models.
MIN_ITEMS = 5
FOLDS, FOLDS_WHEN_MANY, MANY_ITEMS = 10, 4, 3000
# Priors for the coefficients that are tried: a ridge penalty, and a power of the features'
# variances that favours the main ones. With few votes, it is those that tell the clusters apart.
PENALTIES, SMOOTHNESSES = (1.0, 3.0, 10.0), (0.0, 1.0)
SELF_TRAINING_ROUNDS, BALANCING_STEPS = 3, 3
# In the training labels votes count for less, since the errors in them are to be cleaned.
VOTE_WEIGHT, VOTE_CORRELATION = 0.6, 0.4
USEFUL_WEIGHTS = (0.25, 0.5, 1.0, 2.0, 4.0)  # Equally likely, if the embeddings are of any use.
MAX_LESSON, MAX_RELATIVE_LEVERAGE = 0.1, 3.0
MAX_TUNED_ITEMS = 4000


@dataclass(frozen=True)
class Classifier:
    columns: list[str]
    features: FeatureMap  # Its projection goes straight to the classes.

    def logits(self, embeddings: Floats) -> Floats:
        """Return standardised logits (class, item)."""
        return np.ascontiguousarray(self.features.apply(embeddings).T)


@dataclass(frozen=True)
class CrossFit:
    classifier: Classifier  # For new items.
    predictions: LogScores  # For these, each held out.
    is_useful: bool  # Whether those predict the votes and gold.
    # By item, the labels of other items that a vote on it is expected to put right.
    lesson: Floats


def cross_fit(evidence: Evidence, opinions: Opinions) -> CrossFit | None:
    """Return None if too few items with embeddings have votes or gold."""
    assert evidence.embeddings
    item, gold = evidence.embeddings.item, evidence.gold
    taught = np.flatnonzero((opinions.voices[item] > 0.01) | (gold[item] != NONE))
    if len(taught) < MIN_ITEMS:
        return None
    features = features_of(evidence.embeddings)
    image = evidence.image[item]
    fold = _folds(features, image, taught)
    if fold[taught].max() == 0:
        return None
    kept = discount(opinions.voices, VOTE_CORRELATION) * np.float32(VOTE_WEIGHT)
    logits = opinions.likelihood.total(opinions.residual_weight * kept, kept)
    logits += opinions.prior * opinions.is_scored
    ridge = _Ridge(features, taught, fold[taught], logits[:, item[taught]], gold[item[taught]])
    del logits
    coefficients = ridge.self_trained()

    predictions = np.mean(coefficients, axis=0).T @ features.values.T
    fold_of_image = np.full(image.max() + 1, NONE)
    fold_of_image[image[taught]] = fold[taught]
    for number, own in enumerate(coefficients):
        rows = np.flatnonzero(fold_of_image[image] == number)
        for block in blocks(len(rows), 100):
            predictions[:, rows[block]] = own.T @ features.values[rows[block]].T
    # Errors fall as classes / votes, and a vote teaches most where the fit is least determined.
    lesson, leverage = np.zeros(len(gold)), ridge.leverage
    slope = (len(item) - len(taught)) * len(evidence.classes) / len(taught) ** 2
    relative = np.minimum(leverage / (leverage.mean() + 1e-9), MAX_RELATIVE_LEVERAGE)
    lesson[item] = min(slope, MAX_LESSON) * relative**2
    lesson[item[taught]] = 0
    spread = np.float32(predictions.std() + 1e-6)
    old = features.map
    projection = old.projection @ np.mean(coefficients, axis=0) / spread
    classifier = Classifier(
        evidence.embeddings.columns, FeatureMap(old.centre, old.scale, old.landmarks, projection)
    )
    return CrossFit(
        classifier, LogScores(EMBEDDINGS, item, predictions / spread), ridge.is_useful, lesson
    )


def _folds(features: KernelFeatures, image: Ints, taught: Ints) -> Ints:
    """Deal the taught rows into folds, with near-duplicates and an image's items together."""
    rows = np.arange(len(image))
    _, first, place = np.unique(image, return_index=True, return_inverse=True)
    ends = np.tile(rows, 2), np.append(features.duplicate_of, first[place])
    links = sparse.coo_array((np.ones(2 * len(rows)), ends), (len(rows), len(rows)))
    count, group = connected_components(links, directed=False)
    in_order = group[features.order[np.isin(features.order, taught)]]
    groups, appears = np.unique(in_order, return_index=True)
    turn = np.zeros(count, np.intp)
    turn[groups] = np.argsort(np.argsort(appears))
    return np.asarray(turn[group] % (FOLDS if len(taught) < MANY_ITEMS else FOLDS_WHEN_MANY))


class _Ridge:
    """The regressions of all folds. Its arrays hold the taught items, sorted by fold."""

    def __init__(
        self, features: KernelFeatures, taught: Ints, fold: Ints, logits: Floats, gold: Ints
    ) -> None:
        order = np.argsort(fold, kind="stable")
        self._values, self._rows = features.values, taught[order]
        self._logits, self._gold = np.ascontiguousarray(logits[:, order]), gold[order]
        ends = np.append(0, np.bincount(fold).cumsum())
        self._folds = [slice(start, stop) for start, stop in pairwise(ends)]
        grams = np.array([sum(x.T @ x for _, x in self._parts(own)) for own in self._folds])
        whole = grams.sum(axis=0, dtype=np.float64)
        self.is_useful = False
        self._first = clamp(softmax(self._logits), self._gold)
        sharp = clamp(softmax(4 * self._logits), self._gold)
        self._sizes = sharp.sum(axis=1, keepdims=True) + 1
        penalty, self.leverage = self._choose_penalty(whole, features.variances)
        self._leverage = np.minimum(self.leverage[self._rows], 0.99)
        self._factors = [
            cho_factor((whole - gram + np.diag(penalty)).astype(np.float32), check_finite=False)
            for gram in grams
        ]

    def self_trained(self) -> Floats:
        """Return the coefficients (fold, feature, class).

        Each fold's classifier cleans its own training labels: every round adds its leave-one-out
        predictions to the votes, with the weight that held-out votes give them.
        """
        folds = range(len(self._folds))
        targets, sizes = [self._first] * len(folds), self._sizes
        weight = np.append(1.0, np.zeros(len(self._first)))
        for number in range(SELF_TRAINING_ROUNDS + 1):
            centred = [self._centred(targets[fold], self._folds[fold]) for fold in folds]
            sums = np.split(self._sums(np.concatenate(centred)), len(folds), axis=1)
            coefficients = [
                cho_solve(factor, total, check_finite=False)
                for factor, total in zip(self._factors, sums, strict=True)
            ]
            if number == SELF_TRAINING_ROUNDS:
                break
            fitted = np.split(self._fitted(np.hstack(coefficients)), len(folds))
            held_out = np.hstack([fitted[fold][:, self._folds[fold]] for fold in folds])
            spread = np.float32(held_out.std() + 1e-6)
            if not number:
                self.is_useful = self._predicts(held_out / spread)
            if not self.is_useful:
                break
            weight = self._weight(held_out / spread, weight)
            power = np.float32(max(weight[0], 0)) / spread
            for fold in folds:
                left_out = (fitted[fold] - self._leverage * centred[fold]) / (1 - self._leverage)
                target = softmax(self._logits + power * left_out)
                for _ in range(BALANCING_STEPS):  # Or a class swallows its look-alike.
                    target *= sizes / (target.sum(axis=1, keepdims=True) + 1)
                    target /= target.sum(axis=0)
                targets[fold] = clamp(target, self._gold)
        return np.array(coefficients, np.float32)

    def _predicts(self, held_out: Floats) -> bool:
        """Say whether the votes are likelier with some weight on these logits than with none."""
        some = thinned(np.arange(len(self._rows)), MAX_TUNED_ITEMS)
        logits, likelihood = held_out[:, some], self._first[:, some]
        logits -= logits.mean(axis=1, keepdims=True)
        shares = np.log(likelihood.mean(axis=1, keepdims=True) + 1 / len(some))
        fits = [
            np.log((softmax(shares + weight * logits) * likelihood).sum(axis=0)).sum(dtype=float)
            for weight in (0, *USEFUL_WEIGHTS)
        ]
        return bool(np.logaddexp.reduce(fits[1:]) - np.log(len(USEFUL_WEIGHTS)) > fits[0])

    def _weight(self, held_out: Floats, start: Floats) -> Floats:
        some = thinned(np.arange(len(self._rows)), MAX_TUNED_ITEMS)
        mean, sd = np.append(1.0, np.zeros(len(held_out))), np.append(2.0, [0.3] * len(held_out))
        return Regression(held_out[None][:, :, some], self._first[:, some], mean, sd).find_mode(
            start, 5
        )

    def _choose_penalty(self, gram: Floats, variances: Floats) -> tuple[Floats, Floats]:
        """Return the penalties that leave-one-out error favours, and every row's leverage."""
        targets = self._centred(self._first, slice(0))
        sums, some = self._sums(targets), thinned(np.arange(len(self._rows)), MAX_TUNED_ITEMS)
        x, tried = self._values[self._rows[some]], []
        for smoothness in SMOOTHNESSES:
            # Scaled so that the main features, one for each class, have the same penalty in all.
            scale = (variances / variances[min(len(targets), len(variances) - 1)]) ** (
                smoothness / 2
            )
            scale = np.minimum(scale, 1)
            sizes, axes = eigh((gram * np.outer(scale, scale)).astype(np.float32), driver="evd")
            axes *= scale[:, None]
            turned, projected = x @ axes, axes.T @ sums
            for penalty in PENALTIES:
                shrunk = 1 / (np.maximum(sizes, 0) + np.float32(penalty * 0.3**smoothness))
                leverage = np.minimum(np.square(turned) @ shrunk, 0.99)
                residual = targets[:, some] - (turned @ (projected * shrunk[:, None])).T
                error = float(np.square(residual / (1 - leverage)).sum())
                penalties = penalty * 0.3**smoothness / scale.astype(float) ** 2
                tried.append((error, penalties, axes, shrunk))
        _, penalties, axes, shrunk = min(tried, key=lambda one: one[0])
        rows = (self._values[block] for block in blocks(len(self._values), 100))
        return penalties, np.concatenate([np.square(x @ axes) @ shrunk for x in rows])

    def _centred(self, targets: Floats, hidden: slice) -> Floats:
        """Centre the targets, so that a far item gets no opinion, and hide a fold's."""
        centred = targets - np.float32(1 / len(targets))
        centred[:, hidden] = 0
        return centred

    def _sums(self, targets: Floats) -> Floats:
        parts = self._parts(slice(0, len(self._rows)))
        return np.asarray(sum(x.T @ targets[:, block].T for block, x in parts))

    def _fitted(self, coefficients: Floats) -> Floats:
        return np.hstack([coefficients.T @ x.T for _, x in self._parts(slice(0, len(self._rows)))])

    def _parts(self, span: slice) -> Iterator[tuple[slice, Floats]]:
        """Yield the features in pieces, since a second copy of all may not fit."""
        for start in range(span.start, span.stop, 4096):
            block = slice(start, min(start + 4096, span.stop))
            yield block, self._values[self._rows[block]]
