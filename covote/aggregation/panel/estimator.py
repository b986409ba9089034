"""The panel model as an estimator: DataFrames in, DataFrames out."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Self, cast

import numpy as np
import pandas as pd
import pyarrow as pa  # type: ignore[import-untyped]

from covote.aggregation.evidence import NONE, Evidence, Floats
from covote.aggregation.panel import shares
from covote.aggregation.panel.fit import PanelFit, top_class
from covote.aggregation.panel.gold_check import CheckedAccuracy, GoldCheck, check_gold
from covote.aggregation.panel.new_items import as_fitted
from covote.aggregation.panel.storage import SavedPanel, read_panel, write_panel
from covote.aggregation.panel.validation import Watch, suspects
from covote.aggregation.reading import Scale, Table, gather, no_votes
from covote.aggregation.reading.embeddings import embedded_items, embedding_rows, with_embeddings
from covote.aggregation.reading.frames import (
    as_given,
    embedding_table,
    gold_table,
    restore_integers,
    score_tables,
    vote_table,
)
from covote.aggregation.reading.names import as_name
from covote.core.errors import InputError, counted, some
from covote.core.files import whole_file

ScoreFrames = pd.DataFrame | Mapping[str, pd.DataFrame] | None
GoldFrame = pd.DataFrame | pd.Series | None
_UNCHECKED = "The probabilities, class shares and prediction sets are unchecked, as {}."


class Panel:
    """Labels with probabilities from any number of workers and models, and from embeddings.

    Ids and labels come back as text, or as integers where the votes' column held integers. They
    are sorted as text, and of classes that tie, the first is the label.

    Attributes:
        labels_: The most probable class of each item.
        probas_: Probabilities, a row for each item and a column for each class.
        items_: Each item's `label`, `probability`, `votes` and `priority`.
        workers_: Each worker's `votes`, `accuracy` with its 95% credible interval
            (`accuracy_low`, `accuracy_high`), and a flag for `guessing`.
        notes_: Sentences on which columns were read, and what was left out and why.
        warnings_: Those of the notes that are about workers whom the fit did not hear.

    What rests on the gold is cross-validated on first use, which takes five more fits.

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
    warnings_: list[str]

    def __init__(self) -> None:
        self._learned: SavedPanel | None = None
        self._evidence: Evidence | None = None
        self._check: GoldCheck | None = None

    def fit(
        self,
        votes: pd.DataFrame | None,
        scores: ScoreFrames = None,
        gold: GoldFrame = None,
        embeddings: pd.DataFrame | None = None,
        *,
        classes: Sequence[str] = (),
        abstentions: Sequence[str] = (),
        scale: Scale = "auto",
    ) -> Self:
        """Fit to tables in the formats of `covote aggregate`, which are left unchanged.

        Args:
            votes: `item`, `worker` and `label`, and optionally `confidence` and `condition`.
            scores: `item`, optionally `model`, and a column for each class; or a table like that
                for each model's name.
            gold: `item`, `label` and optionally `chosen`, or a Series of labels by item. Chosen
                gold, unlike a random sample, only fixes its item and teaches the classifier.
            embeddings: `item` and a column for each feature.
            classes: Classes that are beyond doubt, whether or not any table has them.
            abstentions: Labels that are no answer, such as "can't tell".
            scale: What scores are that do not sum to 1: "logits" or "weights".

        Raises:
            ValueError: If a table is faulty. The message names the row and the remedy.
        """
        evidence, table = _gathered(votes, scores, gold, embeddings, classes, abstentions, scale)
        self.fit_evidence(evidence, abstentions, scale)
        restore_integers(table, self.items_, self.probas_)
        self.labels_ = self.items_["label"].copy()
        self.workers_.index = as_given(table, "worker", self.workers_.index)
        self._learned = replace(
            self._saved,
            integer_labels=self.probas_.columns.dtype.kind == "i",
            integer_workers=self.workers_.index.dtype.kind == "i",
        )
        return self

    def fit_predict(
        self,
        votes: pd.DataFrame | None,
        scores: ScoreFrames = None,
        gold: GoldFrame = None,
        embeddings: pd.DataFrame | None = None,
        *,
        classes: Sequence[str] = (),
        abstentions: Sequence[str] = (),
        scale: Scale = "auto",
    ) -> pd.Series:
        """Fit, and return `labels_`."""
        tables = votes, scores, gold, embeddings
        return self.fit(*tables, classes=classes, abstentions=abstentions, scale=scale).labels_

    def fit_evidence(
        self, evidence: Evidence, abstentions: Sequence[str] = (), scale: Scale = "auto"
    ) -> Self:
        """Like `fit`, for Covote's own commands, which have read and aligned the tables already."""
        pa.default_memory_pool().release_unused()  # Arrow holds on to what reading needed.
        fit, cast_by = PanelFit(evidence), np.bincount(evidence.votes.worker)
        self.workers_ = pd.DataFrame(
            {
                "votes": cast_by,
                "accuracy": fit.workers.quantile(0.5),
                "accuracy_low": fit.workers.quantile(0.025),
                "accuracy_high": fit.workers.quantile(0.975),
                "guessing": fit.workers.guessing,
            },
            pd.Index(evidence.workers, name="worker"),
        )
        self.warnings_ = []
        if colluding := fit.colluding_workers():
            self.warnings_.append(
                f"The votes of {counted(len(colluding), 'worker')} ({some(colluding)}) get no "
                "weight: they agree with each other, and with the rest only by chance."
            )
        self.notes_ = [*evidence.notes, *self.warnings_]
        words = [abstentions] if isinstance(abstentions, str) else abstentions
        self._learned = SavedPanel(fit.parameters(), [*map(as_name, words)], scale, False, False)
        self._evidence, self._check, self._uncorrected = evidence, None, fit.uncorrected()
        probabilities, priority = fit.probabilities, fit.priority
        del fit  # It takes much memory.
        self.items_, self.probas_ = result_tables(evidence, probabilities, priority)
        self.labels_ = self.items_["label"].copy()
        if (evidence.random_gold() == NONE).all():
            self.check()
        return self

    def predict_proba(
        self,
        votes: pd.DataFrame | None = None,
        scores: ScoreFrames = None,
        embeddings: pd.DataFrame | None = None,
    ) -> pd.DataFrame:
        """Return the class probabilities of new items, from what was learned and nothing else.

        Any of the tables will do. A worker whom the fit has not met counts as an average one.
        """
        if votes is None and scores is None and embeddings is None:
            raise InputError("There is nothing to predict from. Give votes, scores or embeddings.")
        saved = self._saved
        settings = saved.parameters.classes, saved.abstentions, cast(Scale, saved.scale)
        evidence, table = _gathered(votes, scores, None, embeddings, *settings)
        posterior = saved.parameters.predict(as_fitted(evidence, saved.parameters))
        items = as_given(table, "item", pd.Index(evidence.items, name="item"))
        return pd.DataFrame(_normalised(posterior.T), items, self.classes_, copy=False)

    def predict(
        self,
        votes: pd.DataFrame | None = None,
        scores: ScoreFrames = None,
        embeddings: pd.DataFrame | None = None,
    ) -> pd.Series:
        """Return the most probable class of each new item. See `predict_proba`."""
        probas = self.predict_proba(votes, scores, embeddings)
        labels = probas.columns.take(top_class(probas.to_numpy().T))
        return pd.Series(labels, probas.index, name="label")

    def save(self, path: str | PathLike[str], *, simulated: bool = False) -> None:
        """Write what was learned. The file names the workers, and holds no vote or item id."""
        with whole_file(Path(path), private=True) as draft:
            write_panel(replace(self._saved, simulated=simulated or self._saved.simulated), draft)

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Self:
        """Return a saved panel, which can predict and has `classes_`, `errors_` and `models_`."""
        panel = cls()
        panel._learned = read_panel(Path(path))
        return panel

    @property
    def classes_(self) -> pd.Index:
        names = pd.Index(self._saved.parameters.classes)
        return names.astype(int) if self._saved.integer_labels else names

    @property
    def errors_(self) -> pd.DataFrame:
        """P(answer | true class): a row for each worker and answer, and a column for each class."""
        parameters, classes = self._saved.parameters, self.classes_
        workers: pd.Index = pd.Index(parameters.workers)
        workers = workers.astype(int) if self._saved.integer_workers else workers
        rows = pd.MultiIndex.from_product([workers, classes], names=["worker", "label"])
        return pd.DataFrame(parameters.worker_errors().reshape(-1, len(classes)), rows, classes)

    @property
    def models_(self) -> pd.DataFrame:
        """Each model's `weight`, in log-odds for a standard deviation of its log scores."""
        parameters = self._saved.parameters
        models = pd.Index(parameters.models, name="model")
        return pd.DataFrame({"weight": parameters.model_weights()}, models)

    @property
    def accuracy_(self) -> CheckedAccuracy | None:
        """The labels' accuracy on random gold with a 95% interval, or None if it is unchecked."""
        return self.check().accuracy

    @property
    def class_shares_(self) -> pd.DataFrame:
        """Each class's `share` of the items, with a 95% interval from `low` to `high`."""
        held_out = self.check().trusted
        found = shares.class_shares(self._uncorrected, held_out, self._fitted.image)
        table = pd.DataFrame(np.transpose(found), self.classes_, ["share", "low", "high"])
        return self._marked(table.rename_axis("label"))

    @property
    def suspect_gold_(self) -> pd.DataFrame:
        """The gold labels that look wrong, the clearest first, with the held-out `label`."""
        columns = ["gold", "gold_probability", "label", "probability"]
        if (held := self.check().held_out) is None:
            return pd.DataFrame(columns=columns, index=self.probas_.index[:0])
        at, name = suspects(self._fitted, held), self.classes_.take
        values = name(held.truth), held.truth_probability, name(held.label), held.probability
        table = pd.DataFrame(dict(zip(columns, values, strict=True)), self.probas_.index[held.item])
        return table.iloc[at]

    def prediction_sets(self, coverage: float = 0.95) -> pd.DataFrame:
        """Return a table of item × class that is true for the true class so often on average."""
        if not 0 < coverage < 1:
            raise InputError(f"coverage is a share between 0 and 1, such as 0.95, not {coverage}.")
        held_out = self.check().trusted
        sets = shares.prediction_sets(self.probas_.to_numpy(), held_out, coverage)
        return self._marked(pd.DataFrame(sets, self.probas_.index, self.classes_))

    def check(self, watch: Watch | None = None) -> GoldCheck:
        """Cross-validate on the random gold, once. The result's `verdict` is a sentence."""
        if self._check is None:
            self._check = check_gold(self._fitted, watch or iter)
            if self._check.objection:
                self.notes_.append(_UNCHECKED.format(self._check.objection))
        return self._check

    def _marked(self, table: pd.DataFrame) -> pd.DataFrame:
        """`attrs` is for programs, and the columns' name shows wherever the table is printed."""
        is_checked = self.accuracy_ is not None
        table = table if is_checked else table.rename_axis(columns="unchecked")
        table.attrs["checked"] = is_checked
        return table

    @property
    def _saved(self) -> SavedPanel:
        if self._learned is None:
            raise InputError("This panel has not been fitted. Call fit, or Panel.load.")
        return self._learned

    @property
    def _fitted(self) -> Evidence:
        if self._evidence is None:
            raise InputError("This needs the items of a fit, which are not saved. Call fit.")
        return self._evidence


def result_tables(
    evidence: Evidence, probabilities: Floats, priority: Floats
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return `items_` and `probas_`, from probabilities (item, class)."""
    items, classes = pd.Index(evidence.items, name="item"), pd.Index(evidence.classes)
    label, probabilities = top_class(probabilities.T), _normalised(probabilities)
    columns = {
        "label": classes.take(label),
        "probability": probabilities[np.arange(len(items)), label],
        "votes": np.bincount(evidence.votes.item, minlength=len(items)),
        "priority": priority,
    }
    return pd.DataFrame(columns, items), pd.DataFrame(probabilities, items, classes, copy=False)


def _normalised(probabilities: Floats) -> Floats:
    exact = probabilities.astype(float)
    exact /= exact.sum(axis=1, keepdims=True)
    return exact


def _gathered(
    votes: pd.DataFrame | None,
    scores: ScoreFrames,
    gold: GoldFrame,
    embeddings: pd.DataFrame | None,
    classes: Sequence[str],
    abstentions: Sequence[str],
    scale: Scale,
) -> tuple[Evidence, Table]:
    """Return the evidence, and the table whose ids say whether the results' are integers."""
    voted, scored = no_votes() if votes is None else vote_table(votes), score_tables(scores)
    rows = None if embeddings is None else embedding_rows(embedding_table(embeddings), voted)
    evidence = gather(
        voted,
        scored,
        gold_table(gold),
        classes=classes,
        items=embedded_items(rows),
        abstentions=abstentions,
        scale=scale,
        needs_votes=rows is None,
    )
    tables = [voted] * (votes is not None) + scored + ([rows.table] if rows else [])
    return with_embeddings(evidence, rows), tables[0]
