"""How people and models do alone, counted without any fit."""

import numpy as np
import pandas as pd

from covote.aggregation.complementarity.design import Comparison
from covote.aggregation.evidence import Ints
from covote.aggregation.pair.members import HUMAN, model_named
from covote.aggregation.proportions import log_bayes_factor, with_accuracy

CONFUSION_COLUMNS = (
    "condition level model truth label human_count human_share model_count model_share "
    "log10_bayes_factor"
)


def _confusions(design: Comparison, name: str, items: Ints) -> Ints:
    """Count (true class, label) over a model's labels, or over every vote."""
    evidence = design.evidence
    if name == HUMAN:
        item, label = evidence.votes.item, evidence.votes.label
    else:
        scores = model_named(evidence, name)
        item, label = scores.item, scores.values.argmax(axis=1)
    own, classes = np.isin(item, items), len(evidence.classes)
    cells = evidence.gold[item[own]] * classes + label[own]
    return np.bincount(cells, minlength=classes**2).reshape(classes, classes)


def accuracy_table(design: Comparison) -> pd.DataFrame:
    """A row for people and for each model, in each condition."""
    classifiers = [("", HUMAN), *((model.level, model.name) for model in design.models)]
    rows = [
        (condition, level, name, counts.sum(), counts.trace())
        for condition, items in design.conditions.items()
        for level, name in classifiers
        if (counts := _confusions(design, name, items)).any()
    ]
    columns = ["condition", "level", "classifier", "answers", "correct"]
    return with_accuracy(pd.DataFrame(rows, columns=columns))


def confusion_table(design: Comparison) -> pd.DataFrame:
    """A row for each true class and label that people or a model gave, on the model's items."""
    classes, parts = np.array(design.evidence.classes), []
    for model in design.models:
        scored = model_named(design.evidence, model.name).item
        for condition, items in design.conditions.items():
            seen = np.intersect1d(items, scored)
            people, machine = (_confusions(design, name, seen) for name in (HUMAN, model.name))
            truth, label = cells = np.nonzero(people + machine)
            k1, n1 = people[cells], people.sum(axis=1)[truth]
            k2, n2 = machine[cells], machine.sum(axis=1)[truth]
            odds = log_bayes_factor(k1, n1, k2, n2) / np.log(10)
            place = (condition, model.level, model.name, classes[truth], classes[label])
            values = (*place, k1, k1 / n1, k2, k2 / n2, odds)
            parts.append(pd.DataFrame(dict(zip(CONFUSION_COLUMNS.split(), values, strict=True))))
    return pd.concat(parts, ignore_index=True)
