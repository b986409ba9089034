"""The panel model as an estimator: DataFrames in, DataFrames out."""

from collections.abc import Mapping
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa  # type: ignore[import-untyped]

from covote.aggregation.evidence import Evidence
from covote.aggregation.panel.fit import PanelFit
from covote.aggregation.reading import gather
from covote.aggregation.reading.frames import (
    as_given,
    gold_table,
    restore_integers,
    score_tables,
    vote_table,
)

GUESSING_FROM = 0.8  # The posterior probability of being near chance that raises the flag.


class Panel:
    """Labels with probabilities from any number of workers and models.

    Ids and labels come back as text, or as integers where the votes' column held integers. They
    are sorted as text, and of classes that tie, the first is the label.

    Attributes:
        labels_: The most probable class of each item.
        probas_: Probabilities, a row for each item and a column for each class.
        items_: Each item's `label`, `probability`, `votes` and `priority`.
        workers_: Each worker's `votes`, `accuracy` with its 95% credible interval
            (`accuracy_low`, `accuracy_high`), and a flag for `guessing`.
        notes_: Sentences on which columns were read, and what was left out and why.

    Example:
        >>> votes = pd.DataFrame({"item": "a", "worker": [1, 2, 3], "label": ["cat", "dog", "dog"]})
        >>> Panel().fit(votes).labels_["a"]
        'dog'
    """

    labels_: pd.Series
    probas_: pd.DataFrame
    items_: pd.DataFrame
    workers_: pd.DataFrame
    notes_: list[str]

    def fit(
        self,
        votes: pd.DataFrame,
        scores: pd.DataFrame | Mapping[str, pd.DataFrame] | None = None,
        gold: pd.DataFrame | pd.Series | None = None,
    ) -> Self:
        """Fit to tables in the formats of `covote aggregate`, which are left unchanged.

        Args:
            votes: `item`, `worker` and `label`, and optionally `confidence` and `condition`.
            scores: `item`, optionally `model`, and a column for each class; or a table like that
                for each model's name.
            gold: `item` and `label`, or a Series of labels by item.

        Raises:
            ValueError: If a table is faulty. The message names the row and the remedy.
        """
        table = vote_table(votes)
        self._fit_evidence(gather(table, score_tables(scores), gold_table(gold)))
        restore_integers(table, self.items_, self.probas_)
        self.labels_ = self.items_["label"].copy()
        self.workers_.index = as_given(table, "worker", self.workers_.index)
        return self

    def fit_predict(
        self,
        votes: pd.DataFrame,
        scores: pd.DataFrame | Mapping[str, pd.DataFrame] | None = None,
        gold: pd.DataFrame | pd.Series | None = None,
    ) -> pd.Series:
        """Fit, and return `labels_`."""
        return self.fit(votes, scores, gold).labels_

    def _fit_evidence(self, evidence: Evidence) -> Self:
        """For Covote's own commands, which have read and aligned the tables already."""
        pa.default_memory_pool().release_unused()  # Arrow holds on to what reading needed.
        posterior, votes = fit_panel(evidence), evidence.votes
        items, classes = pd.Index(evidence.items, name="item"), pd.Index(evidence.classes)
        probabilities = posterior.probabilities.astype(float)
        probabilities /= probabilities.sum(axis=1, keepdims=True)
        self.probas_ = pd.DataFrame(probabilities, items, classes, copy=False)
        self.labels_ = pd.Series(classes.take(posterior.label), items, name="label")
        self.items_ = self.labels_.to_frame().assign(
            probability=probabilities[np.arange(len(items)), posterior.label],
            votes=np.bincount(votes.item, minlength=len(items)),
            priority=posterior.priority,
        )
        abilities = posterior.abilities
        self.workers_ = pd.DataFrame(
            {
                "votes": np.bincount(votes.worker),
                "accuracy": abilities.quantile(0.5),
                "accuracy_low": abilities.quantile(0.025),
                "accuracy_high": abilities.quantile(0.975),
                "guessing": abilities.below_par >= GUESSING_FROM,
            },
            pd.Index(evidence.workers, name="worker"),
        )
        self.notes_ = list(evidence.notes)
        return self
