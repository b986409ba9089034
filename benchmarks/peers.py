"""Plain rivals of the panel model. Each returns probabilities (item, class) for some evidence."""

import numpy as np
from scipy import sparse
from scipy.special import softmax

from covote.aggregation.evidence import NONE


def majority(evidence):
    counts = np.full((len(evidence.items), len(evidence.classes)), 1e-9)
    np.add.at(counts, (evidence.votes.item, evidence.votes.label), 1)
    return counts / counts.sum(axis=1, keepdims=True)


def dawid_skene(evidence, rounds=100):
    """EM for a confusion matrix by worker, from the majority (Dawid and Skene 1979)."""
    votes, classes = evidence.votes, len(evidence.classes)
    cells = votes.item, votes.worker * classes + votes.label
    shape = len(evidence.items), len(evidence.workers) * classes
    answers = sparse.csr_array((np.ones(len(votes)), cells), shape)
    posterior, is_gold = majority(evidence), evidence.gold != NONE
    for _ in range(rounds):
        posterior[is_gold] = np.eye(classes)[evidence.gold[is_gold]]
        counts = np.maximum(answers.T @ posterior, 1e-10).reshape(-1, classes, classes)
        confusion = np.log(counts / counts.sum(axis=1, keepdims=True)).reshape(-1, classes)
        posterior = softmax(answers @ confusion + np.log(posterior.mean(axis=0) + 1e-12), axis=1)
    return posterior


def models_alone(evidence):
    total = np.full((len(evidence.items), len(evidence.classes)), 1e-9)
    for scores in evidence.scores:
        total[scores.item] += scores.values
    return total / total.sum(axis=1, keepdims=True)
