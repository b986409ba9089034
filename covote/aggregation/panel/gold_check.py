"""What the gold certifies: the labels' accuracy, if the gold items look like a random sample."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import betaincinv, ndtr

from covote.aggregation.evidence import NONE, Evidence, Floats, Ints
from covote.aggregation.panel.pooling import class_mix_p_value
from covote.aggregation.panel.validation import HeldOut, Watch, cross_validate
from covote.core.errors import counted

MIN_GOLD = 10
MIN_OTHERS = 20  # Items without gold, for there to be anything that the gold could be unlike.
FALSE_ALARMS = 0.005  # For random gold, over all the tests together.
MIN_DIFFERENCE = 0.03  # In mean rank, from 0 to 1. With much gold, less would be significant.


@dataclass(frozen=True)
class CheckedAccuracy:
    """The share of right labels among held-out gold items, with a 95% interval."""

    accuracy: float
    low: float
    high: float
    items: int
    expected: float  # The mean probability that was stated for those labels.


@dataclass(frozen=True)
class GoldCheck:
    held_out: HeldOut | None
    accuracy: CheckedAccuracy | None  # None if it is unchecked,
    objection: str  # and then why.

    @property
    def trusted(self) -> HeldOut | None:
        """The held-out predictions, if estimates may rest on them."""
        return self.held_out if self.accuracy else None

    @property
    def verdict(self) -> str:
        if (ours := self.accuracy) is None:
            return f"The probabilities are unchecked, as {self.objection}."
        return (
            f"Cross-validated on {counted(ours.items, 'gold item')}, {ours.accuracy:.1%} of the "
            f"labels are right (95% interval {ours.low:.1%} to {ours.high:.1%}); "
            f"Covote expected {ours.expected:.1%}."
        )


def check_gold(evidence: Evidence, watch: Watch = iter) -> GoldCheck:
    held_out = cross_validate(evidence, watch)
    if held_out is None:
        kind = "a random" if (evidence.gold != evidence.random_gold()).any() else "a"
        return GoldCheck(None, None, f"no item with votes or scores has {kind} gold label")
    if len(held_out.item) < MIN_GOLD:
        few = counted(len(held_out.item), "random gold label")
        return GoldCheck(held_out, None, f"a check needs more than {few}")
    if objection := _unlikeness(evidence, held_out):
        return GoldCheck(held_out, None, f"the gold items are not like the rest: {objection}")
    right = held_out.right
    size = len(right) / design_effect(right, evidence.image[held_out.item])
    low, high = jeffreys_interval(np.array(right.mean() * size), np.array(size))
    expected = float(held_out.probability.mean())
    found = CheckedAccuracy(float(right.mean()), float(low), float(high), len(right), expected)
    return GoldCheck(held_out, found, "")


def jeffreys_interval(right: Floats, of: Floats) -> tuple[Floats, Floats]:
    """Return Jeffreys' 95% interval for a share."""
    low, high = (betaincinv(right + 0.5, of - right + 0.5, tail) for tail in (0.025, 0.975))
    return np.minimum(low, right / of), np.maximum(high, right / of)


def design_effect(values: Floats, image: Ints) -> float:
    """Return how many items are worth one independent one, as an image's items are alike."""
    centred = values - values.mean()
    by_image = np.bincount(np.unique(image, return_inverse=True)[1], centred)
    return max(float(by_image @ by_image) / (float(centred @ centred) + 1e-12), 1.0)


def _unlikeness(evidence: Evidence, held_out: HeldOut) -> str:
    """Compare gold items with the others, by what can be seen without any gold label."""
    if len(held_out.others) < MIN_OTHERS:
        return ""
    items = np.append(held_out.item, held_out.others)
    is_gold, image = np.arange(len(items)) < len(held_out.item), evidence.image[items]
    stated = np.append(held_out.probability, held_out.others_posterior.max(axis=0))
    traits = [*_model_traits(evidence, items), (stated, "they are easier", "they are harder")]
    level = FALSE_ALARMS / (len(traits) + 1)
    repeats = design_effect(held_out.truth.astype(float), image[is_gold])
    if class_mix_p_value(held_out.posterior, held_out.others_posterior, repeats) < level:
        return "they have another mix of classes"
    for values, if_higher, if_lower in traits:
        difference, p_value = _rank_test(values, is_gold, image)
        if p_value < level and abs(difference) > MIN_DIFFERENCE:
            return if_higher if difference > 0 else if_lower
    return ""


def _model_traits(evidence: Evidence, items: Ints) -> list[tuple[Floats, str, str]]:
    """A model that was trained on the gold is surer there, or agrees more with people."""
    votes, count, traits = evidence.votes, len(evidence.items), []
    cast = np.bincount(votes.item, minlength=count)
    for scores in evidence.scores:
        sureness, top = np.full(count, np.nan), np.full(count, NONE)
        sureness[scores.item], top[scores.item] = scores.values.max(1), scores.values.argmax(1)
        agreeing = np.bincount(votes.item, votes.label == top[votes.item], count)
        agreement = np.where((cast > 0) & (top != NONE), agreeing / np.maximum(cast, 1), np.nan)
        easier = f"they are easier for {scores.model}, which may have been trained on them"
        harder = f"they are harder for {scores.model}"
        traits += [(values[items], easier, harder) for values in (sureness, agreement)]
    return traits


def _rank_test(values: Floats, is_gold: np.ndarray, image: Ints) -> tuple[float, float]:
    """Mann and Whitney's test. Return the gold's lead in mean rank, and its two-sided p value."""
    known = ~np.isnan(values)
    ranks, gold = pd.Series(values[known].round(5)).rank(pct=True).to_numpy(), is_gold[known]
    if min(gold.sum(), (~gold).sum()) < 2:
        return 0.0, 1.0
    difference = float(ranks[gold].mean() - ranks[~gold].mean())
    variance = ranks.var() * (1 / gold.sum() + 1 / (~gold).sum())
    variance *= design_effect(ranks[gold], image[known][gold])
    return difference, float(2 * ndtr(-abs(difference) / np.sqrt(variance + 1e-12)))
