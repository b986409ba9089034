"""Workers whose answers do not depend on the items: guessers, and constant voters."""

import numpy as np
from scipy.special import gammaln

from covote.aggregation.evidence import Floats
from covote.aggregation.panel.vote_index import VoteIndex

# A guesser draws from a distribution of their own, with a Dirichlet prior around the crowd's.
# These are its equally likely weights for each class: a favourite, and some leaning.
# A third kind answers as often as they would if they attended, but at random.
GUESSERS_CONCENTRATIONS = (0.1, 1.0)


def first_attention(votes: VoteIndex) -> Floats:
    """Hear workers as far as their answers vary, so that a constant majority sets no labels."""
    cast = votes.per_profile
    differ = (cast - (votes.answers**2).sum(axis=1) / cast) / np.maximum(cast - 1, 1)
    usual = float(differ**2 @ cast + 1e-9) / float(differ @ cast + 1e-9) + 1e-9
    variety = (differ * (cast - 1) + 2 * usual) / (cast + 1) / usual
    return np.asarray(np.minimum(2 * variety, 1) ** 2)


def guessing_evidence(votes: VoteIndex, attention: Floats) -> Floats:
    """Return the log marginal likelihood of each worker's votes, summed over those kinds."""
    shares = attention @ votes.answers + 1
    shares /= shares.sum()
    profile, answer = np.nonzero(votes.answers)
    terms = []
    for concentration in GUESSERS_CONCENTRATIONS:
        total = concentration * votes.classes
        prior = total * shares[answer]
        rises = gammaln(prior + votes.answers[profile, answer]) - gammaln(prior)
        by_profile = np.bincount(profile, rises, votes.profiles)
        terms.append(by_profile + gammaln(total) - gammaln(total + votes.per_profile))
    return np.asarray(np.logaddexp.reduce(terms))
