"""How much less votes are worth because people err together, and together with the models."""

import numpy as np

from covote.aggregation.evidence import Floats
from covote.aggregation.panel.crowd import Crowd
from covote.aggregation.panel.softmax import log_odds, sigmoid, thinned
from covote.aggregation.panel.vote_index import VoteIndex

LURE = 0.27  # How strongly a vote is drawn to the classes that the models favour.
MAX_LURED_CELLS = 1_000_000  # items × classes, which are plenty to solve for one number.
USUAL_AGREEMENT, PRIOR_PAIRS = 0.55, 20.0
PRIOR_DEPENDENCE = 0.8  # The probability that a crowd's errors are shared.
# The correlation that such a crowd shows with many votes an item, as a part of its agreement.
USUAL_CORRELATION, CORRELATION_SD = 0.2, 0.12
# How often errors fall evenly on the wrong classes, if they are shared and if they are not.
EVEN_ERRORS, EVEN_WITHIN = (0.02, 0.5), 0.03


def discount(voices: Floats, correlation: Floats | float) -> Floats:
    """Return the worth of each of n correlated votes, as a share of a lone one's."""
    return 1 / (1 + correlation * np.maximum(voices - 1, 0))


def agreement(votes: VoteIndex, weight: Floats, chance: float | None = None) -> float:
    """Return how often two votes on an item agree, from 0 for chance to 1 for always."""
    counts, themselves = votes.tally(weight), float(np.square(weight).sum(dtype=float))
    pairs = float(np.square(counts.sum(axis=0)).sum(dtype=float)) - themselves
    alike = float(np.einsum("ki,ki->i", counts, counts).sum(dtype=float)) - themselves
    shares = (counts.sum(axis=1) + 1) / (counts.sum() + len(counts))
    chance = chance or float(shares @ shares)
    beyond = (alike - chance * pairs) / (1 - chance + 1e-9)
    return float(np.clip((beyond + PRIOR_PAIRS * USUAL_AGREEMENT) / (pairs + PRIOR_PAIRS), 0, 1))


def usual_agreement(votes: VoteIndex, weight: Floats, posterior: Floats, seen: float) -> float:
    """Return the agreement on a random item, where hard ones may have drawn more votes.

    Agreement goes with the square of accuracy beyond chance, so it is scaled from the accuracy on
    the items that have the pairs of votes to that on all. Equal numbers leave it as it was `seen`.
    """
    voices, chance = votes.by_item(weight), 1 / votes.classes
    lead = votes.by_item(weight * votes.pick(posterior)) - chance * voices
    each, others = 1 / np.maximum(votes.per_item, 1), np.maximum(votes.per_item - 1.0, 0)
    usual = float(lead @ each) / (float(voices @ each) + 1e-9)
    paired = (lead @ others + PRIOR_PAIRS * usual) / (voices @ others + PRIOR_PAIRS)
    if not 0 < paired < usual:
        return seen
    return max(seen, min(seen * float(usual / paired) ** 2, usual / (1 - chance)))


def residual_weight(
    crowd: Crowd, logits: Floats, posterior: Floats, voices: Floats, lure: float
) -> float:
    """Return the share of a vote's lead that is left once the models' logits are known.

    The lead is set so that people, drawn by the lure, are still right as often as they are.
    `voices` holds each item's number of votes.
    """
    if crowd.lead <= 0 or not len(voices):
        return 1.0
    some = thinned(np.arange(len(voices)), MAX_LURED_CELLS // len(logits))
    logits, posterior, voices = (part.take(some, axis=-1) for part in (logits, posterior, voices))
    pull = np.exp(np.float32(lure) * np.maximum(logits - logits.max(axis=0), -30))
    odds = pull / (pull.sum(axis=0) - pull + 1e-5)
    target, lead = crowd.accuracy * float(voices.sum(dtype=float)), crowd.lead * (1 - 2 * lure)
    for _ in range(3):
        right = odds / (odds + np.float32(np.exp(-lead)))
        weighted = posterior * right
        reached, squares = (float((part @ voices).sum()) for part in (weighted, weighted * right))
        lead += float(np.clip((target - reached) / (abs(reached - squares) + 1e-9), -1.5, 1.5))
    return float(np.clip(lead / crowd.lead, 0.1, 1))


def dependence(
    votes: VoteIndex, crowd: Crowd, weight: Floats, posterior: Floats, agreed: float
) -> float:
    """Return the posterior probability that people's errors are shared.

    If they are, right votes cluster on some items and wrong ones on others. Fitting the crowd
    absorbs much of that, and all of it with two votes an item, so the test needs three or more.
    """
    recall = crowd.recall
    spread = np.sqrt(recall * (1 - recall))
    truth = np.ascontiguousarray(posterior.T)

    def summed(weights: Floats, table: Floats) -> Floats:
        return np.asarray(votes.matrix(weights, votes.profile, votes.profiles) @ table)

    def expected(values: Floats) -> Floats:
        return np.asarray(np.einsum("ik,ik->i", truth, values))

    squared = weight**2
    residual = summed(weight, recall)
    residual -= votes.tally(weight).T
    pairs = expected(np.square(residual, out=residual))
    del residual
    pairs -= expected(summed(squared, recall**2))
    pairs -= votes.by_item(squared * votes.pick(posterior) * (1 - 2 * recall.ravel()[votes.answer]))
    possible = expected(summed(weight, spread) ** 2) - expected(summed(squared, spread**2))
    total = float(possible.sum(dtype=float))
    if total < 1:
        return PRIOR_DEPENDENCE
    correlation, variance = float(pairs.sum()) / total, float(pairs @ pairs + 0.01) / total**2
    voices = votes.by_item(weight)
    visible = agreed * float(possible @ (np.maximum(voices - 2, 0) / (voices + 1))) / total
    wider = variance + (CORRELATION_SD * visible) ** 2
    correlation = max(correlation, 0)
    log_factor = (
        correlation**2 / variance - (correlation - USUAL_CORRELATION * visible) ** 2 / wider
    )
    log_factor += np.log(variance / wider)
    structure = _structure_factor(votes.matrix(weight, votes.label, votes.classes).T @ truth)
    return float(sigmoid(log_odds(PRIOR_DEPENDENCE) + log_factor / 2 + np.log(structure)))


def _structure_factor(counts: Floats) -> float:
    """Return the Bayes factor for shared errors from how evenly errors fall (answer, class).

    Classes that look alike make items that are ambiguous to everyone. The measure is Pearson's φ².
    """
    classes = len(counts)
    if classes < 3:
        return 1.0
    wrong = ~np.eye(classes, dtype=bool)
    even = (counts * wrong).sum(axis=0) / (classes - 1) + 1e-6
    errors, freedom = float(even.sum()) * (classes - 1) + 1, classes * (classes - 2)
    unevenness = max(float(((counts - even) ** 2 / even)[wrong].sum()) - freedom, 0) / errors
    sd = np.hypot(np.sqrt(2 * freedom) / errors, EVEN_WITHIN)
    # Against a flat density on 0 to 1 for errors that are not even.
    if_even = 2 * np.exp(-0.5 * (unevenness / sd) ** 2) / (min(sd, 0.8) * np.sqrt(2 * np.pi))
    shared, independent = (even * if_even + 1 - even for even in EVEN_ERRORS)
    return float(shared / independent)
