"""What the methods learn from: pictures as features, a few labels, and the answers so far."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from covote.ml.heads import Head
from covote.study.tasks.filtering import AGREE, DISAGREE, UNSURE

Floats = NDArray[np.float64]
Rows = NDArray[np.int64]

UNKNOWN = -1
ANSWERS = (AGREE, DISAGREE, UNSURE)
# Their places, from the best answer to the worst, by whether the proposal is right.
FROM_BEST = {True: [0, 2, 1], False: [1, 2, 0]}
FOLDS = 4
# A table of answers. `picture` is a row of the dataset, and `proposal` a class's number.
# A `filler` was asked only to make up a participant's number of trials. `gold` is a hidden
# question's right answer as it stood when it was asked, and blank for any other question.
ANSWER_TYPES = {
    "round": int,
    "picture": int,
    "proposal": int,
    "answer": str,
    "filler": bool,
    "gold": str,
}
# The rates start as if from these few answers to right, and to wrong, proposals.
PRIOR_ANSWERS = np.array([[3.0, 1.5, 0.5], [1.5, 3.0, 0.5]])


def no_answers() -> pd.DataFrame:
    return pd.DataFrame(columns=list(ANSWER_TYPES)).astype(ANSWER_TYPES)


@dataclass(frozen=True)
class Dataset:
    features: NDArray[np.float32]  # (picture, feature)
    labels: Rows  # an expert's, or UNKNOWN for a picture of the pool
    classes: int

    @property
    def known(self) -> Rows:
        return np.flatnonzero(self.labels != UNKNOWN)

    @property
    def pool(self) -> Rows:
        return np.flatnonzero(self.labels == UNKNOWN)

    def targets(self, labels: Rows | None = None) -> Floats:
        """One-hot (picture, class), with zeros for UNKNOWN. By default, of the experts' labels."""
        labels = self.labels if labels is None else labels
        return np.asarray(labels[:, None] == np.arange(self.classes), np.float64)

    def unseen_logits(self, targets: Floats, rows: Rows) -> Floats:
        """Logits for `rows`, each from a head that was not trained on it."""
        logits, order = np.empty((len(rows), self.classes)), np.argsort(targets[rows].argmax(1))
        for fold in range(min(FOLDS, len(rows))):
            held = order[fold::FOLDS]  # dealt class by class, so that each head meets every class
            others = targets.copy()
            others[rows[held]] = 0
            logits[held] = Head.fit(self.features, others).logits(self.features[rows[held]])
        return logits


@dataclass(frozen=True)
class Rates:
    """The chance of each of `ANSWERS`, after a right proposal and after a wrong one."""

    right: Floats
    wrong: Floats
    correlation: float = 0  # of workers' errors on one picture, on a probit scale

    @classmethod
    def learnt(cls, counts: Floats) -> Self:
        """The posterior mean, from `hidden_counts`."""
        totals = counts + PRIOR_ANSWERS
        right, wrong = totals / totals.sum(axis=1, keepdims=True)
        return cls(right, wrong)


def answer_codes(answers: pd.DataFrame) -> Rows:
    return np.asarray(pd.Index(ANSWERS).get_indexer(pd.Index(answers["answer"])))


def hidden_counts(answers: pd.DataFrame) -> Floats:
    """Answers to hidden questions, as (right or wrong proposal, answer)."""
    hidden, counts = answers[answers["gold"] != ""], np.zeros_like(PRIOR_ANSWERS)
    np.add.at(counts, ((hidden["gold"] == DISAGREE).to_numpy(int), answer_codes(hidden)), 1)
    return counts


def right_answers(labels: Rows, proposals: Rows) -> NDArray[np.str_]:
    """The `gold` of questions about pictures with these labels."""
    return np.where(labels == UNKNOWN, "", np.where(labels == proposals, AGREE, DISAGREE))


@dataclass(frozen=True)
class Queue:
    """The whole pool in the order of asking. Only the first `wanted` are worth an answer."""

    pictures: Rows
    class_posterior: Floats  # (picture of the dataset, class): the highest is proposed
    wanted: int
