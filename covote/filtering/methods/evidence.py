"""Every answer as evidence.

    P(class | answers) ∝ P(class | classifier) · Π P(answer | whether its proposal is that class)

The classifier is trained on these posteriors in turn. A picture's own prior comes from a fold
that never saw it, not even through other pictures' labels, or its answers would count twice.
"""

from dataclasses import dataclass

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
    answer_codes,
    hidden_counts,
)
from covote.ml.heads import Head

SWEEPS = 2
# Normal priors, as (mean, sd): the log of the logits' scale, and the log odds of a foreign picture.
LOG_SCALE, FOREIGN_ODDS = (0.0, 0.5), (-3.0, 1.5)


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
    rates = Rates.learnt(hidden_counts(dataset.labels, answers))
    pool, probabilities = dataset.pool, dataset.targets()
    heard = log_likelihoods(dataset, answers, rates)[pool]

    def logits_after(taught: Floats) -> Floats:
        return Head.fit(dataset.features, soft_labels(taught)).logits(dataset.features[pool])

    logits = logits_after(probabilities)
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
    heard = np.zeros((len(dataset.labels), dataset.classes + 1))
    weights = np.log(rates.right / rates.wrong)[answer_codes(answers)]
    np.add.at(heard, (answers["picture"].to_numpy(), answers["proposal"].to_numpy()), weights)
    return heard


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


def information(chance: Floats, rates: Rates) -> Floats:
    """The nats that one answer is expected to give, on a proposal with this chance to be right."""
    expected = np.outer(chance, rates.right) + np.outer(1 - chance, rates.wrong)
    noise = chance * entr(rates.right).sum() + (1 - chance) * entr(rates.wrong).sum()
    return np.asarray(entr(expected).sum(axis=1) - noise)


def queue(dataset: Dataset, posterior: LabelPosterior) -> Queue:
    pool = dataset.pool
    worth = information(posterior.probabilities[pool].max(axis=1), posterior.rates)
    return Queue(pool[np.argsort(-worth, kind="stable")], posterior.probabilities, len(pool))
