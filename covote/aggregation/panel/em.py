"""Expectation-maximisation: class posteriors, the crowd and the ensembles are updated in turn."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from covote.aggregation.evidence import NONE, Evidence, Floats, Ints
from covote.aggregation.panel import dependence, lone_votes
from covote.aggregation.panel.attention import first_attention
from covote.aggregation.panel.batches import is_sorted_by_class
from covote.aggregation.panel.crowd_fit import CrowdFit
from covote.aggregation.panel.ensemble import Ensemble, EnsembleFit, assign, combinations
from covote.aggregation.panel.log_scores import LogScores
from covote.aggregation.panel.pooling import SCORES_BESIDE_VOTES, Opinions, Pool
from covote.aggregation.panel.softmax import clamp, softmax, thinned
from covote.aggregation.panel.vote_index import VoteIndex

# Scores give the posteriors a good start. Without them, the workers take longer to sort out.
ROUNDS_WITH_SCORES, ROUNDS_WITHOUT = 4, 12
SHARES_SD = 0.22  # Class shares closer than this, in logs, cannot be told from a crowd's bias.
MAX_FIRST_ACCURACY = 0.9  # From agreement, which shared errors raise.
FIRST_GUESS_VOTES = 20.0  # What the first guess at people's accuracy is worth beside gold.
MIN_CHECKED_VOTES = 30  # Against gold or another vote, for people's accuracy to be learned.
TEACHING_CORRELATION = 0.1  # Of the votes that teach an ensemble, which else takes them as sure.
MAX_SPARE_ITEMS = 500  # To teach an ensemble that only `predict` will need.


class EM:
    def __init__(
        self,
        evidence: Evidence,
        votes: VoteIndex,
        models: list[LogScores],
        unheard: NDArray[np.bool_] | None = None,
    ) -> None:
        """`unheard` marks the profiles whose votes get no weight."""
        self.evidence, self.votes, self.models = evidence, votes, models
        self._observed = (votes.per_item > 0) | (evidence.gold != NONE)
        self._combinations = combinations(models, votes.items) if models else []
        names = [[model.model for model in some] for some in self._combinations]
        blank = [Ensemble(some, np.empty(0), None, np.empty(0), 1.0) for some in names]
        self._own = dict(assign(blank, models, votes.items))
        self._fits = {
            number: EnsembleFit(self._combinations[number], evidence, self._observed)
            for number in self._own
        }
        self.is_scored = np.zeros(votes.items, bool)
        for own in self._own.values():
            self.is_scored[own] = True

        has_habits = not is_sorted_by_class(votes, evidence)
        attention = first_attention(votes) if has_habits else np.ones(votes.profiles)
        attention *= 1 if unheard is None else ~unheard
        self._is_checked = (votes.per_item > 1) | (evidence.gold != NONE)
        self.is_anchored = votes.per_item @ self._is_checked >= min(MIN_CHECKED_VOTES, len(votes))
        self._is_mostly_lone = (votes.per_item == 1).sum() >= (votes.per_item > 1).sum()
        self.dependence = dependence.PRIOR_DEPENDENCE if self._is_mostly_lone else 0.0
        self.people = CrowdFit(votes, self._first_accuracy(attention), attention, has_habits)
        self.residual_weight = np.ones(votes.items, np.float32)
        shares = self._first_shares(attention)
        self._unevenness = -np.expm1(-((np.log(shares).std() / SHARES_SD) ** 4))
        self.class_logits = self._class_logits(shares)
        self.prior = np.repeat(self.class_logits, votes.items, axis=1)
        for number, fit in self._fits.items():
            fit.fit_weights(self._likelihood(fit.taught))
            self._hear(number, softmax(fit.taught_logits()))

    def run(self) -> "EM":
        if not self._fits and self.votes.per_item[self._is_checked].sum() == 0:
            return self  # Nothing tells one worker from another.
        is_scored = self.is_scored[self._observed].mean() > 0.5 if self._observed.any() else True
        rounds = ROUNDS_WITH_SCORES if is_scored else ROUNDS_WITHOUT
        for number in range(rounds):
            # Early with scores, before a discount of the votes could make itself look right.
            if number == (1 if is_scored else rounds - 1):
                self._test_dependence()
            self._round()
        return self

    def posterior(self) -> Floats:
        """Return the posterior (class, item), with votes taken as independent of each other."""
        logits = self.people.likelihood.total(self.residual_weight)
        beside = self.is_scored & (self.votes.per_item > 0)
        weight = np.where(beside, np.float32(SCORES_BESIDE_VOTES**self.dependence), np.float32(1))
        for row, prior in zip(logits, self.prior, strict=True):
            row += prior * weight
        return clamp(softmax(logits, overwrite=True), self.evidence.gold)

    def opinions(self) -> Opinions:
        likelihood = self.people.likelihood
        voices = self.votes.by_item(likelihood.weight)
        return Opinions(
            self.prior, self.is_scored, self.residual_weight, likelihood, voices, [*self.models]
        )

    def pool(self, posterior: Floats, models: int) -> Pool:
        """Return the pool that the votes alone suggest."""
        votes, weight = self.votes, self.people.likelihood.weight
        seen = dependence.agreement(votes, weight)
        usual = dependence.usual_agreement(votes, weight, posterior, seen)
        return Pool.before_gold(self.dependence, seen, usual, models, votes.classes)

    def ensembles(self) -> list[Ensemble]:
        """Return those in use, and one for each model alone, the best first, for other items."""
        posterior, ranked = self.posterior(), []
        for number, models in enumerate(self._combinations):
            fit, rank = self._fits.get(number), 0.0
            if fit is None:
                fit = EnsembleFit(models, self.evidence, self._observed, MAX_SPARE_ITEMS)
                rank = -fit.fit_weights(self._likelihood(fit.taught))
                self._weigh_votes(fit, posterior[:, fit.taught])
            ranked.append((rank, number, fit.ensemble))
        return [ensemble for *_, ensemble in sorted(ranked)]

    def _test_dependence(self) -> None:
        """Unless lone votes have told already, test the fit in which nothing is discounted."""
        votes, likelihood = self.votes, self.people.likelihood
        if self._is_mostly_lone and self._fits:
            return
        logits = likelihood.shared + likelihood.personal
        logits += self.prior
        posterior = clamp(softmax(logits, overwrite=True), self.evidence.gold)
        seen = dependence.agreement(votes, likelihood.weight)
        self.dependence = dependence.dependence(
            votes, self.people.crowd, likelihood.weight, posterior, seen
        )

    def _round(self) -> None:
        posterior = self.posterior()
        if len(self.votes):
            self.people.update(posterior, self.residual_weight, not self.is_anchored)
        self.class_logits = self._class_logits(posterior @ self._observed.astype(np.float32) + 2)
        np.copyto(self.prior, self.class_logits, where=~self.is_scored)
        for number, fit in self._fits.items():
            taught = posterior[:, fit.taught]
            fit.fit_discriminant(taught)
            fit.fit_weights(likelihood := self._likelihood(fit.taught), steps=1)
            fit.fit_conditions(likelihood)
            self._hear(number, taught)

    def _likelihood(self, items: Ints) -> Floats:
        """Return what the votes and gold of some items say of their classes."""
        likelihood = self.people.likelihood
        logits = likelihood.shared.take(items, axis=1) + likelihood.personal.take(items, axis=1)
        logits *= dependence.discount(
            self.votes.per_item[items].astype(np.float32),
            TEACHING_CORRELATION * self.dependence,
        )
        return clamp(softmax(logits, overwrite=True), self.evidence.gold[items])

    def _hear(self, number: int, taught: Floats) -> None:
        """Take an ensemble's logits as the prior of its items, and see what votes add to them."""
        fit, own = self._fits[number], self._own[number]
        self._weigh_votes(fit, taught)
        self.prior[:, slice(None) if len(own) == self.votes.items else own] = fit.logits(own)
        self.residual_weight[own] = fit.ensemble.residual_weight

    def _weigh_votes(self, fit: EnsembleFit, taught: Floats) -> None:
        voices = self.votes.per_item[fit.taught].astype(np.float32) + np.float32(1e-3)
        lure = dependence.LURE * self.dependence
        weight = dependence.residual_weight(
            self.people.crowd, fit.taught_logits(), taught, voices, lure
        )
        fit.ensemble = replace(fit.ensemble, residual_weight=weight)

    def _first_accuracy(self, attention: Floats) -> float:
        """Guess from agreement with other votes, or else with the models, and from gold."""
        votes, chance = self.votes, 1 / self.votes.classes
        weight = attention.astype(np.float32)[votes.profile]
        guess = lone_votes.USUAL_ACCURACY
        if not self._is_mostly_lone:  # Agreement is the square of accuracy beyond chance.
            beyond = max(dependence.agreement(votes, weight, chance), 0.01) ** 0.5
            guess = min(chance + (1 - chance) * beyond, MAX_FIRST_ACCURACY)
        elif judged := self._judge_lone_votes(weight):
            guess, self.dependence = judged.accuracy, judged.dependence
        truth = self.evidence.gold[votes.item]
        right, graded = weight @ (truth == votes.label), weight @ (truth != NONE)
        return min(float(right + FIRST_GUESS_VOTES * guess) / (graded + FIRST_GUESS_VOTES), 0.99)

    def _judge_lone_votes(self, weight: Floats) -> lone_votes.LoneVotes | None:
        if not self._fits or not len(self.votes):
            return None
        votes = self.votes
        number = max(self._fits, key=lambda number: len(self._fits[number].taught))
        fit = self._fits[number]
        first = np.minimum(votes.first_vote[fit.taught], len(votes) - 1)
        usable = np.flatnonzero((votes.per_item[fit.taught] > 0) & (weight[first] > 0.5))
        if len(usable) < MIN_CHECKED_VOTES:
            return None
        if len(self._combinations[number]) > 1:  # Or a useless model would blur the others.
            counts = votes.tally(weight)[:, fit.taught]
            fit.fit_weights(softmax(np.float32(np.log(3 * votes.classes)) * counts))
        usable = thinned(usable, lone_votes.MAX_VOTES)
        return lone_votes.judge_lone_votes(
            fit.taught_logits()[:, usable], votes.label[first[usable]]
        )

    def _first_shares(self, attention: Floats) -> Floats:
        """Guess the classes' shares: those of the votes, less errors spread evenly over them."""
        voted = attention @ self.votes.answers + 5
        voted /= voted.sum()
        errors = (1 - self.people.crowd.accuracy) / (self.votes.classes - 1)
        return np.asarray(np.maximum(voted - errors, voted / 4))

    def _class_logits(self, sizes: Floats) -> Floats:
        """Return the classes' log shares (class, 1), made equal as far as they seemed so at first.

        That is decided only once. Round after round, it would turn uneven shares into a bias.
        """
        logits = np.log(sizes)[:, None]
        return np.asarray((logits - logits.mean()) * self._unevenness, np.float32)
