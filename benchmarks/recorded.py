"""Reads a data set of real votes with a known truth, for the benchmarks of adaptive asking."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from covote.aggregation.evidence import Evidence
from covote.aggregation.reading import gather, read_gold, read_scores, read_votes


def read_recorded(folder: Path) -> Evidence:
    """From votes.csv, truth.csv and, if there is one, scores.csv."""
    evidence = gather(
        read_votes(folder / "votes.csv"),
        [read_scores(path) for path in folder.glob("scores.csv")],
        [read_gold(folder / "truth.csv")],
    )
    # ImageNet-16H names an item <image>_<noise level>.
    images = [name.rpartition("_")[0] or name for name in evidence.items]
    return replace(evidence, image=np.unique(images, return_inverse=True)[1])


def with_model(evidence: Evidence, model: str) -> Evidence:
    """Keep one model's scores, or those of "all" or "none"."""
    return replace(evidence, scores=[one for one in evidence.scores if model in (one.model, "all")])
