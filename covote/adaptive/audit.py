"""The audit sample: gold items that the model must ask about and label like any other.

Chosen items are the hard ones, and gold that is shown at random gets other votes than the rest.
Neither says how accurate the labels are. An item whose class is kept from the model does.
"""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from covote.adaptive.subsets import Mask, with_votes
from covote.aggregation.evidence import NONE, Evidence, Floats, Ints
from covote.aggregation.panel.fit import PanelFit

HALVES = 2


@dataclass(frozen=True)
class HeldOutPredictions:
    """By item. An audited item's entries come from the fit that was not told its class."""

    label: Ints
    probability: Floats
    priority: Floats


def draw_audit(images: Sequence[str], is_gold: Mask, most: int, seed: int) -> Ints:
    """Return each item's half of the audit, or `NONE`. `images` names each item's image.

    An image's lot rests on its name, so its items stay together, also when gold is added.
    """
    gold = np.flatnonzero(is_gold)
    digests = (hashlib.sha256(f"{seed} {images[item]}".encode()).digest() for item in gold.tolist())
    lots = np.array([int.from_bytes(digest[:7]) for digest in digests], np.int64)
    drawn = np.argsort(lots, kind="stable")[:most]
    fold = np.full(len(is_gold), NONE)
    fold[gold[drawn]] = lots[drawn] % HALVES
    return fold


def predict_held_out(evidence: Evidence, fold: Ints, on_gold: Mask) -> HeldOutPredictions:
    """Fit once for each fold, with its classes hidden.

    `on_gold` marks the votes that were asked because their item is gold. An unknown item would not
    have got those, so they are hidden too.
    """
    items = len(evidence.items)
    label = np.zeros(items, np.intp)
    probability, priority = np.zeros((2, items))
    folds = np.unique(fold[fold != NONE]).tolist() or [0]
    rest = fold == NONE
    for number in folds:
        own = fold == number
        told = with_votes(evidence, ~(on_gold & own[evidence.votes.item]))
        fit = PanelFit(replace(told, gold=np.where(own, NONE, told.gold)))
        label[own | rest] = fit.label[own | rest]
        weight = own + rest / len(folds)
        probability += weight * fit.probabilities.max(axis=1)
        priority += weight * fit.priority
    return HeldOutPredictions(label, probability, priority)
