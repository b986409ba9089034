"""Every answer as evidence.

    P(class | answers) ∝ P(class | classifier) · P(answers | which of their proposals is that class)

The classifier is trained on these posteriors in turn. A picture's own prior comes from a fold
that never saw it, not even through other pictures' labels, or its answers would count twice.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.special import entr, log_expit, log_softmax, logsumexp, softmax

from covote.filtering.methods.dataset import (
    FOLDS,
    Dataset,
    Floats,
    Queue,
    Rates,
    hidden_counts,
)
from covote.filtering.methods.likelihood import Likelihood
from covote.ml.heads import Head

SWEEPS = 2
# Normal priors, as (mean, sd): the log of the logits' scale, and the log odds of a foreign picture.
LOG_SCALE, FOREIGN_ODDS = (0.0, 0.5), (-3.0, 1.5)
# The workers' correlation, on a grid. Its prior, Beta(1, 2), holds until a picture is asked twice.
CORRELATIONS = np.linspace(0.025, 0.975, 20)


@dataclass(frozen=True)
class LabelPosterior:
    probabilities: Floats  # (picture, class); what a row lacks of 1 is the chance of no class
    rates: Rates


def soft_labels(probabilities: Floats) -> Floats:
    """Squared, so that a picture in doubt weighs less.

    Each class gets the same weight in all, or one that is ahead would take over its look-alikes.
    """
    squared = probabilities**2
    totals = squared.sum(axis=0)
    return np.asarray(squared * totals.mean() / totals)


def infer(dataset: Dataset, answers: pd.DataFrame) -> LabelPosterior:
    pool, probabilities = dataset.pool, dataset.targets()

    def logits_after(taught: Floats) -> Floats:
        return Head.fit(dataset.features, soft_labels(taught)).logits(dataset.features[pool])

    logits = logits_after(probabilities)
    rates = _learnt_rates(dataset, answers, logits)
    heard = log_likelihoods(dataset, answers, rates)[pool]
    probabilities[pool] = _updated(logits, heard)
    if answers.empty:
        return LabelPosterior(probabilities, rates)
    for fold in range(min(FOLDS, len(pool))):
        held, taught = np.arange(len(pool)) % FOLDS == fold, probabilities.copy()
        taught[pool[held]] = 0
        for _ in range(SWEEPS):
            latest = logits_after(taught)
            taught[pool[~held]] = softmax(latest + heard[:, :-1], axis=1)[~held]
        logits[held] = latest[held]
    probabilities[pool] = _updated(logits, heard)
    return LabelPosterior(probabilities, rates)


def _learnt_rates(dataset: Dataset, answers: pd.DataFrame, logits: Floats) -> Rates:
    """The rates, from hidden questions, and the correlation's posterior mean, from all repeats.

    `logits` are the pool's, from a head that knows no answer.
    """
    rates, pool, known = Rates.learnt(hidden_counts(answers)), dataset.pool, dataset.known
    priors = calibrated(logits, log_likelihoods(dataset, answers, rates)[pool])
    support = np.log1p(-CORRELATIONS)
    for at, correlation in enumerate(CORRELATIONS):
        logs = Likelihood.of(dataset, answers, replace(rates, correlation=correlation)).by_class()
        support[at] += logsumexp(priors + logs[pool], axis=1).sum()
        support[at] += logs[known, dataset.labels[known]].sum()
    return replace(rates, correlation=float(softmax(support) @ CORRELATIONS))


def targets(dataset: Dataset, answers: pd.DataFrame, posterior: LabelPosterior) -> Floats:
    """What to train on. Here the folds teach each other, which labels better but too surely."""
    pool, probabilities = dataset.pool, posterior.probabilities.copy()
    heard = log_likelihoods(dataset, answers, posterior.rates)[pool]
    for _ in range(0 if answers.empty else SWEEPS):
        logits = dataset.unseen_logits(soft_labels(probabilities), pool)
        probabilities[pool] = _updated(logits, heard)
    return soft_labels(probabilities)


def _updated(logits: Floats, heard: Floats) -> Floats:
    return np.asarray(softmax(calibrated(logits, heard) + heard, axis=1)[:, :-1])


def log_likelihoods(dataset: Dataset, answers: pd.DataFrame, rates: Rates) -> Floats:
    """Of each picture's answers, under each class, relative to the last column: no class."""
    logs = Likelihood.of(dataset, answers, rates).by_class()
    return np.asarray(logs - logs[:, -1:])


def calibrated(logits: Floats, heard: Floats) -> Floats:
    """Log priors, with a last column for no class, that best foretell the answers."""
    means, spreads = np.transpose([LOG_SCALE, FOREIGN_ODDS])

    def log_priors(point: Floats) -> Floats:
        ours = log_softmax(logits * np.exp(point[0]), axis=1) + log_expit(-point[1])
        return np.column_stack([ours, np.full(len(ours), log_expit(point[1]))])

    def surprise(point: Floats) -> float:
        foretold = logsumexp(log_priors(point) + heard, axis=1).sum()
        return float((((point - means) / spreads) ** 2).sum() / 2 - foretold)

    return log_priors(minimize(surprise, means, method="L-BFGS-B").x)


def information(chance: Floats, right: Floats, wrong: Floats) -> Floats:
    """The nats that one answer is expected to give, on a proposal with this chance to be right.

    The last axis of `right` and `wrong` has the chance of each answer in either case.
    """
    expected = chance[:, None] * right + (1 - chance[:, None]) * wrong
    noise = chance * entr(right).sum(axis=-1) + (1 - chance) * entr(wrong).sum(axis=-1)
    return np.asarray(entr(expected).sum(axis=1) - noise)


def queue(dataset: Dataset, answers: pd.DataFrame, posterior: LabelPosterior) -> Queue:
    pool, probabilities = dataset.pool, posterior.probabilities
    likelihood = Likelihood.of(dataset, answers, posterior.rates)
    right, wrong = likelihood.next_answer(probabilities.argmax(axis=1))
    worth = information(probabilities.max(axis=1), right, wrong)[pool]
    return Queue(pool[np.argsort(-worth, kind="stable")], probabilities, len(pool))
