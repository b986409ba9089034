"""A simulated experiment, as a study exports it."""

import numpy as np
import pandas as pd
from scipy.special import expit, softmax

CLASSES = np.array(["ash", "elm", "fir", "oak"])
GROUPS = {
    "alone": {},
    "advised": {"advice_when": "after"},
    "primed": {"advice_when": "before"},
    "brief": {"viewing": "200 ms, mask 200 ms"},
}


def experiment(groups=tuple(GROUPS), people=6, items=40, reliance=0.4, seed=0):
    """Return votes and scores. `reliance` is one chance, or one for wrong and for right advice."""
    rng = np.random.default_rng(seed)
    truth, hardness = np.arange(items) % 4, rng.normal(0, 1, items) + np.arange(items) // 4 % 2
    scores = softmax(rng.normal(0, 1, (items, 4)) + np.eye(4)[truth] * (2 - hardness[:, None]), 1)
    names, advice, parts = np.array([f"pic{n}" for n in range(items)]), scores.argmax(axis=1), []
    for group in groups:
        when = GROUPS[group].get("advice_when", "")
        for person in range(people):
            odds = rng.normal(0.8 - (group == "brief"), 0.4) - hardness
            knows = rng.random(items) < expit(odds)
            own = np.where(knows, truth, rng.integers(4, size=items))
            chance = np.broadcast_to(reliance, 2)[(advice == truth).astype(int)]
            final = np.where(rng.random(items) < chance, advice, own)
            label = final if when == "before" else own
            rating = np.digitize(knows + rng.normal(0, 0.6, items), [0.2, 0.9])
            part = {
                "item": names,
                "worker": f"p-{group}{person}",
                "label": CLASSES[label],
                "confidence": np.array(["low", "medium", "high"])[rating],
                "condition": np.where(np.arange(items) // 4 % 2, "110", "80"),
                "choice_ms": rng.lognormal(7.5 - odds / 5, 0.4).round(),
                "answered_at": "2025-01-01T00:00:00Z",
                "counted": 1,
                "reason": "",
                "simulated": 1,
                "truth": CLASSES[truth],
                "correct": (label == truth).astype(int),
                "group": group,
                "viewing": GROUPS[group].get("viewing", ""),
                "advice_when": when,
                "advisor": "net" if when else "",
                "advice": CLASSES[advice] if when else "",
                "advice_probability": scores.max(axis=1) if when else np.nan,
                "final_label": CLASSES[final] if when == "after" else "",
            }
            parts.append(pd.DataFrame(part))
    table = pd.DataFrame(scores, columns=CLASSES).assign(item=names, model="net")
    return pd.concat(parts, ignore_index=True), table
