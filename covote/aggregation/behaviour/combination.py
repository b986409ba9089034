"""One person's answer and one model's scores, combined by the panel model on held-out pictures."""

from dataclasses import replace

import numpy as np
import pandas as pd

from covote.aggregation.evidence import NONE, Evidence, Floats, Ints, Scores, Votes
from covote.aggregation.panel import Panel
from covote.aggregation.panel.validation import deal_folds

FOLDS = 5
MIN_PICTURES = 2 * FOLDS
MIN_PICTURES_A_CONDITION = 50  # For each to have a fit of its own.


def combined_labels(evidence: Evidence, trials: pd.DataFrame, scores: Floats) -> Ints:
    """Label each trial from its own answer and its row of `scores` alone.

    Conditions are fitted apart, since a model that deserves trust in one may guess in another.
    """
    conditions = trials.groupby("condition")
    if conditions["image"].nunique().min() < MIN_PICTURES_A_CONDITION:
        return _cross_validated(evidence, trials, scores)
    combined = np.empty(len(trials), np.intp)
    for rows in map(np.asarray, conditions.indices.values()):
        combined[rows] = _cross_validated(evidence, trials.iloc[rows], scores[rows])
    return combined


def _cross_validated(evidence: Evidence, trials: pd.DataFrame, scores: Floats) -> Ints:
    """Each trial is an item of its own, so that other people's answers to the picture cannot help.

    No fit is told the class of a picture that it labels.
    """
    item, truth, label = (trials[name].to_numpy() for name in ("item", "truth", "label"))
    everything, voted = np.arange(len(trials)), np.flatnonzero(label != NONE)
    worker, workers = pd.factorize(trials["worker"].to_numpy()[voted])
    apart = Evidence(
        items=list(map(str, everything)),
        workers=list(map(str, workers)),
        classes=evidence.classes,
        conditions=evidence.conditions,
        votes=Votes(voted, worker, label[voted], trials["confidence"].to_numpy()[voted]),
        scores=[Scores("model", everything, scores)],
        gold=truth,
        condition=evidence.condition[item],
        image=trials["image"].to_numpy(),
        notes=[],
    )
    fold, combined = deal_folds(apart.image, truth, FOLDS), np.empty_like(truth)
    for number in range(FOLDS):
        held_out = fold == number
        panel = Panel().fit_evidence(replace(apart, gold=np.where(held_out, NONE, truth)))
        combined[held_out] = panel.probas_.to_numpy()[held_out].argmax(axis=1)
    return combined
