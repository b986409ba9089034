"""Whether workers were dealt items at random, or in batches that are sorted by class.

A worker who saw little but cats answers like one who always says "cat". What tells them apart is
that other workers, the models and the gold call the same items cats too.
"""

import numpy as np

from covote.aggregation.evidence import NONE, Evidence
from covote.aggregation.panel.vote_index import VoteIndex

MIN_CORRELATION, MIN_T = 0.2, 4.0


def is_sorted_by_class(votes: VoteIndex, evidence: Evidence) -> bool:
    """Test the intraclass correlation of the classes of one worker's items.

    It is a vote's agreement with the other opinions on its worker's other items, as a part of its
    agreement with those on its own item. Both are taken beyond chance.
    """
    counts = votes.tally(np.ones(len(votes), np.float32))
    for labels in evidence.reference_labels():
        known = np.flatnonzero(labels != NONE)
        counts[labels[known], known] += 1
    others = counts.sum(axis=0)[votes.item] - 1
    if not (is_paired := others > 0).any():
        return False
    each = is_paired / np.maximum(others, 1)
    own, itself = (  # (profile, answer), as is `theirs`.
        np.bincount(votes.answer, weight, votes.answers.size).reshape(votes.answers.shape)
        for weight in (is_paired, each)
    )
    theirs = votes.matrix(each, votes.profile, votes.profiles).T @ counts.T - itself
    cast = own.sum(axis=1)
    own_mix, their_mix = (part.sum(axis=0) / cast.sum() for part in (own, theirs))
    on_item = votes.by_profile((votes.pick(counts) - 1) * each)
    on_item += cast * (own_mix @ their_mix) - own @ their_mix - theirs @ own_mix
    own, theirs = own - np.outer(cast, own_mix), theirs - np.outer(cast, their_mix)
    across = ((own * theirs).sum(axis=1) - on_item)[cast > 1] / (cast[cast > 1] - 1)
    if len(across) < 2 or across.sum() <= MIN_CORRELATION * max(on_item[cast > 1].sum(), 1):
        return False
    return bool(across.mean() > MIN_T * across.std(ddof=1) / np.sqrt(len(across)))
