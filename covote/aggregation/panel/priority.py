"""The expected gain in an item's accuracy from one more vote."""

import numpy as np
from scipy.special import ndtr

from covote.aggregation.evidence import NONE, Evidence, Floats
from covote.aggregation.panel.dependence import LURE
from covote.aggregation.panel.features import features_of, squared_distances
from covote.aggregation.panel.softmax import blocks, sigmoid, thinned

# The next vote's lead is uncertain, since its worker and confidence are: sd as a share of the mean.
LEAD_SPREAD = 0.6
NEGLIGIBLE = 1e-3  # A rival with less than this share of the runner-up's probability is skipped.
# Questions are spread over the embeddings until so many items a class have a vote or gold.
SPREAD_ITEMS_A_CLASS, MAX_SPREAD, MAX_CANDIDATES = 4, 300, 1200


def expected_gain(posterior: Floats, faded: Floats, lead: Floats) -> Floats:
    """Return the gain for each item, whose next vote would add `lead` to its label's log-odds.

    One more vote also deepens the discount, which takes `faded` (class, item) from the logits.
    The label changes when the vote goes to a rival and outweighs the gap to the top class. The
    gain is then the rival's posterior less the top's, which has a closed form for a normal lead.
    """
    gain = np.zeros(len(lead))
    for block in blocks(len(lead), len(posterior)):
        rivals = posterior[:, block].copy()
        columns = np.arange(rivals.shape[1])
        best = rivals.argmax(axis=0)
        top = rivals[best, columns]
        rivals[best, columns] = 0
        rival, item = np.nonzero(rivals > NEGLIGIBLE * rivals.max(axis=0))
        share = rivals[rival, item].astype(float)
        mean = np.maximum(lead[block], 1e-3)[item].astype(float)
        spread = LEAD_SPREAD * mean
        lost = faded[:, block]
        gap = np.log(top[item] / share) - (lost[best[item], item] - lost[rival, item])
        reach = (mean - np.maximum(gap, 0)) / spread
        worth = ndtr(reach) - np.exp(spread * (spread / 2 - reach)) * ndtr(reach - spread)
        pull = posterior[:, block] ** np.float32(LURE)
        own = pull[rival, item]
        noticed = sigmoid(mean + np.log(own / (pull.sum(axis=0)[item] - own)))
        gain[block] = np.bincount(item, share * noticed * np.maximum(worth, 0), len(columns))
    return gain


def spread_first_questions(gain: Floats, evidence: Evidence) -> Floats:
    """Put first the items that best stand for the rest, while the classifier has seen too few.

    Each next one most lowers the squared distances from all items to the nearest one asked about.
    Its gain stays as it is or falls, and so do all the others, just enough to give that order.
    """
    embeddings = evidence.embeddings
    if embeddings is None:
        return gain
    is_asked = evidence.gold != NONE
    is_asked[evidence.votes.item] = True
    asked = np.flatnonzero(is_asked[embeddings.item])
    wanted = min(SPREAD_ITEMS_A_CLASS * len(evidence.classes), MAX_SPREAD)
    if len(asked) >= wanted or evidence.scores or len(asked) == len(embeddings.item):
        return gain
    features = features_of(embeddings)
    rows = thinned(features.order[~is_asked[embeddings.item[features.order]]], MAX_CANDIDATES)
    points = features.map.normalised(embeddings.values[np.append(rows, asked)])
    distances = squared_distances(points[: len(rows)], points)
    nearest = distances[:, len(rows) :].min(axis=1, initial=distances.max())
    distances, order = distances[:, : len(rows)], list[int]()
    for _ in range(min(wanted, len(rows))):
        remaining = np.minimum(distances, nearest).sum(axis=1)
        remaining[order] = np.inf
        order.append(int(remaining.argmin()))
        nearest = np.minimum(nearest, distances[order[-1]])
    first = embeddings.item[rows[order]]
    level = gain[first].min()
    spread = gain * (0.5 * level / (gain.max() + 1e-300))
    spread[first] = level * np.linspace(1, 0.6, len(first))
    return np.asarray(spread)
