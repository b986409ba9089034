"""The M step for the crowd: its parameters, and the spread of their priors."""

from dataclasses import replace

import numpy as np

from covote.aggregation.evidence import Floats, Ints
from covote.aggregation.panel.attention import guessing_evidence
from covote.aggregation.panel.crowd import Crowd, VoteLikelihood
from covote.aggregation.panel.softmax import log_odds, sigmoid
from covote.aggregation.panel.vote_index import VoteIndex
from covote.aggregation.panel.worker_confusion import WorkerConfusion, learn_worker_confusion

PRIOR_ERRORS = 2.0  # In each cell of the crowd's confusion matrix.
PRIOR_RECALL_ITEMS = 12.0  # For each class, at the crowd's accuracy.
OWN_RECALL_FROM = 0.6  # The residual weight from which classes may differ in recall.
# What is expected of a crowd, with the weight of so many workers.
ABILITY_SD, BIAS_SD, GUESSERS, PRIOR_WORKERS = 0.7, 0.35, 0.1, 10.0
EFFECT_SD = 1.0  # Of confidence and condition.


class CrowdFit:
    def __init__(
        self, votes: VoteIndex, accuracy: float, attention: Floats, has_habits: bool = True
    ) -> None:
        """Workers whose `attention` is 0 stay unheard.

        Without `has_habits`, workers differ in ability alone: none has a bias or a confusion matrix
        of their own, and none is taken for a guesser.
        """
        self.votes, self._heard, self._has_habits = votes, attention > 0, has_habits
        self.crowd = Crowd.one_coin(votes, accuracy, attention)
        self.worker_confusion: WorkerConfusion | None = None
        self.likelihood: VoteLikelihood = self.crowd.likelihood(votes)
        self.ability_variance, self._bias_variance = ABILITY_SD**2, BIAS_SD**2
        self._guessers = GUESSERS
        self._if_guessing = guessing_evidence(votes, attention)
        self._lead: Floats = np.full(votes.answers.shape, self.crowd.lead, np.float32)
        self.expected: Floats = np.full(len(votes), accuracy, np.float32)  # Of each being right.

    def update(self, posterior: Floats, residual_weight: Floats, keep_accuracy: bool) -> None:
        """Learn from a posterior (class, item) that holds `likelihood.total(residual_weight)`."""
        votes, weight = self.votes, self.likelihood.weight
        del self.likelihood  # It takes much memory.
        right = votes.pick(posterior)
        truth = np.ascontiguousarray(posterior.T)
        seen = votes.matrix(np.ones_like(right), votes.profile, votes.profiles).T @ truth
        power = weight * residual_weight[votes.item]
        # What the other evidence makes of each vote's label: the vote itself is divided out.
        cavity = sigmoid(log_odds(right) - power * self._lead.ravel()[votes.answer])

        self._update_confusion(truth, float(residual_weight.mean()), keep_accuracy)
        variance, log_occam = self._update_workers(seen, right)
        recall = self.crowd.recall
        self._update_effects((seen * recall).sum(axis=1) / votes.per_profile, right)
        if self._has_habits:
            self._update_attention(seen, recall, cavity, log_occam)
            self.worker_confusion = learn_worker_confusion(
                votes, self.crowd, truth, power, self.worker_confusion
            )

        # Each vote is left out of its own worker's ability, to first order. Where one class
        # prevails, ability and bias are confounded, and that would only favour the rare classes.
        shares = seen.sum(axis=0) / len(votes)
        variance *= ((1 - shares @ shares) / (1 - 1 / votes.classes)) ** 4
        ability = self.crowd.ability.astype(np.float32)[votes.profile]
        ability -= np.minimum(variance, 1).astype(np.float32)[votes.profile] * (
            right - self.expected
        )
        self.likelihood = self.crowd.likelihood(votes, ability)
        if self.worker_confusion:
            self.worker_confusion.add_to(self.likelihood, votes, self.crowd, left_out=truth)

    def _update_confusion(self, truth: Floats, residual_weight: float, keep_accuracy: bool) -> None:
        """A class that is hard for people is hard for models too, so differences in recall are
        kept only as far as votes add to the scores. Else a hard class swallows doubtful items.
        """
        votes, crowd = self.votes, self.crowd
        attention = crowd.attention.astype(np.float32)[votes.profile]
        counts = (votes.matrix(attention, votes.label, votes.classes).T @ truth).astype(float)
        accuracy = min((counts.trace() + 3) / (counts.sum() + 4), 0.999)
        accuracy = crowd.accuracy if keep_accuracy else float(accuracy)
        prior = PRIOR_RECALL_ITEMS * len(votes) / np.count_nonzero(votes.per_item)
        recall = (counts.diagonal() + prior * accuracy) / (counts.sum(axis=0) + prior)
        freedom = max(residual_weight - OWN_RECALL_FROM, 0) / (1 - OWN_RECALL_FROM)
        recall = np.minimum(accuracy + freedom * (recall - accuracy), 0.9999)
        counts += PRIOR_ERRORS
        np.fill_diagonal(counts, 0)
        counts *= (1 - recall) / counts.sum(axis=0)
        np.fill_diagonal(counts, recall)
        self.crowd = replace(crowd, accuracy=accuracy, confusion=counts)

    def _update_workers(self, seen: Floats, right: Floats) -> tuple[Floats, Floats]:
        """Take Newton's steps for abilities and biases, and learn their priors' variances.

        Returns each ability's posterior variance, and the log Occam factors of ability and bias.
        """
        votes, attention = self.votes, self.crowd.attention
        hits, free = votes.by_profile(right), 1 - 1 / votes.classes
        for _ in range(2):
            recall, ability, bias = self.crowd.recall, self.crowd.ability, self.crowd.bias
            information = (seen * recall * (1 - recall)).sum(axis=1)
            gradient = hits - (seen * recall).sum(axis=1) - ability / self.ability_variance
            ability = ability + np.clip(gradient / (information + 1 / self.ability_variance), -1, 1)
            self.crowd = replace(self.crowd, ability=ability)

            answers = self.crowd.expected_answers(seen)
            curvature = np.maximum(answers - self.crowd.expected_answers(seen, power=2), 0) / free
            gradient = votes.answers - answers - bias / self._bias_variance
            bias = bias + np.clip(gradient / (curvature + 1 / self._bias_variance), -1, 1)
            bias -= bias.mean(axis=1, keepdims=True)
            if self._has_habits:
                self.crowd = replace(self.crowd, bias=bias)

        # Louis's identity: doubt about the classes takes from the information.
        information = np.maximum(information - votes.by_profile(right * (1 - right)), 0)
        gains = information * self.ability_variance, curvature * self._bias_variance
        squares = ability**2, (bias**2).sum(axis=1)
        costs = (
            squares[0] / self.ability_variance + np.log1p(gains[0]),
            squares[1] / self._bias_variance + np.log1p(gains[1]).sum(axis=1) * free,
        )
        variance = self.ability_variance / (1 + gains[0])
        # MacKay's update: squares over the number of parameters that the data determine.
        determined = gains[0] / (1 + gains[0]), (gains[1] / (1 + gains[1])).sum(axis=1) * free
        self.ability_variance, self._bias_variance = (
            float(attention @ square + PRIOR_WORKERS * sd**2)
            / float(attention @ number + PRIOR_WORKERS)
            for square, number, sd in zip(squares, determined, (ABILITY_SD, BIAS_SD), strict=True)
        )
        return variance, -0.5 * np.array(costs)

    def _update_effects(self, accuracy: Floats, right: Floats) -> None:
        """Fit confidence and condition, as a logistic regression of whether votes are right."""
        votes, crowd = self.votes, self.crowd
        odds = log_odds(accuracy).astype(np.float32)[votes.profile]
        groups = [(votes.level, crowd.by_level), (votes.condition, crowd.by_condition)]
        groups = [(group, effects) for group, effects in groups if group.strides[0]]
        for group, effects in groups:
            odds += effects.astype(np.float32)[group]
        for group, effects in groups * 2:
            step = self._effect_step(group, effects, sigmoid(odds), right)
            effects += step
            odds += step.astype(np.float32)[group]
        self.expected = sigmoid(odds)

    def _effect_step(self, group: Ints, effects: Floats, expected: Floats, right: Floats) -> Floats:
        attention = self.crowd.attention[self.votes.profile]
        gradient = np.bincount(group, attention * (right - expected), len(effects))
        curvature = np.bincount(group, attention * expected * (1 - expected), len(effects))
        step = (gradient - effects / EFFECT_SD**2) / (curvature + EFFECT_SD**-2)
        return np.asarray(np.clip(step, -1, 1))

    def _update_attention(
        self, seen: Floats, recall: Floats, cavity: Floats, log_occam: Floats
    ) -> None:
        """Compare each worker's marginal likelihood with that of answering blindly."""
        votes, answers = self.votes, self.crowd.expected_answers(seen)
        mistakes = np.maximum(answers - seen * recall, 0)
        false_alarm = (mistakes + 1e-3 / votes.classes) / (votes.per_profile[:, None] - seen + 0.01)
        self._lead = np.log(recall / false_alarm).astype(np.float32)
        hit, miss = (
            rate.astype(np.float32).ravel()[votes.answer] for rate in (recall, false_alarm)
        )
        if_attending = votes.by_profile(np.log(cavity * hit + (1 - cavity) * miss))
        if_attending += log_occam.sum(axis=0)
        often = answers / votes.per_profile[:, None]
        at_random = (votes.answers * np.log(often + 1e-12)).sum(axis=1) + log_occam[1]
        if_guessing = np.logaddexp(self._if_guessing, at_random) - np.log(3)
        attention = sigmoid(if_attending - if_guessing - log_odds(self._guessers))
        guessers = (1 - attention).sum() + PRIOR_WORKERS * GUESSERS
        self._guessers = float(guessers / (votes.profiles + PRIOR_WORKERS))
        # The crowd's matrix already averages over doubt that all share, which must not count twice.
        attention *= self._heard
        typical = (attention**2 @ votes.per_profile + 1e-9) / (attention @ votes.per_profile + 1e-9)
        self.crowd = replace(self.crowd, attention=np.minimum(attention / typical, 1))
