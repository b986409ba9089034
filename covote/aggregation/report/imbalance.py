"""The warning that accuracy flatters where one class holds most of the items."""

from collections.abc import Sequence

import numpy as np

from covote.aggregation.evidence import NONE, Ints

MIN_DOMINANT_SHARE = 0.7


def imbalance_note(classes: Sequence[str], gold: Ints) -> str:
    """Empty unless one class dominates the gold."""
    counts = np.bincount(gold[gold != NONE], minlength=1)
    if (share := counts.max() / max(counts.sum(), 1)) < MIN_DOMINANT_SHARE:
        return ""
    return (
        f"Labelling every item “{classes[int(counts.argmax())]}” would already be right for "
        f"{share:.1%} of the gold items, so accuracy says little about any other class."
    )
