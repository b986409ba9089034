"""Cases for the panel model: a public data set cut to so many votes an item, models and gold.

A set's folder holds votes.csv, truth.csv (item, label, and 1 in `gold` for the items that a method
may see) and perhaps scores.csv. A case is named SET/VOTES/MODELS/gold or .../no-gold, where MODELS
is none, all or a model's name. It is always scored on the items that are never gold.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd

from covote.aggregation.evidence import NONE, Evidence, Ints
from covote.aggregation.reading import gather
from covote.aggregation.reading.frames import gold_table, score_tables, vote_table


@cache
def read_set(folder):
    def read(name):
        text = dict.fromkeys(("item", "worker", "label"), str)
        return pd.read_csv(path, dtype=text) if (path := folder / f"{name}.csv").exists() else None

    return read("votes"), read("scores"), read("truth").set_index("item")


@dataclass(frozen=True)
class PanelCase:
    name: str
    evidence: Evidence
    truth: Ints  # NONE where an item is not scored.

    @classmethod
    def read(cls, root, name):
        folder, count, models, kind = name.split("/")
        votes, scores, truth = read_set(root / folder)
        if models != "all":
            scores = None if models == "none" else scores[scores["model"] == models]
        gold = truth["label"][truth["gold"] == 1] if kind == "gold" else None
        votes = votes.groupby("item").head(int(count))
        evidence = gather(vote_table(votes), score_tables(scores), gold_table(gold))
        hidden = truth["label"][truth["gold"] == 0].reindex(evidence.items)
        return cls(name, evidence, pd.Index(evidence.classes).get_indexer(hidden))

    def measure(self, probabilities):
        """Return accuracy, calibration error in ten bins, and log loss."""
        scored = self.truth != NONE
        probabilities, truth = probabilities[scored], self.truth[scored]
        right, stated = probabilities.argmax(axis=1) == truth, probabilities.max(axis=1)
        gaps = np.bincount(np.minimum(stated * 10, 9).astype(int), stated - right)
        return {
            "accuracy": right.mean(),
            "calibration": np.abs(gaps).sum() / len(truth),
            "log_loss": -np.log(probabilities[np.arange(len(truth)), truth] + 1e-4).mean(),
        }


def usual_cases(root):
    """Name cases for every set in a folder: 1, 3 and all votes, with and without gold."""
    for folder in sorted(path.parent for path in root.glob("*/truth.csv")):
        if (folder / "votes.csv").exists():
            models = "all" if (folder / "scores.csv").exists() else "none"
            for count in (1, 3, 99)[models == "none" :]:
                yield from (
                    f"{folder.name}/{count}/{models}/{kind}" for kind in ("gold", "no-gold")
                )
