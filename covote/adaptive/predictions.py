"""What a fit says of each item, as a table in which an item that it knows nothing of is blank."""

import numpy as np
import pandas as pd

from covote.aggregation.evidence import NONE, Evidence, Floats, Ints
from covote.aggregation.panel.classifier import MIN_ITEMS


def prediction_table(evidence: Evidence, label: Ints, probability: Floats) -> pd.DataFrame:
    """`evidence` holds the votes and the gold that the fit was told."""
    told = evidence.gold != NONE
    known = told.copy()
    known[evidence.votes.item] = True
    if (embeddings := evidence.embeddings) and known[embeddings.item].sum() >= MIN_ITEMS:
        known[embeddings.item] = True
    for scores in evidence.scores:
        known[scores.item] = True
    return pd.DataFrame(
        {
            "item": evidence.items,
            "label": np.where(known, np.array(evidence.classes, object)[label], ""),
            "probability": np.where(known, probability, np.nan),
            "told": told,
        }
    )
