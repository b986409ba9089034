"""How much less votes are worth because people err together, and together with the models."""

import numpy as np

from covote.aggregation.evidence import Floats
from covote.aggregation.panel.crowd import Crowd
from covote.aggregation.panel.softmax import blocks

LURE = 0.25  # How strongly a vote is drawn to the classes that the models favour.
SHARED_AGREEMENT = 0.75  # The part of people's agreement that is owed to the item, not its class.
DETECTABLE = 0.06  # The correlation of errors, as a part of agreement, that counts as present.
ENOUGH_VOICES, ENOUGH_ITEMS = 4.5, 50


def discount(voices: Floats, correlation: Floats) -> Floats:
    """Return the worth of each of n correlated votes, as a share of a lone one's."""
    return 1 / (1 + correlation * np.maximum(voices - 1, 0))


def novelty(crowd: Crowd, logits: Floats, belief: Floats, voices: Floats, lure: float) -> float:
    """Return the share of a vote's lead that is left once the models' logits are known.

    The lead is set so that people, drawn by the lure, are still right as often as they are.
    `voices` holds each item's number of votes.
    """
    if crowd.lead <= 0:
        return 1.0
    parts = []
    for block in blocks(len(voices), len(logits)):
        pull = logits[:, block] - logits[:, block].max(axis=0)
        pull = np.exp(np.float32(lure) * np.maximum(pull, -30))
        parts.append((block, pull / (pull.sum(axis=0) - pull + 1e-5)))
    target, lead = crowd.accuracy * float(voices.sum(dtype=float)), crowd.lead / 2
    for _ in range(3):
        reached = squares = 0.0
        for block, odds in parts:
            right = odds / (odds + np.float32(np.exp(-lead)))
            weighted = belief[:, block] * right
            reached += float((weighted @ voices[block]).sum())
            weighted *= right
            squares += float((weighted @ voices[block]).sum())
        lead += float(np.clip((target - reached) / (abs(reached - squares) + 1e-9), -1.5, 1.5))
    return float(np.clip(lead / crowd.lead, 0.1, 1))


def independence(crowd: Crowd, belief: Floats) -> float:
    """Return how clearly, from 0 to 1, the votes show that people err independently.

    Where errors are shared, right votes cluster on some items and wrong ones on others. It takes
    five votes an item to tell that from a crowd that is simply better or worse.
    """
    ballot, voices = crowd.ballot, crowd.counts.sum(axis=0)
    many = voices > ENOUGH_VOICES
    if many.sum() < ENOUGH_ITEMS:
        return 0.0
    expected = crowd.right * crowd.heeded
    usual = np.bincount(ballot.item, expected, ballot.items).astype(np.float32)
    alone = crowd.heeded**2 * (ballot.pick(belief) * (1 - 2 * crowd.right) + crowd.right**2)
    together = -np.bincount(ballot.item, alone, ballot.items)
    for share, count in zip(belief, crowd.counts, strict=True):
        together += share * (count - usual) ** 2
    variance = float((expected * (1 - crowd.right)).sum() / crowd.heeded.sum()) + 1e-6
    each = together[many] / (voices * (voices - 1))[many] / variance
    at_most = each.mean() + each.std() / np.sqrt(len(each))
    return float(np.clip(1.5 - at_most / (DETECTABLE * crowd.agreement() + 1e-6), 0, 1))
