"""Fits the panel model: EM, the embeddings' classifier, and the pool that gold has taught."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from covote.aggregation.evidence import NONE, Evidence, Floats, Ints
from covote.aggregation.panel.classifier import cross_fit
from covote.aggregation.panel.em import EM
from covote.aggregation.panel.factions import colluders
from covote.aggregation.panel.log_scores import LogScores, Scaling
from covote.aggregation.panel.parameters import PanelParameters
from covote.aggregation.panel.priority import expected_gain, spread_first_questions
from covote.aggregation.panel.softmax import clamp, softmax
from covote.aggregation.panel.vote_index import VoteIndex
from covote.aggregation.panel.worker_confusion import expected_counts, has_room
from covote.aggregation.panel.workers import WorkerAccuracy, judge_workers

TIE, TIE_BREAKING_WEIGHT = 1e-6, 0.01
# The doubt about the whole crowd's accuracy, in log-odds, if its errors may be shared and no gold
# shows them; and if no vote can be checked at all.
LEVEL_SD, UNANCHORED_SD = 0.2, 0.6


class PanelFit:
    """The posterior of every item's class. What only some callers need is worked out on demand."""

    def __init__(self, evidence: Evidence) -> None:
        self.evidence, told = evidence, replace(evidence, gold=evidence.random_gold())
        self.votes = votes = VoteIndex.of(evidence)
        self._scalings = [Scaling.of(scores) for scores in evidence.scores]
        models = [
            LogScores(scores.model, scores.item, scaling.apply(scores.values))
            for scores, scaling in zip(evidence.scores, self._scalings, strict=True)
        ]
        em = EM(told, votes, models).run()
        self._colluders = colluders(votes, told, em.posterior()) if len(votes) else None
        if self._colluders is not None:
            del em
            em = EM(told, votes, models, self._colluders).run()
        self._classifier, self._models = None, models
        self._lesson: Floats = np.zeros(1)
        if learned := evidence.embeddings and cross_fit(evidence, em.opinions()):
            self._classifier, self._models = learned.classifier, [*models, learned.predictions]
            if learned.is_useful:
                self._lesson = learned.lesson
                del em
                em = EM(told, votes, self._models, self._colluders).run()
        self._em, self._opinions = em, replace(em.opinions(), models=[*self._models])
        pool = em.pool(em.posterior(), len(self._models))
        if learned and not learned.is_useful:  # Too few votes cannot show it, so it breaks ties.
            pool.coefficients[-votes.classes - 1] = TIE_BREAKING_WEIGHT
        self._pool = pool.taught(self._opinions, told.gold)
        posterior = softmax(self._pool.logits(self._opinions), overwrite=True)
        self._chosen = np.flatnonzero(evidence.gold != told.gold)
        self._before_choice = posterior[:, self._chosen]
        self.probabilities: Floats = clamp(posterior, evidence.gold).T  # (item, class)
        self.label: Ints = top_class(posterior)

    def uncorrected(self) -> Floats:
        """Return the posterior (class, item) as it was before chosen gold fixed its items."""
        if not len(self._chosen):
            return self.probabilities.T
        posterior = self.probabilities.T.copy()
        posterior[:, self._chosen] = self._before_choice
        return posterior

    @cached_property
    def priority(self) -> Floats:
        crowd, opinions = self._em.people.crowd, self._opinions
        now, then = (self._pool.vote_weights(opinions, more) for more in (0, 1))
        lead = crowd.lead * crowd.condition_weight[self.evidence.condition + 1]
        faded = opinions.likelihood.total(now[0] - then[0], now[1] - then[1])
        gain = expected_gain(self.probabilities.T, faded, lead * then[0])
        return spread_first_questions(gain + self._lesson, self.evidence)

    @cached_property
    def workers(self) -> WorkerAccuracy:
        people = self._em.people
        graded = int((self._em.evidence.gold[self.votes.item] != NONE).sum())
        sd = LEVEL_SD * self._pool.dependence if self._em.is_anchored else UNANCHORED_SD
        information = graded * people.crowd.accuracy * (1 - people.crowd.accuracy)
        level_sd = sd / (1 + sd**2 * information) ** 0.5
        return judge_workers(
            self.votes, people.crowd, self.uncorrected(), people.ability_variance, level_sd
        )

    def colluding_workers(self) -> list[str]:
        if self._colluders is None:
            return []
        found = np.flatnonzero(self._colluders[self.votes.profile_of])
        return [self.evidence.workers[at] for at in found]

    def parameters(self) -> PanelParameters:
        em, evidence, votes = self._em, self.evidence, self.votes
        counts = expected_counts(votes, self.uncorrected().T) if has_room(votes) else None
        return PanelParameters(
            classes=evidence.classes,
            workers=evidence.workers,
            conditions=evidence.conditions,
            models=[model.model for model in self._models],
            profile_of=self.votes.profile_of,
            answer_shares=self.votes.answers / self.votes.per_profile[:, None],
            answer_counts=counts,
            level_cuts=self.votes.level_cuts,
            crowd=em.people.crowd,
            worker_confusion=em.people.worker_confusion,
            class_logits=em.class_logits,
            scalings=self._scalings,
            classifier=self._classifier,
            ensembles=em.ensembles(),
            pool=self._pool,
        )


def top_class(posterior: Floats) -> Ints:
    """Of classes that tie, the first is the label."""
    return np.asarray((posterior >= posterior.max(axis=0) - TIE).argmax(axis=0))
