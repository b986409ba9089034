"""Each worker's own confusion matrix, with a Dirichlet prior around what `Crowd` expects."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.special import gammaln

from covote.aggregation.evidence import Floats, Ints
from covote.aggregation.panel.crowd import Crowd, VoteLikelihood
from covote.aggregation.panel.softmax import blocks, softmax, thinned
from covote.aggregation.panel.vote_index import VoteIndex

MAX_CLASSES, MAX_CELLS = 100, 10_000_000  # The cells are workers × classes².
MAX_TRIED_CELLS = 40_000  # votes × classes, on which the concentration is chosen.
CONCENTRATIONS = 2.0 ** np.arange(1, 10, dtype=np.float32)
MIN_GAIN = 3.0  # In log-likelihood over the largest concentration, for the matrices to be used.


@dataclass(frozen=True)
class WorkerConfusion:
    counts: Floats  # (profile, answer, class) expected under the class posteriors.
    concentration: float  # The prior's weight, in votes for each worker and class.

    def with_newcomer(self) -> "WorkerConfusion":
        return WorkerConfusion(np.pad(self.counts, ((0, 1), (0, 0), (0, 0))), self.concentration)

    def add_to(
        self, likelihood: VoteLikelihood, votes: VoteIndex, crowd: Crowd, left_out: Floats | None
    ) -> None:
        """Add what the matrices say beyond their prior.

        `left_out` (item, class) is the posterior that made the counts, if these votes are in them.
        Each is then taken out of its own counts, or it would vouch for itself.
        """
        usual = crowd.worker_confusions().reshape(-1, votes.classes)
        seen, prior = self.counts.sum(axis=1), np.float32(self.concentration)
        for items in blocks(votes.items, votes.classes * (len(votes) // votes.items + 1)):
            starts = votes.first_vote[items.start : items.stop + 1]
            part = slice(starts[0], starts[-1])
            itself = 0 if left_out is None else left_out.take(votes.item[part], axis=0)
            ratio, others = _others(self.counts, seen, votes, part, itself)
            ratio /= usual.take(votes.answer[part], axis=0)
            ratio += prior
            ratio /= others + prior
            to_items = sparse.csr_array(
                (likelihood.weight[part], np.arange(len(ratio)), starts - starts[0]),
                (len(starts) - 1, len(ratio)),
            )
            likelihood.shared[:, items] += (to_items @ np.log(ratio, out=ratio)).T


def has_room(votes: VoteIndex) -> bool:
    return votes.classes <= MAX_CLASSES and votes.profiles * votes.classes**2 <= MAX_CELLS


def posterior_mean(counts: Floats, usual: Floats) -> Floats:
    """Return each worker's matrix, with the concentration that suits that worker's counts best."""
    counts, usual, seen = counts.astype(float), usual.astype(float), counts.sum(axis=1, dtype=float)
    fits = [
        (gammaln(counts + c * usual) - gammaln(c * usual)).sum(axis=(1, 2))
        + (gammaln(c) - gammaln(seen + c)).sum(axis=1)
        for c in map(float, CONCENTRATIONS)
    ]
    concentration = np.exp(np.log(CONCENTRATIONS) @ softmax(np.array(fits)))
    total = counts + concentration[:, None, None] * usual
    return np.asarray(total / total.sum(axis=1, keepdims=True))


def expected_counts(votes: VoteIndex, truth: Floats) -> Floats:
    """Sum an (item, class) posterior over the votes, as (profile, answer, class)."""
    answers = votes.matrix(np.ones(len(votes), np.float32), votes.answer, votes.answers.size)
    return np.asarray(answers.T @ truth).reshape(-1, votes.classes, votes.classes)


def learn_worker_confusion(
    votes: VoteIndex, crowd: Crowd, truth: Floats, power: Floats, last: WorkerConfusion | None
) -> WorkerConfusion | None:
    """Choose the concentration by how well each vote is predicted from all the others.

    `truth` (item, class) holds each vote's likelihood to its `power`. None means that workers have
    no confusions of their own, or that there is no room for them. With two classes, ability and
    bias already make a whole matrix.
    """
    classes = votes.classes
    if classes == 2 or not has_room(votes):
        return None
    counts = expected_counts(votes, truth)
    tried = thinned(np.arange(len(votes)), max(MAX_TRIED_CELLS // classes, 2000))
    itself = truth[votes.item[tried]]
    given, others = _others(counts, counts.sum(axis=1), votes, tried, itself)
    usual = crowd.worker_confusions().reshape(-1, classes)[votes.answer[tried]]

    def predicted(concentration: float) -> Floats:
        return np.asarray((given + concentration * usual) / (others + concentration))

    cavity = itself / (predicted(last.concentration) if last else usual) ** power[tried, None]
    cavity /= cavity.sum(axis=1, keepdims=True)
    attention = crowd.attention[votes.profile[tried]]
    fits = np.array(
        [attention @ np.log(np.einsum("vk,vk->v", cavity, predicted(c))) for c in CONCENTRATIONS]
    )
    if fits.max() < fits[-1] + MIN_GAIN:
        return None
    return WorkerConfusion(counts, float(np.exp(softmax(fits) @ np.log(CONCENTRATIONS))))


def _others(
    counts: Floats, seen: Floats, votes: VoteIndex, part: slice | Ints, itself: Floats | float
) -> tuple[Floats, Floats]:
    """Return how often each vote's worker gave its answer to each class, and saw each class."""
    given = counts.reshape(-1, votes.classes).take(votes.answer[part], axis=0)
    return np.abs(given - itself), np.abs(seen.take(votes.profile[part], axis=0) - itself)
