"""The demo's study: bundled drawings, and scores that stand in for a network's."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import softmax

from covote.rehearsal.behaviour import Item, ease
from covote.study.evidence import SIMULATED
from covote.study.setup.create import Recipe

RECIPE = Recipe(
    images=Path(__file__).with_name("pictures"),
    # Drawings drown in noise sooner than photographs do.
    noise=[20, 50, 80, 110],
    trials=24,
    votes_per_item=3,
    pay="0",
)
SCORE_FILE = f"{SIMULATED}-model.csv"
CONSENT = """\
# Try the study as a participant

This is Covote's demo. You will see drawings under more or less noise, say what each one shows,
and say how sure you are. Nobody is paid, and your answers stay in the demo's folder.

In a study of your own, this page holds the consent form that you write in `consent.md`.
"""


def simulated_scores(items: list[Item], classes: list[str], seed: int) -> pd.DataFrame:
    """A classifier that worsens with noise, and finds hard some of what people find hard."""
    rng = np.random.default_rng(seed)
    signal = [4 - float(item.condition) / 80 + 0.5 * ease(item, seed) for item in items]
    is_true = np.array([[name == item.truth for name in classes] for item in items])
    logits = rng.normal(size=is_true.shape) + is_true * np.array(signal)[:, None]
    scores = pd.DataFrame(softmax(2.5 * logits, axis=1), columns=classes)
    scores.insert(0, "item", [item.name for item in items])
    return scores
