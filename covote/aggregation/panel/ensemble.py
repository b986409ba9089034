"""What the models say together: their log scores, weighted and corrected by votes and gold."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from covote.aggregation.evidence import NONE, Evidence, Floats, Ints
from covote.aggregation.panel.discriminant import (
    ConfusionFit,
    Discriminant,
    DiscriminantFit,
    discriminant_fit,
    is_learnable,
)
from covote.aggregation.panel.log_scores import LogScores, coverage
from covote.aggregation.panel.regression import Regression, linear
from covote.aggregation.panel.softmax import blocks, softmax, thinned, weighted_sum

# Priors. The weights are those of standardised log scores, and the models share the first.
USUAL_WEIGHT, WEIGHT_SD, INTERCEPT_SD = 1.5, 1.0, 0.4
CONDITION_SD = 0.5
MAX_COMBINATIONS = 8  # Of models, when not every model scored every item.
MAX_TAUGHT_ITEMS = 50_000  # More would change nothing but the time.
FIRST_STEPS = 10


@dataclass(frozen=True)
class Ensemble:
    """Calibrated logits for the items that all of some models have scored."""

    models: list[str]
    coefficients: Floats  # A weight for each model and the discriminant, then the intercepts.
    discriminant: Discriminant | None
    by_condition: Floats  # A factor for the logits under each condition, from index 1.
    residual_weight: float  # The part of a vote's weight that is left once these logits are known.

    def weight(self, model: str) -> float:
        """Return a model's own weight, plus its mean slope in the discriminant."""
        at, count = self.models.index(model), len(self.models)
        if self.discriminant is None:
            return float(self.coefficients[at])
        block = np.split(self.discriminant.slopes, count, axis=1)[at]
        slope = (block.trace() - block.mean() * len(block)) / (len(block) - 1)
        return float(self.coefficients[at] + self.coefficients[count] * slope)

    def logits(self, models: dict[str, LogScores], items: Ints, condition: Ints) -> Floats:
        """`condition` is that of every item."""
        classes = len(models[self.models[0]].logits)
        logits = np.empty((classes, len(items)), np.float32)
        for block in blocks(len(items), classes):
            sources = np.stack([models[name].at(items[block]) for name in self.models])
            if self.discriminant:
                sources = np.concatenate([sources, self.discriminant.logits(sources)[None]])
            logits[:, block] = linear(self.coefficients, sources)
        logits *= self.by_condition[condition[items] + 1]
        return logits


def assign(
    ensembles: list[Ensemble], models: list[LogScores], items: int
) -> Iterator[tuple[int, Ints]]:
    """Give each scored item to the first ensemble whose models have all scored it."""
    scored, names = coverage(models, items), [model.model for model in models]
    waiting = np.asarray(scored.any(axis=1))
    for number, ensemble in enumerate(ensembles):
        if set(ensemble.models) <= set(names):
            columns = [names.index(name) for name in ensemble.models]
            own = np.flatnonzero(waiting & scored[:, columns].all(axis=1))
            waiting[own] = False
            if len(own):
                yield number, own


def combinations(models: list[LogScores], items: int) -> list[list[LogScores]]:
    """Return the commonest sets of models that scored an item, largest first, and each alone."""
    scored = coverage(models, items)
    scored = scored[scored.any(axis=1)]
    common = scored[:1]
    if not scored.all():
        found, times = np.unique(np.packbits(scored, axis=1), axis=0, return_counts=True)
        found = found[np.argsort(-times, kind="stable")[:MAX_COMBINATIONS]]
        common = np.unpackbits(found, axis=1, count=len(models))
    several = [[models[at] for at in np.flatnonzero(row)] for row in common if row.sum() > 1]
    return sorted(several, key=len, reverse=True) + [[model] for model in models]


class EnsembleFit:
    """Learns from the items that its models scored and that have votes or gold."""

    def __init__(
        self,
        models: list[LogScores],
        evidence: Evidence,
        observed: NDArray[np.bool_],
        max_items: int = MAX_TAUGHT_ITEMS,
    ) -> None:
        self._models = {model.model: model for model in models}
        usable = coverage(models, len(observed)).all(axis=1) & observed
        self.taught = thinned(np.flatnonzero(usable), max_items)
        self._sources = np.stack([model.at(self.taught) for model in models])
        classes = len(evidence.classes)
        weights = _first_weights(models)
        # The more a model favours some classes throughout, the more there may be to correct.
        leaning = weights @ np.array([model.logits.mean(axis=1) for model in models])
        self._prior_mean = np.append(weights, np.zeros(classes))
        self._prior_sd = np.append([WEIGHT_SD] * len(models), np.hypot(INTERCEPT_SD, leaning / 2))
        self._condition, factors = (
            evidence.condition,
            np.ones(len(evidence.conditions) + 1, np.float32),
        )
        self.ensemble = Ensemble(list(self._models), self._prior_mean, None, factors, 1.0)
        self._discriminant: DiscriminantFit | ConfusionFit | None = None
        self._unchosen = np.ones(classes, bool)
        self._unchosen[evidence.votes.label] = False
        self._unchosen[evidence.gold[evidence.gold != NONE]] = False

    def taught_logits(self) -> Floats:
        """Return the logits of the items that taught it, each left out of the discriminant."""
        logits = linear(self.ensemble.coefficients, self._sources)
        logits *= self.ensemble.by_condition[self._condition[self.taught] + 1]
        return logits

    def logits(self, items: Ints) -> Floats:
        if np.array_equal(items, self.taught):
            return self.taught_logits()
        logits = self.ensemble.logits(self._models, items, self._condition)
        _, at, taught = np.intersect1d(items, self.taught, True, return_indices=True)
        logits[:, at] = self.taught_logits()[:, taught]
        return logits

    def fit_weights(self, likelihood: Floats, steps: int = FIRST_STEPS) -> float:
        """Weigh the scores by how well they predict the taught items' votes and gold.

        Returns the log posterior that is reached, if `steps` allow it to be.
        """
        if not len(self.taught):
            return 0.0
        regression = Regression(self._sources, likelihood, self._prior_mean, self._prior_sd)
        coefficients = regression.find_mode(self.ensemble.coefficients, steps).copy()
        # People may never have been offered such a class, so their silence is not held against it.
        intercepts = coefficients[len(self._sources) :]
        intercepts[self._unchosen] = intercepts[~self._unchosen].mean()
        self.ensemble = replace(self.ensemble, coefficients=coefficients)
        return regression.log_posterior(coefficients) / len(self.taught) if steps > 1 else 0.0

    def fit_conditions(self, likelihood: Floats) -> None:
        """Take a Newton step for the log of each condition's factor, which is at most 1."""
        factors, group = self.ensemble.by_condition, self._condition[self.taught] + 1
        if len(factors) <= 2:
            return
        logits = self.taught_logits()
        prior = softmax(logits)
        posterior = prior * likelihood
        posterior /= posterior.sum(axis=0)
        means = [np.einsum("ki,ki->i", shares, logits) for shares in (prior, posterior)]
        spread = np.einsum("ki,ki,ki->i", prior, logits, logits) - means[0] ** 2
        gain = np.bincount(group, means[1] - means[0], len(factors))
        gradient = gain - np.log(factors) / CONDITION_SD**2
        curvature = np.bincount(group, spread, len(factors)) + CONDITION_SD**-2
        factors = np.minimum(factors * np.exp(np.clip(gradient / curvature, -1, 1)), 1)
        self.ensemble = replace(self.ensemble, by_condition=factors.astype(np.float32))

    def fit_discriminant(self, posterior: Floats) -> None:
        """`posterior` is that of the taught items."""
        count = len(self._models)
        if not is_learnable(count, *posterior.shape):
            return
        coefficients = self.ensemble.coefficients
        if self._discriminant is None:  # It takes over half of the work.
            self._discriminant = discriminant_fit(self._sources)
            weights = coefficients[:count]
            size = weighted_sum(weights, self._sources).std(axis=1).mean()
            weights = np.append(weights, size) / 2
            coefficients = np.append(weights, coefficients[count:] / 2)
            self._prior_mean = np.append(weights, self._prior_mean[count:])
            self._prior_sd = np.insert(self._prior_sd, count, WEIGHT_SD)
            self._sources = np.concatenate([self._sources, self._sources[:1]])
        learned = self._discriminant.update(posterior, out=self._sources[-1])
        self.ensemble = replace(self.ensemble, coefficients=coefficients, discriminant=learned)


def _first_weights(models: list[LogScores]) -> Floats:
    """Share the usual weight among the models; near copies share a single part of it."""
    common = models[0].item
    for model in models[1:]:
        common = np.intersect1d(common, model.item, assume_unique=True)
    flat = np.stack([model.at(thinned(common, 2000)).ravel() for model in models])
    products = (flat @ flat.T).astype(float) + 1e-9 * np.eye(len(flat))
    likeness = products / np.sqrt(np.outer(products.diagonal(), products.diagonal()))
    parts = 1 / (likeness**16).sum(axis=1)
    return np.asarray(USUAL_WEIGHT * parts / parts.sum())
