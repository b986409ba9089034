"""Turns held-out predictions into the two queues that trials are dealt from."""

from collections import Counter
from typing import Any

import numpy as np

from covote.adaptive.audit import HeldOutPredictions
from covote.adaptive.subsets import Mask
from covote.aggregation.evidence import NONE, Evidence, Floats, Ints
from covote.monitoring.outlook import MIN_AUDITED
from covote.study.database.schema import Asked

# Only the best are stored, which last well beyond the next refit.
MAX_QUEUE, MAX_PROBE_QUEUE = 4_000, 1_000
# A second vote is worth about this share of the first, if the first leaves all the doubt.
SECOND_VOTE = 0.6
PROBE_DECAY, PROBE_ROOM = 0.5, 2**31 - 1

Entry = dict[str, Any]


def priority_queue(
    evidence: Evidence,
    fold: Ints,
    on_gold: Mask,
    predicted: HeldOutPredictions,
    most_votes: int,
    rng: np.random.Generator,
) -> list[Entry]:
    """Unknown and audited items, by expected gain."""
    room = most_votes - np.bincount(evidence.votes.item[~on_gold], minlength=len(fold))
    open_items = np.flatnonzero(((evidence.gold == NONE) | (fold != NONE)) & (room > 0))
    # Ties must not fall in the order of the ids, which can be that of the classes.
    gain = (predicted.priority + 1e-12) * (1 + 1e-4 * rng.random(len(fold)))
    resolved = predicted.priority / np.maximum(1 - predicted.probability, 1e-9)
    decay = SECOND_VOTE * np.clip(1 - resolved, 0.05, 1)
    return [
        {
            "probe": False,
            "item_id": item,
            "asked": Asked.PRIORITY if fold[item] == NONE else Asked.AUDIT,
            "gain": float(gain[item]),
            "decay": float(decay[item]),
            "room": int(room[item]),
        }
        for item in _best(open_items, gain, MAX_QUEUE)
    ]


def probe_queue(evidence: Evidence, probed: Ints, rng: np.random.Generator) -> list[Entry]:
    """Random gold, the least shown first. Where it is scarce, random items check the model."""
    is_gold = evidence.random_gold() != NONE
    shown = np.bincount(probed, minlength=len(is_gold))
    gain = PROBE_DECAY ** np.minimum(shown - rng.random(len(shown)), 500)
    scarce = is_gold.sum() < MIN_AUDITED
    if scarce:
        gain[is_gold] = 2 + rng.random(is_gold.sum())
    return [
        {
            "probe": True,
            "item_id": item,
            "asked": Asked.GOLD if is_gold[item] else Asked.RANDOM,
            "gain": float(gain[item]),
            "decay": PROBE_DECAY,
            "room": PROBE_ROOM,
        }
        for item in _best(
            np.flatnonzero(is_gold | (scarce & (evidence.gold == NONE))), gain, MAX_PROBE_QUEUE
        )
    ]


def allow_for(coming: list[tuple[int, str]], entries: list[Entry]) -> None:
    """Lower the entries as dealing does, for the trials whose votes the fit had not seen."""
    times = Counter((item, asked in (Asked.GOLD, Asked.RANDOM)) for item, asked in coming)
    for entry in entries:
        if count := times.get((entry["item_id"], entry["probe"])):
            entry["gain"] *= entry["decay"] ** count
            entry["room"] -= count


def _best(items: Ints, gain: Floats, most: int) -> list[int]:
    return list(map(int, items[np.argsort(-gain[items])[:most]]))
