"""A Bayesian panel of workers and models.

Each worker has a confusion matrix with a Dirichlet prior centred on the crowd's, whose diagonal
follows confidence. Votes are discounted because people err together. Gold is clamped, and
updates the weights of votes and scores.
"""

from typing import Self

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.special import betaincinv, log_softmax, softmax

from covote.aggregation.evidence import NONE, Evidence, Floats
from covote.aggregation.reading import Table, gather

ROUNDS = 4
WORKER_PRIOR_VOTES = 30


class Panel:
    """Labels from votes, scores and gold. After `fit`: `labels_`, `probas_` and `workers_`."""

    labels_: pd.Series
    probas_: pd.DataFrame
    workers_: pd.DataFrame
    items_: pd.DataFrame

    def fit(
        self,
        votes: pd.DataFrame,
        scores: pd.DataFrame | None = None,
        gold: pd.DataFrame | None = None,
    ) -> Self:
        """Fit to tables in the formats of `covote aggregate`, which are left unchanged."""
        scored = [] if scores is None else [Table(scores, "scores")]
        graded = [] if gold is None else [Table(gold, "gold")]
        return self.fit_evidence(gather(Table(votes, "votes"), scored, graded))

    def fit_evidence(self, evidence: Evidence) -> Self:
        belief = _beliefs(evidence)
        votes, items = evidence.votes, pd.Index(evidence.items, name="item")
        counts = np.bincount(votes.item, minlength=len(items))
        top = belief.max(axis=1)
        self.probas_ = pd.DataFrame(belief, items, evidence.classes)
        self.labels_ = self.probas_.idxmax(axis=1).rename("label")
        self.items_ = self.labels_.to_frame().assign(
            probability=top, votes=counts, priority=(1 - top) / (1 + counts)
        )
        given = np.bincount(votes.worker)
        right = np.bincount(votes.worker, belief[votes.item, votes.label])
        low, high = (betaincinv(1 + right, 1 + given - right, tail) for tail in (0.025, 0.975))
        self.workers_ = pd.DataFrame(
            {
                "votes": given,
                "accuracy": (1 + right) / (2 + given),
                "accuracy_low": low,
                "accuracy_high": high,
                "guessing": (given >= 20) & (low < 1 / len(evidence.classes)),
            },
            pd.Index(evidence.workers, name="worker"),
        )
        return self


def _beliefs(evidence: Evidence) -> Floats:
    votes, shape = evidence.votes, (len(evidence.items), len(evidence.classes))
    machine = np.zeros(shape)
    for scores in evidence.scores:
        machine[scores.item] += np.log(np.maximum(scores.values, 1e-6)) / len(evidence.scores)
    discount = np.maximum(np.bincount(votes.item, minlength=shape[0]), 1)[:, None] ** -0.3
    known = np.flatnonzero(evidence.gold != NONE)
    prior = np.array([0.7, 0.8])
    weights = prior
    likelihood = np.log(3.0 * shape[1]) * np.eye(shape[1])[votes.label]
    for _ in range(ROUNDS):
        people = np.zeros(shape)
        np.add.at(people, votes.item, likelihood)
        sources = np.stack([machine, discount * people], axis=-1)
        weights = _weights(sources[known], evidence.gold[known], prior)
        belief = softmax(sources @ weights, axis=1)
        belief[known] = np.eye(shape[1])[evidence.gold[known]]
        others = softmax(sources[votes.item] @ weights - 0.5 * likelihood * discount[votes.item], 1)
        clamped = evidence.gold[votes.item, None] != NONE
        likelihood = _vote_likelihood(evidence, np.where(clamped, belief[votes.item], others))
    return np.asarray(belief)


def _weights(sources: Floats, truth: np.ndarray, prior: Floats) -> Floats:
    """Return the posterior mode of the pooling weights, given the gold items."""

    def cost(weights: np.ndarray) -> float:
        fit = log_softmax(sources @ weights, axis=1)[np.arange(len(truth)), truth].sum()
        return float(np.square((weights - prior) / 0.3).sum() / 2 - fit)

    return minimize(cost, prior.astype(float), bounds=[(0, None)] * 2).x if len(truth) else prior


def _vote_likelihood(evidence: Evidence, truth: Floats) -> Floats:
    """Return log P(vote | class) as (vote, class), each vote left out of its own counts."""
    votes, classes = evidence.votes, len(evidence.classes)
    own = np.arange(len(votes)), votes.label
    shared = 0.3 + 3 * np.eye(classes)
    np.add.at(shared, votes.label, truth)
    expected = (shared / shared.sum(axis=0))[votes.label]
    cell = np.unique(votes.worker * classes + votes.label, return_inverse=True)[1]
    cells, totals = np.zeros_like(truth), np.zeros((len(evidence.workers), classes))
    np.add.at(cells, cell, truth)
    np.add.at(totals, votes.worker, truth)
    likelihood = np.log(cells[cell] - truth + WORKER_PRIOR_VOTES * expected)
    likelihood -= np.log(totals[votes.worker] - truth + WORKER_PRIOR_VOTES)

    ranks = pd.Series(votes.confidence).rank(pct=True).fillna(-0.2).to_numpy()
    level = np.unique((ranks * 4.99).astype(int), return_inverse=True)[1]
    mean = (truth[own].sum() + 1) / (len(votes) + 2)
    rate = (np.bincount(level, truth[own]) + 10 * mean) / (np.bincount(level) + 10)
    likelihood[own] += np.log(rate * (1 - mean) / (1 - rate) / mean)[level]
    return np.asarray(likelihood)
