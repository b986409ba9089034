"""The numbers behind the report of `covote aggregate`."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

import numpy as np
import pandas as pd

from covote.aggregation.evidence import NONE, Evidence, Ints
from covote.aggregation.panel.gold_check import jeffreys_interval
from covote.aggregation.panel.validation import HeldOut, cross_validate
from covote.core.progress import progress

BINS = 10
GOLD_A_CLASS = 5  # With less on average, confusions are counted against the final labels.


@dataclass(frozen=True)
class Source:
    """Somebody's answers: `label[n]` is for `item[n]`."""

    name: str
    kind: Literal["people", "model", "together"]
    item: Ints
    label: Ints


@dataclass(frozen=True)
class Findings:
    held_out: HeldOut | None
    accuracy: pd.DataFrame  # name, kind, items, accuracy, low, high, together
    confusions: list[tuple[Source, Ints]]  # Each with the true label of its answers.
    confusions_by_gold: bool


def find(evidence: Evidence, labels: Ints, held_out: HeldOut | None) -> Findings:
    """Compare people, models and both on held-out gold. Without that, no accuracy is given."""
    votes, gold = evidence.votes, evidence.random_gold()
    is_aided = bool(evidence.scores or evidence.embeddings)
    sources = [Source("One person", "people", votes.item, votes.label)]
    if held_out and is_aided and len(votes):
        sources.append(_people_alone(evidence))
    sources += [
        Source(scores.model, "model", scores.item, scores.values.argmax(axis=1))
        for scores in evidence.scores
    ]
    accuracy = []
    if held_out:
        name = "Together" if is_aided else "All votes together"
        sources.append(Source(name, "together", held_out.item, held_out.label))
        accuracy = [_graded(source, gold, held_out) for source in sources]

    by_gold = held_out is not None and len(held_out.item) >= GOLD_A_CLASS * len(evidence.classes)
    truth = gold if by_gold else labels
    drawn = [s for s in sources if by_gold or s is sources[0] or s.kind == "model"]
    return Findings(
        held_out=held_out,
        accuracy=pd.DataFrame([row for row in accuracy if row]),
        confusions=[(s, truth[s.item]) for s in drawn if (truth[s.item] != NONE).any()],
        confusions_by_gold=by_gold,
    )


def _people_alone(evidence: Evidence) -> Source:
    unaided = replace(evidence, scores=[], embeddings=None)
    if held_out := cross_validate(unaided, partial(progress, description="Checking people alone")):
        return Source("People alone", "people", held_out.item, held_out.label)
    return Source("People alone", "people", np.empty(0, np.intp), np.empty(0, np.intp))


def _graded(source: Source, gold: Ints, held_out: HeldOut) -> dict[str, object]:
    graded = gold[source.item] != NONE
    item = source.item[graded]
    if not len(item):
        return {}
    # An item's votes err together, so the interval counts items rather than votes.
    items = np.unique(item)
    accuracy = float((source.label[graded] == gold[item]).mean())
    low, high = jeffreys_interval(np.array(accuracy * len(items)), np.array(len(items)))
    return {
        "name": source.name,
        "kind": source.kind,
        "items": len(items),
        "accuracy": accuracy,
        "low": float(low),
        "high": float(high),
        "together": held_out.right[np.searchsorted(held_out.item, items)].mean(),
    }


def calibration(held_out: HeldOut) -> pd.DataFrame:
    """Return `items`, `stated`, `right`, `low` and `high` for each tenth of probability in use."""
    table = pd.DataFrame({"stated": held_out.probability, "right": held_out.right})
    groups = table.groupby(np.minimum(held_out.probability * BINS, BINS - 1).astype(int))
    bins = groups.mean().assign(items=groups.size())
    low, high = jeffreys_interval(
        groups["right"].sum().to_numpy(), np.asarray(groups.size(), float)
    )
    return bins.assign(low=low, high=high)


def calibration_error(bins: pd.DataFrame) -> float:
    return float(np.average((bins["stated"] - bins["right"]).abs(), weights=bins["items"]))
