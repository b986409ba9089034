"""Codes the evidence on new items as a fitted panel knows its classes, models and columns."""

from dataclasses import replace

import numpy as np
import pandas as pd

from covote.aggregation.evidence import NONE, Embeddings, Evidence, Scores
from covote.aggregation.panel.parameters import PanelParameters
from covote.core.errors import InputError, counted, some


def as_fitted(evidence: Evidence, parameters: PanelParameters) -> Evidence:
    """The evidence was gathered with the panel's classes. What the panel never met is refused."""
    if unknown := [name for name in evidence.classes if name not in parameters.classes]:
        raise InputError(
            f"The panel was fitted without the class {some(unknown)}; its classes are "
            f"{some(parameters.classes, 8)}. Correct the labels, or fit it again."
        )
    place = pd.Index(parameters.classes).get_indexer(pd.Index(evidence.classes))
    condition = pd.Index(parameters.conditions).get_indexer(pd.Index(evidence.conditions))
    scores = [
        Scores(name, one.item, one.values[:, np.argsort(place)])
        for name, one in zip(_model_names(evidence, parameters), evidence.scores, strict=True)
    ]
    return replace(
        evidence,
        classes=parameters.classes,
        conditions=parameters.conditions,
        votes=replace(evidence.votes, label=place[evidence.votes.label]),
        scores=scores,
        gold=np.append(place, NONE)[evidence.gold],
        condition=np.append(condition, NONE)[evidence.condition],
        embeddings=evidence.embeddings and _same_columns(evidence.embeddings, parameters),
    )


def _model_names(evidence: Evidence, parameters: PanelParameters) -> list[str]:
    """A lone model is often named after its file, so it may go by another name now."""
    fitted, given = (
        parameters.models[: len(parameters.scalings)],
        [s.model for s in evidence.scores],
    )
    if len(fitted) == len(given) == 1:
        return fitted
    if unknown := [name for name in given if name not in fitted]:
        raise InputError(
            f"The panel was fitted without the model {some(unknown)}; it knows "
            f"{some(fitted) or 'none'}. Use those names in a column 'model', or fit it again."
        )
    return given


def _same_columns(embeddings: Embeddings, parameters: PanelParameters) -> Embeddings:
    if parameters.classifier is None:
        raise InputError(
            "The panel has learned nothing from embeddings. Leave them out, or fit it with some."
        )
    fitted = parameters.classifier.columns
    if embeddings.columns == fitted:
        return embeddings
    if sorted(embeddings.columns) != sorted(fitted):
        raise InputError(
            f"The embeddings have {counted(len(embeddings.columns), 'column')} "
            f"({some(embeddings.columns)}), and the panel was fitted on {len(fitted):,} "
            f"({some(fitted)}). Make them with the same network."
        )
    order = pd.Index(embeddings.columns).get_indexer(pd.Index(fitted))
    return Embeddings(embeddings.item, embeddings.values[:, order], fitted)
