"""Colluders: workers who agree with each other on answers that have nothing to do with the truth.

Such a faction agrees better than honest people do, so EM can take its answers for the truth. The
honest workers then seem to be at chance, and yet agree with each other. That gives it away.
"""

import numpy as np
from numpy.typing import NDArray

from covote.aggregation.evidence import NONE, Evidence, Floats
from covote.aggregation.panel.vote_index import VoteIndex
from covote.aggregation.panel.workers import NEAR_CHANCE

MIN_VOTE_SHARE = 0.1  # Of a faction.
MIN_AGREEMENT, MIN_Z = 0.1, 5.0
MIN_ARBITER_Z = 3.0
MIN_ASSOCIATION = 0.05
COPIES_FROM = 0.97  # The agreement that only one source under several names reaches.

Members = NDArray[np.bool_]


def colluders(votes: VoteIndex, evidence: Evidence, posterior: Floats) -> Members | None:
    """Return the profiles of a faction that should not be heard, if there is one."""
    chance = votes.answers @ posterior.mean(axis=1, dtype=float)
    beyond = votes.by_profile(votes.pick(posterior)) - chance
    kappa = beyond / (votes.per_profile - chance + 1e-9)
    rivals: Members = kappa < NEAR_CHANCE * float(np.maximum(beyond, 0) @ kappa) / (
        np.abs(beyond).sum() + 1
    )
    sizes = [votes.per_profile[side].sum() for side in (rivals, ~rivals)]
    if min(sizes) < MIN_VOTE_SHARE * len(votes):
        return None
    agreement, z = _agreement(votes, rivals)
    if agreement < MIN_AGREEMENT or z < MIN_Z:
        return None
    if _rivals_win(votes, evidence, rivals, agreement):
        return ~rivals
    return rivals if _association(votes, rivals, posterior) < MIN_ASSOCIATION else None


def _rivals_win(votes: VoteIndex, evidence: Evidence, rivals: Members, agreement: float) -> bool:
    """Gold decides, or else the models. Failing both, the larger side, unless it is copies."""
    for marks in _marks(votes, evidence):
        if abs(z := _difference(marks, rivals[votes.profile])) > MIN_ARBITER_Z:
            return z > 0
    is_larger = 2 * votes.per_profile[rivals].sum() > len(votes)
    return agreement <= COPIES_FROM and (is_larger or _agreement(votes, ~rivals)[0] > COPIES_FROM)


def _association(votes: VoteIndex, members: Members, posterior: Floats) -> float:
    """Return Cramér's V² between the members' answers and the class. A wrong key still informs."""
    answers = votes.matrix(members[votes.profile].astype(np.float32), votes.label, votes.classes)
    counts = answers.T @ np.ascontiguousarray(posterior.T)
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum() + 1e-6
    return float(((counts - expected) ** 2 / expected).sum() / counts.sum() / (votes.classes - 1))


def _agreement(votes: VoteIndex, members: Members) -> tuple[float, float]:
    """Return the members' agreement beyond their own habits of answering, and its z score."""
    habits = (votes.answers / votes.per_profile[:, None]).astype(np.float32)
    weight = members[votes.profile].astype(np.float32)
    sums = votes.tally(weight)
    sums -= (votes.matrix(weight, votes.profile, votes.profiles) @ habits).T
    alone = 1 - 2 * habits + (habits**2).sum(axis=1, keepdims=True)
    squares = votes.by_item(weight * alone.ravel()[votes.answer])
    pairs = np.einsum("ki,ki->i", sums, sums) - squares
    possible = float(squares @ np.maximum(votes.by_item(weight) - 1, 0))
    total = float(pairs.sum(dtype=float))
    return total / (possible + 1e-6), total / (float(pairs @ pairs) + 1e-6) ** 0.5


def _marks(votes: VoteIndex, evidence: Evidence) -> list[Floats]:
    """Mark each vote by the gold, and then by each model, as 1, 0 or NaN for unknown."""
    by_vote = (key[votes.item] for key in evidence.reference_labels())
    return [np.where(key == NONE, np.float32(np.nan), key == votes.label) for key in by_vote]


def _difference(marks: Floats, is_rival: Members) -> float:
    """Return the z score of the rivals' lead in marks."""
    ours, theirs = (marks[side & ~np.isnan(marks)] for side in (is_rival, ~is_rival))
    if not len(ours) or not len(theirs):
        return 0.0
    return float((ours.mean() - theirs.mean()) / (0.25 / len(ours) + 0.25 / len(theirs)) ** 0.5)
