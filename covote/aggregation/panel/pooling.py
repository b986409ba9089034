"""The last step: a logarithmic pool of what models and people say, whose weights gold updates."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import chdtrc

from covote.aggregation.evidence import NONE, Floats, Ints
from covote.aggregation.panel.crowd import VoteLikelihood
from covote.aggregation.panel.dependence import discount
from covote.aggregation.panel.log_scores import LogScores
from covote.aggregation.panel.regression import Regression, linear
from covote.aggregation.panel.softmax import blocks, softmax, thinned

OVERSTATEMENT = 0.19  # Shared errors make people, and the models they teach, look better.
SHARED_AGREEMENT = 0.75  # The part of people's agreement that is owed to the item, not its class.
SCORES_BESIDE_VOTES = 0.88  # The weight of calibrated scores on an item that also has votes.
# The sources are: the prior, the votes' shared part, their personal part, and the part that the
# discount took away. Each model's own log scores follow, and then an intercept for each class.
PRIOR_MEAN, PRIOR_SD = np.array([1.0, 1.0, 1.0, 0.0]), np.array([0.15, 0.2, 0.2, 0.1])
MODEL_SD, INTERCEPTS_SD = 0.15, 0.6  # The classes share the latter.
WIDTHS = (0.5, 1.5, 4.5)  # Multiples of these priors, averaged by their marginal likelihood.
EXPECTED_SHARES_ITEMS, SHIFT_STEPS = 10.0, 30  # For the mix of classes outside stratified gold.
MIN_MIX_DIFFERENCE = 0.1  # In φ². Gold that came in clusters shows less, and less does no harm.
STRATIFIED_BELOW = 0.01  # The p value of the gold's mix of classes.
MAX_GOLD, MAX_CELLS, STEPS = 10_000, 20_000_000, 12


@dataclass(frozen=True)
class Opinions:
    """What is to be pooled."""

    prior: Floats  # (class, item) the ensembles' logits, or else the classes' log shares.
    is_scored: np.ndarray  # (item,)
    residual_weight: Floats  # (item,)
    likelihood: VoteLikelihood
    voices: Floats  # (item,) the votes' total weight.
    models: list[LogScores | None]  # In the order of the pool's weights.


@dataclass(frozen=True)
class Pool:
    dependence: float  # From 0 for independent errors to 1.
    agreement: float  # As seen,
    usual_agreement: float  # and on a random item.
    coefficients: Floats

    @classmethod
    def before_gold(
        cls, dependence: float, agreement: float, usual: float, models: int, classes: int
    ) -> "Pool":
        return cls(dependence, agreement, usual, np.append(PRIOR_MEAN, np.zeros(models + classes)))

    def logits(self, opinions: Opinions) -> Floats:
        logits = np.empty_like(opinions.prior)
        items = np.arange(logits.shape[1])
        for block in blocks(len(items), len(logits)):
            logits[:, block] = linear(self.coefficients, self._sources(opinions, items[block]))
        return logits

    def vote_weights(self, opinions: Opinions, more: int = 0) -> tuple[Floats, Floats]:
        """Return the weights of each item's shared and personal part, after `more` votes."""
        kept, temper = self._discounts(opinions, slice(None), more)
        _, shared, personal, restored = map(float, self.coefficients[: len(PRIOR_MEAN)])
        rest = restored * (1 - kept)
        return (
            opinions.residual_weight * (shared * kept + rest) * temper,
            (personal * kept + rest) * temper,
        )

    def taught(self, opinions: Opinions, gold: Ints) -> "Pool":
        """Return the pool with its coefficients' posterior mean, given the gold."""
        items = thinned(np.flatnonzero(gold != NONE), MAX_GOLD)
        if not len(items):
            return self
        sources, classes = self._sources(opinions, items), len(opinions.prior)
        truth = np.eye(classes, dtype=np.float32)[:, gold[items]]
        others = thinned(np.flatnonzero(gold == NONE), MAX_GOLD)
        rest = self._sources(opinions, thinned(others, MAX_CELLS // (classes * len(sources))))
        posteriors = [softmax(linear(self.coefficients, part)) for part in (sources, rest)]
        is_stratified = class_mix_p_value(posteriors[0], posteriors[1]) < STRATIFIED_BELOW
        sd = np.concatenate(
            [PRIOR_SD, [MODEL_SD] * len(opinions.models), [INTERCEPTS_SD / classes] * classes]
        )
        mean = self.coefficients.copy()
        if is_stratified:  # As in a case-control study, the sampling shifts only the intercepts.
            expected = posteriors[1].mean(axis=1)
            mean[-classes:] += np.log((truth.mean(axis=1) + 1e-3) / (expected + 1e-3))
        modes, evidences = [mean], []
        for width in WIDTHS:
            regression = Regression(sources, truth, mean, width * sd)
            modes.append(regression.find_mode(modes[-1], STEPS))
            evidences.append(regression.log_evidence(modes[-1]))
        coefficients = softmax(np.array(evidences)) @ np.array(modes[1:])
        if is_stratified:
            logits = [linear(coefficients, part) for part in (sources, rest)]
            coefficients[-classes:] += _prior_shift(logits[0], logits[1], expected)
        return replace(self, coefficients=coefficients)

    def _discounts(
        self, opinions: Opinions, items: Ints | slice, more: int = 0
    ) -> tuple[Floats, Floats]:
        """Items that were chosen for more votes are hard for models too, so all is tempered."""
        voices = opinions.voices[items]
        overlap = opinions.residual_weight[items] * np.float32(SHARED_AGREEMENT * self.dependence)
        seen, usual = (overlap * np.float32(a) for a in (self.agreement, self.usual_agreement))
        return discount(voices + more, seen), discount(voices, usual) / discount(
            voices, seen
        ) * np.float32(1 - OVERSTATEMENT * self.dependence**2)

    def _sources(self, opinions: Opinions, items: Ints) -> Floats:
        kept, temper = self._discounts(opinions, items)
        beside = np.minimum(opinions.voices[items], 1) * opinions.is_scored[items]
        shared = opinions.likelihood.shared[:, items] * opinions.residual_weight[items]
        personal = opinions.likelihood.personal[:, items]
        sources = np.zeros((len(PRIOR_MEAN) + len(opinions.models), *shared.shape), np.float32)
        sources[0] = opinions.prior[:, items] * SCORES_BESIDE_VOTES ** (beside * self.dependence)
        sources[0] *= np.where(opinions.is_scored[items], 1, kept)
        sources[1:4] = shared * kept, personal * kept, (shared + personal) * (1 - kept)
        sources[:4] *= temper
        for row, model in zip(sources[4:], opinions.models, strict=True):
            if model:
                at = np.minimum(np.searchsorted(model.item, items), len(model.item) - 1)
                row[:] = model.logits[:, at] * (model.item[at] == items)
        sources -= sources.mean(axis=1, keepdims=True)
        return sources


def _prior_shift(sample: Floats, rest: Floats, expected: Floats) -> Floats:
    """Return what to add to logits that were fitted to a sample, for another mix of classes.

    That mix is found by the EM of Saerens et al. 2002, with a prior around the `expected` shares.
    """
    sampled, shares = np.log(softmax(sample).mean(axis=1) + 1e-3), expected + 1e-6
    weight = EXPECTED_SHARES_ITEMS / (EXPECTED_SHARES_ITEMS + rest.shape[1])
    for _ in range(SHIFT_STEPS):
        shift = (np.log(shares) - sampled).astype(np.float32)
        found = softmax(rest + shift[:, None], overwrite=True).mean(axis=1)
        shares = (1 - weight) * found + weight * expected + 1e-6
    return np.asarray(np.log(shares) - sampled)


def class_mix_p_value(sample: Floats, rest: Floats, repeats: float = 1.0) -> float:
    """Test whether two groups of items have the same mean posterior (class, item), by χ²."""
    classes, (some, others) = len(sample), (sample.shape[1], rest.shape[1])
    if min(some, others) < 2:
        return 1.0
    means = sample.mean(axis=1, dtype=float), rest.mean(axis=1, dtype=float)
    mean = (some * means[0] + others * means[1]) / (some + others)
    squares = sum(np.einsum("ki,ki->k", part, part) for part in (sample, rest)) / (some + others)
    # The added part keeps a rare class's lone appearance from deciding.
    variance = (np.maximum(squares - mean**2, 0) + 0.25 / some) * (1 / some + 1 / others)
    statistic = ((means[0] - means[1]) ** 2 / variance).sum() * (1 - 1 / classes) / repeats
    if (statistic - classes + 1) * (1 / some + 1 / others) < MIN_MIX_DIFFERENCE:
        return 1.0
    return float(chdtrc(classes - 1, statistic))
