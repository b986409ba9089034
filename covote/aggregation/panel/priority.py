"""The expected gain in an item's accuracy from one more vote."""

import numpy as np
from scipy.special import ndtr

from covote.aggregation.evidence import Floats
from covote.aggregation.panel.dependence import LURE
from covote.aggregation.panel.softmax import blocks, sigmoid

# The next vote's lead is uncertain, since its worker and confidence are: sd as a share of the mean.
LEAD_SPREAD = 0.6
NEGLIGIBLE = 1e-3  # A rival with less than this share of the runner-up's probability is skipped.


def expected_gain(belief: Floats, faded: Floats, lead: Floats) -> Floats:
    """Return the gain for each item, whose next vote would add `lead` to its label's log-odds.

    One more vote also deepens the discount, which takes `faded` (class, item) from the logits.
    The label changes when the vote goes to a rival and outweighs the gap to the top class. The
    gain is then the rival's posterior less the top's, which has a closed form for a normal lead.
    """
    gain = np.zeros(len(lead))
    for block in blocks(len(lead), len(belief)):
        rivals = belief[:, block].copy()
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
        pull = belief[:, block] ** np.float32(LURE)
        own = pull[rival, item]
        noticed = sigmoid(mean + np.log(own / (pull.sum(axis=0)[item] - own)))
        gain[block] = np.bincount(item, share * noticed * np.maximum(worth, 0), len(columns))
    return gain
