"""The numbers behind the report of `covote aggregate`."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

import numpy as np
import pandas as pd
from scipy.special import betaincinv

from covote.aggregation.evidence import NONE, Evidence, Floats, Ints
from covote.aggregation.panel.fit import fit_panel
from covote.aggregation.panel.validation import HeldOut, cross_validate
from covote.core.progress import progress

BINS = 10
GOLD_A_CLASS = 5  # With less on average, confusions are counted against the final labels.
SUSPECT_BELOW = 0.1  # The held-out probability of a gold label.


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


def find(evidence: Evidence, probabilities: Floats, labels: Ints) -> Findings:
    """Compare people, models and both: on held-out gold, or else by the model's own belief."""
    votes = evidence.votes
    held_out = cross_validate(evidence, partial(progress, description="Checking against gold"))
    sources = [Source("One person", "people", votes.item, votes.label)]
    if evidence.scores and len(votes):
        sources.append(_people_alone(evidence, checked=held_out is not None))
    sources += [
        Source(scores.model, "model", scores.item, scores.values.argmax(axis=1))
        for scores in evidence.scores
    ]
    name = "Together" if evidence.scores else "All votes together"
    if held_out:
        sources.append(Source(name, "together", held_out.item, held_out.label))
        accuracy = [_graded(source, evidence.gold, held_out) for source in sources]
    else:
        sources.append(Source(name, "together", np.arange(len(labels)), labels))
        accuracy = [_believed(source, probabilities) for source in sources]

    by_gold = held_out is not None and len(held_out.item) >= GOLD_A_CLASS * len(evidence.classes)
    truth = evidence.gold if by_gold else labels
    drawn = [s for s in sources if by_gold or s is sources[0] or s.kind == "model"]
    return Findings(
        held_out=held_out,
        accuracy=pd.DataFrame([row for row in accuracy if row]),
        confusions=[(s, truth[s.item]) for s in drawn if (truth[s.item] != NONE).any()],
        confusions_by_gold=by_gold,
    )


def _people_alone(evidence: Evidence, checked: bool) -> Source:
    unaided = replace(evidence, scores=[])
    if not checked:
        item = np.unique(evidence.votes.item)
        label = fit_panel(unaided).label[item]
    elif held_out := cross_validate(
        unaided, partial(progress, description="Checking people alone")
    ):
        item, label = held_out.item, held_out.label
    else:
        item = label = np.empty(0, np.intp)
    return Source("People alone", "people", item, label)


def _graded(source: Source, gold: Ints, held_out: HeldOut) -> dict[str, object]:
    graded = gold[source.item] != NONE
    item = source.item[graded]
    if not len(item):
        return {}
    # An item's votes err together, so the interval counts items rather than votes.
    items = np.unique(item)
    accuracy = float((source.label[graded] == gold[item]).mean())
    low, high = interval(np.array(accuracy * len(items)), np.array(len(items)))
    return {
        "name": source.name,
        "kind": source.kind,
        "items": len(items),
        "accuracy": accuracy,
        "low": float(low),
        "high": float(high),
        "together": held_out.right[np.searchsorted(held_out.item, items)].mean(),
    }


def _believed(source: Source, probabilities: Floats) -> dict[str, object]:
    if not len(source.item):
        return {}
    return {
        "name": source.name,
        "kind": source.kind,
        "items": len(np.unique(source.item)),
        "accuracy": probabilities[source.item, source.label].mean(),
    }


def interval(right: Floats, of: Floats) -> tuple[Floats, Floats]:
    """Return Jeffreys' 95% interval for a share."""
    low, high = (betaincinv(right + 0.5, of - right + 0.5, tail) for tail in (0.025, 0.975))
    return np.minimum(low, right / of), np.maximum(high, right / of)


def calibration(held_out: HeldOut) -> pd.DataFrame:
    """Return `items`, `stated`, `right`, `low` and `high` for each tenth of probability in use."""
    table = pd.DataFrame({"stated": held_out.probability, "right": held_out.right})
    groups = table.groupby(np.minimum(held_out.probability * BINS, BINS - 1).astype(int))
    bins = groups.mean().assign(items=groups.size())
    low, high = interval(groups["right"].sum().to_numpy(), np.asarray(groups.size(), float))
    return bins.assign(low=low, high=high)


def calibration_error(bins: pd.DataFrame) -> float:
    return float(np.average((bins["stated"] - bins["right"]).abs(), weights=bins["items"]))


def suspects(held_out: HeldOut) -> Ints:
    """Return the entries whose gold the other evidence speaks against, the clearest first."""
    wrong = (held_out.label != held_out.truth) & (held_out.truth_probability < SUSPECT_BELOW)
    found = np.flatnonzero(wrong & (held_out.probability > 0.5))
    return found[np.argsort(held_out.truth_probability[found], kind="stable")]
