"""Everything that a fit has learned, and the posterior that follows for any items."""

from dataclasses import dataclass

import numpy as np

from covote.aggregation.evidence import NONE, Evidence, Floats, Ints
from covote.aggregation.limits import check_limit
from covote.aggregation.panel.classifier import EMBEDDINGS, Classifier
from covote.aggregation.panel.crowd import Crowd
from covote.aggregation.panel.ensemble import Ensemble, assign
from covote.aggregation.panel.log_scores import LogScores, Scaling
from covote.aggregation.panel.pooling import PRIOR_MEAN, Opinions, Pool
from covote.aggregation.panel.softmax import softmax
from covote.aggregation.panel.vote_index import VoteIndex
from covote.aggregation.panel.worker_confusion import WorkerConfusion, posterior_mean


@dataclass(frozen=True)
class PanelParameters:
    classes: list[str]
    workers: list[str]
    conditions: list[str]
    models: list[str]  # With `EMBEDDINGS` last, if there is a classifier.
    profile_of: Ints  # (worker,)
    answer_shares: Floats  # (profile, answer) which is all there is to a guesser.
    answer_counts: Floats | None  # (profile, answer, class) if there is room for them.
    level_cuts: Floats
    crowd: Crowd
    worker_confusion: WorkerConfusion | None
    class_logits: Floats  # (class, 1) the prior of an item without scores.
    scalings: list[Scaling]  # By model.
    classifier: Classifier | None
    ensembles: list[Ensemble]  # An item takes the first whose models have all scored it.
    pool: Pool

    def worker_errors(self) -> Floats:
        """Return the posterior mean of P(answer | class), as (worker, answer, class)."""
        cells = len(self.workers) * len(self.classes) ** 2
        check_limit("confusions (workers × classes × classes)", cells, "Use `workers_` instead.")
        crowd, attending = self.crowd, self.crowd.worker_confusions()
        if self.answer_counts is not None:
            attending = posterior_mean(self.answer_counts, attending)
        attention = crowd.attention[:, None, None]
        errors = attention * attending + (1 - attention) * self.answer_shares[:, :, None]
        return np.asarray(errors / errors.sum(axis=1, keepdims=True))[self.profile_of]

    def model_weights(self) -> list[float]:
        """Return each model's weight in the first ensemble that has it, with what gold added."""
        weights = dict.fromkeys(self.models, 0.0)
        for ensemble in reversed(self.ensembles):
            weights |= {name: ensemble.weight(name) for name in ensemble.models}
        prior, added = self.pool.coefficients[0], self.pool.coefficients[len(PRIOR_MEAN) :]
        return [
            float(prior * one + more) for one, more in zip(weights.values(), added, strict=False)
        ]

    def predict(self, evidence: Evidence) -> Floats:
        """Return the posterior (class, item) of items that took no part in the fit.

        The evidence must have the fit's classes and conditions, and no model that it lacked.
        """
        items, crowd = len(evidence.items), self.crowd.with_newcomer()
        known = dict(zip(self.workers, self.profile_of.tolist(), strict=True))
        newcomer = len(crowd.ability) - 1
        profile_of = np.array([known.get(name, newcomer) for name in evidence.workers], np.intp)
        votes = VoteIndex(evidence, profile_of, newcomer + 1, self.level_cuts)
        likelihood = crowd.likelihood(votes)
        if self.worker_confusion:
            self.worker_confusion.with_newcomer().add_to(likelihood, votes, crowd, left_out=None)

        scalings = dict(zip(self.models, self.scalings, strict=False))
        models = {
            one.model: LogScores(one.model, one.item, scalings[one.model].apply(one.values))
            for one in evidence.scores
        }
        if self.classifier and (embeddings := evidence.embeddings):
            logits = self.classifier.logits(embeddings.values)
            models[EMBEDDINGS] = LogScores(EMBEDDINGS, embeddings.item, logits)
        prior = np.repeat(self.class_logits, items, axis=1)
        residual_weight, ensemble_of = np.ones(items, np.float32), np.full(items, NONE)
        for number, own in assign(self.ensembles, list(models.values()), items):
            prior[:, own] = self.ensembles[number].logits(models, own, evidence.condition)
            residual_weight[own], ensemble_of[own] = self.ensembles[number].residual_weight, number
        opinions = Opinions(
            prior=prior,
            is_scored=ensemble_of != NONE,
            residual_weight=residual_weight,
            likelihood=likelihood,
            voices=votes.by_item(likelihood.weight),
            models=[models.get(name) for name in self.models],
        )
        return softmax(self.pool.logits(opinions), overwrite=True)
