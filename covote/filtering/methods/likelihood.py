"""How probable a picture's answers are under each class, when workers may err together.

Each picture has a hidden, normally distributed difficulty, which all its workers share. It shifts
their chance of each answer on a probit scale, and leaves the rates over all pictures as they are
(a random-effects latent class model). So a second "agree" says less than the first.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from numpy.polynomial.hermite_e import hermegauss
from scipy.special import logsumexp, ndtr, ndtri, softmax

from covote.filtering.methods.dataset import (
    FROM_BEST,
    Dataset,
    Floats,
    Rates,
    Rows,
    answer_codes,
)

DIFFICULTIES, _WEIGHTS = hermegauss(41)
LOG_WEIGHTS = np.log(_WEIGHTS / _WEIGHTS.sum())
MIN_CHANCE = 1e-300


def rates_by_difficulty(rates: Rates) -> tuple[Floats, Floats]:
    """After a right proposal and after a wrong one, as (answer, difficulty)."""
    shift, spread = np.sqrt(rates.correlation) * DIFFICULTIES, np.sqrt(1 - rates.correlation)

    def shifted(usual: Floats, order: list[int]) -> Floats:
        cuts = np.array([-np.inf, *ndtri(usual[order].cumsum()[:-1].clip(max=1)), np.inf])
        chances = np.diff(ndtr((cuts[:, None] - shift) / spread), axis=0)
        return np.asarray(chances[np.argsort(order)].clip(MIN_CHANCE))

    return shifted(rates.right, FROM_BEST[True]), shifted(rates.wrong, FROM_BEST[False])


@dataclass(frozen=True)
class Likelihood:
    """Log probabilities of the answers together with each difficulty."""

    dataset: Dataset
    rates: Rates
    all_wrong: Floats  # (picture, difficulty), if no proposal for the picture was right
    pictures: Rows  # of each distinct question
    proposals: Rows
    if_right: Floats  # (question, difficulty), of all its picture's answers

    @classmethod
    def of(cls, dataset: Dataset, answers: pd.DataFrame, rates: Rates) -> Self:
        codes, picture = answer_codes(answers), answers["picture"].to_numpy()
        right, wrong = (np.log(chances)[codes] for chances in rates_by_difficulty(rates))
        all_wrong = np.tile(LOG_WEIGHTS, (len(dataset.labels), 1))
        np.add.at(all_wrong, picture, wrong)
        asked = picture * dataset.classes + answers["proposal"].to_numpy()
        distinct, question = np.unique(asked, return_inverse=True)
        pictures, proposals = np.divmod(distinct, dataset.classes)
        if_right = all_wrong[pictures]
        np.add.at(if_right, question, right - wrong)
        return cls(dataset, rates, all_wrong, pictures, proposals, if_right)

    def by_class(self) -> Floats:
        """Of each picture's answers, as (picture, class), with a last column for no class."""
        logs = np.repeat(logsumexp(self.all_wrong, axis=1)[:, None], self.dataset.classes + 1, 1)
        logs[self.pictures, self.proposals] = logsumexp(self.if_right, axis=1)
        return logs

    def next_answer(self, proposals: Rows) -> tuple[Floats, Floats]:
        """One more, about each picture, as (picture, answer): if its proposal is right, or not."""
        if_right, same = self.all_wrong.copy(), proposals[self.pictures] == self.proposals
        if_right[self.pictures[same]] = self.if_right[same]
        right, wrong = rates_by_difficulty(self.rates)
        return softmax(if_right, axis=1) @ right.T, softmax(self.all_wrong, axis=1) @ wrong.T
