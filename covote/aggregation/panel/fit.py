"""Fits the panel model: beliefs, people and models take turns, and gold has the last word."""

from dataclasses import dataclass

import numpy as np

from covote.aggregation.evidence import NONE, Evidence, Floats, Ints
from covote.aggregation.panel import dependence
from covote.aggregation.panel.ability import Abilities
from covote.aggregation.panel.ballot import Ballot
from covote.aggregation.panel.ceiling import accuracy_ceiling, anchored
from covote.aggregation.panel.crowd import Crowd
from covote.aggregation.panel.machines import Jury, form_juries
from covote.aggregation.panel.priority import expected_gain
from covote.aggregation.panel.softmax import improve_weights, softmax

# Scores give the beliefs a good start. Without them, the workers take longer to sort out.
ROUNDS_WITH_SCORES, ROUNDS_WITHOUT = 3, 6
SCORES_BESIDE_VOTES = 0.88  # The weight of calibrated scores on an item that also has votes.
SHARES_SD = 0.3  # Class shares closer than this, in logs, cannot be told from a crowd's bias.
# Gold updates the weights of: scores, the votes' shared part, their personal part, and the part
# that the discount took away.
POOL_MEAN, POOL_SD = np.array([1.0, 1.0, 1.0, 0.0]), np.array([0.15, 0.2, 0.2, 0.1])
TIE = 1e-6
POOL_STEPS = 5


@dataclass(frozen=True)
class Posterior:
    probabilities: Floats  # (item, class)
    label: Ints  # (item,) Of classes that tie, the first.
    priority: Floats  # (item,)
    abilities: Abilities


class _Fit:
    def __init__(self, evidence: Evidence) -> None:
        self.ballot = Ballot(evidence)
        self.crowd = Crowd(self.ballot, evidence.gold)
        self.juries: list[Jury] = form_juries(evidence)
        self.gold_items = np.flatnonzero(evidence.gold != NONE)
        self.gold_labels = evidence.gold[self.gold_items]
        self.prior = np.zeros((self.ballot.classes, self.ballot.items), np.float32)  # Logits.
        self.novelty = np.ones(self.ballot.items, np.float32)
        self.unscored = np.ones(self.ballot.items, bool)
        self.independence = self.agreement = 0.0
        self.evidence = evidence

    def start(self) -> None:
        self.prior[:] = _class_logits(self.crowd.first_shares())
        if not self.juries:
            return
        likelihood = self._clamped(self.crowd.shared.copy())
        for jury in self.juries:
            jury.start(likelihood)
            self.unscored[jury.own] = False
            self._hear(jury, None)
        if not anchored(self.evidence):
            accuracy, factor = accuracy_ceiling(self.ballot, self.prior, self.crowd.accuracy)
            self.crowd = Crowd(self.ballot, self.evidence.gold, assumed=accuracy)
            for jury in self.juries:
                jury.sharpen(factor)
                self._hear(jury, None)

    def improve(self, last: bool) -> None:
        belief = self._belief(self.crowd.evidence(self.novelty), self._score_weight())
        self.crowd.learn(belief, self.novelty)
        if last:
            self.independence = dependence.independence(self.crowd, belief)
            self.agreement = self.crowd.usual_agreement(belief)
        if self.unscored.any():
            np.copyto(self.prior, _class_logits(belief.sum(axis=1) + 2), where=self.unscored)
        if self.juries:
            likelihood = self._clamped(self.crowd.shared + self.crowd.personal)
            for jury in self.juries:
                jury.learn(belief, likelihood)
            del likelihood
            for jury in self.juries:
                self._hear(jury, belief)

    def _hear(self, jury: Jury, belief: Floats | None) -> None:
        """Take a jury's logits as the prior of its items, and see what votes can add to them."""
        self.prior[:, jury.own] = verdict = jury.verdict()
        voices = self.ballot.per_item[jury.own].astype(np.float32) + np.float32(1e-3)
        truth = softmax(verdict) if belief is None else belief[:, jury.own]
        lure = dependence.LURE * (1 - self.independence)
        self.novelty[jury.own] = dependence.novelty(self.crowd, verdict, truth, voices, lure)

    def finish(self) -> Posterior:
        self.juries.clear()  # They have spoken, and take much memory.
        crowd, voices = self.crowd, self.crowd.counts.sum(axis=0)
        overlap = self.novelty * np.float32(dependence.SHARED_AGREEMENT * (1 - self.independence))
        correlation = overlap * np.float32(crowd.agreement())
        discount = dependence.discount(voices, correlation)
        # Items that were chosen for more votes are hard for models too, so both count for less.
        temper = dependence.discount(voices, overlap * np.float32(self.agreement)) / discount
        scores, shared, personal, restored = self._pool_weights(discount)

        def vote_weights(kept: Floats) -> tuple[Floats, Floats]:
            rest = restored * (1 - kept)
            return self.novelty * (shared * kept + rest) * temper, (personal * kept + rest) * temper

        now, then = (
            vote_weights(discount),
            vote_weights(dependence.discount(voices + 1, correlation)),
        )
        belief = self._belief(crowd.evidence(*now), scores * self._score_weight() * temper)
        self.prior = np.empty((0, 0), np.float32)  # Makes room for the next array of its size.
        lead = crowd.lead + crowd.condition_shift(self.evidence.condition)
        faded = crowd.evidence(now[0] - then[0], now[1] - then[1])
        priority = expected_gain(belief, faded, lead * then[0])
        del faded
        return Posterior(
            probabilities=belief.T,
            label=(belief >= belief.max(axis=0) - TIE).argmax(axis=0),
            priority=priority,
            abilities=crowd.abilities(belief, *now),
        )

    def _score_weight(self) -> Floats:
        overlaps = (self.ballot.per_item > 0) & ~self.unscored
        weight = SCORES_BESIDE_VOTES ** (1 - self.independence)
        return np.where(overlaps, np.float32(weight), np.float32(1))

    def _pool_weights(self, discount: Floats) -> list[float]:
        weights, gold = POOL_MEAN, self.gold_items
        if len(gold):
            shared = self.crowd.shared[:, gold] * self.novelty[gold]
            personal, kept = self.crowd.personal[:, gold], discount[gold]
            scores = self.prior[:, gold] * self._score_weight()[gold]
            sources = np.array(
                [scores, shared * kept, personal * kept, (shared + personal) * (1 - kept)]
            )
            sources -= sources.mean(axis=1, keepdims=True)
            truth = np.zeros_like(scores)
            truth[self.gold_labels, np.arange(len(gold))] = 1
            no_offset = np.zeros((1, 1), np.float32)
            for _ in range(POOL_STEPS):
                weights, _ = improve_weights(weights, sources, no_offset, truth, POOL_MEAN, POOL_SD)
        return [float(weight) for weight in weights]

    def _belief(self, logits: Floats, score_weight: Floats) -> Floats:
        """Add the prior to the votes' logits, which are used up."""
        for row, prior in zip(logits, self.prior, strict=True):
            row += prior * score_weight
        return self._clamped(logits)

    def _clamped(self, logits: Floats) -> Floats:
        belief = softmax(logits, overwrite=True)
        belief[:, self.gold_items] = 0
        belief[self.gold_labels, self.gold_items] = 1
        return belief


def fit_panel(evidence: Evidence) -> Posterior:
    """Return the posterior of every item's class and every worker's accuracy."""
    fit = _Fit(evidence)
    fit.start()
    rounds = ROUNDS_WITHOUT if fit.unscored.any() else ROUNDS_WITH_SCORES
    for number in range(1, rounds + 1):
        fit.improve(last=number == rounds)
    return fit.finish()


def _class_logits(sizes: Floats) -> Floats:
    """Return the classes' log shares (class, 1), made equal as far as they nearly are."""
    logits = np.log(sizes)[:, None]
    logits -= logits.mean()
    return np.asarray(logits * -np.expm1(-(logits**2).mean() / SHARES_SD**2))
