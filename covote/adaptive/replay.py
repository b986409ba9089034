"""Adaptive asking, played out on votes that are already there."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from covote.adaptive.audit import HeldOutPredictions, predict_held_out
from covote.adaptive.subsets import Mask, with_votes
from covote.aggregation.evidence import NONE, Evidence, Ints, turns

MIN_BATCH = 0.1  # of the items that can be asked about


@dataclass(frozen=True)
class Round:
    kept: Mask  # by vote: all so far, with those on gold
    bought: Ints  # by item, for its priority
    predicted: HeldOutPredictions


def replay(
    recorded: Evidence, fold: Ints, rng: np.random.Generator, gold_share: float, growth: float
) -> Iterator[Round]:
    """Buy each item's votes in a random order, by priority, until none are left.

    A batch adds `growth` times the votes so far, and `gold_share` of it goes to random gold items.
    """
    item = recorded.votes.item
    turn = turns(item, rng.permutation(len(item)))
    available = np.bincount(item, minlength=len(fold))
    askable = (recorded.gold == NONE) | (fold != NONE)
    # Votes for measuring workers come from the far end, and serve the audit if it gets that far.
    spare = np.flatnonzero(recorded.gold[item] != NONE)
    spare = spare[np.lexsort((rng.random(len(spare)), -turn[spare]))]
    bought = np.zeros(len(fold), np.intp)
    while True:
        keep = turn < bought[item]
        on_gold = np.zeros(len(item), bool)
        on_gold[spare[: int(bought.sum() * gold_share / (1 - gold_share))]] = True
        on_gold &= ~keep
        keep |= on_gold
        predicted = predict_held_out(with_votes(recorded, keep), fold, on_gold[keep])
        yield Round(keep, bought.copy(), predicted)
        if not (askable & (bought < available)).any():
            return
        batch = max(round(max(MIN_BATCH * askable.sum(), growth * bought.sum())), 1)
        left = rng.permutation(np.flatnonzero(askable & (bought < available)))
        bought[left[np.argsort(-predicted.priority[left], kind="stable")[:batch]]] += 1
