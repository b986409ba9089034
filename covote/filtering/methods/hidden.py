"""Hidden questions: about expert-labelled pictures, so that the right answer is known."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from covote.filtering.methods.dataset import Dataset, Floats, Rows


@dataclass(frozen=True)
class HiddenQuestions:
    labels: Rows
    pictures: Rows  # that may be asked about
    logits: Floats  # (picture of the dataset, class), as for a picture of the pool

    @classmethod
    def of(cls, dataset: Dataset, reserved: Rows | None = None) -> Self:
        """Each class keeps a picture back as its example, and the `reserved` are never asked."""
        known, kept = dataset.known, set() if reserved is None else set(reserved.tolist())
        for label in set(dataset.labels[known]) - set(dataset.labels[list(kept)]):
            kept.add(int(np.argmax(dataset.labels == label)))
        pictures = np.setdiff1d(known, list(kept))
        logits = np.zeros((len(dataset.labels), dataset.classes))
        logits[pictures] = dataset.unseen_logits(dataset.targets(), pictures)
        return cls(dataset.labels, pictures, logits)

    def draw(self, count: int, rng: np.random.Generator, drawn: int = 0) -> tuple[Rows, Rows]:
        """Pictures and proposals: half the true class, and half the most tempting wrong one.

        No picture repeats before all have come, and no class before all have. After an odd number
        `drawn` before, an odd one out goes the other way.
        """
        shuffled = rng.permutation(self.pictures)
        turns = pd.Series(shuffled).groupby(self.labels[shuffled]).cumcount().to_numpy()
        pictures = np.resize(shuffled[np.argsort(turns, kind="stable")], count)
        truth, tempting = self.labels[pictures], self.logits[pictures]
        tempting[np.arange(count), truth] = -np.inf
        is_right = rng.permutation(np.arange(drawn, drawn + count) % 2 == 0)
        return pictures, np.where(is_right, truth, tempting.argmax(axis=1))
