"""The gold items on which a plan is tried out, and how good its workers are."""

from dataclasses import dataclass

import numpy as np

from covote.adaptive.subsets import with_items
from covote.aggregation.evidence import NONE, Evidence
from covote.aggregation.panel.fit import PanelFit
from covote.core.errors import InputError, counted

MIN_GOLD, MAX_GOLD = 30, 2_000
MIN_VOTED = 100  # gold items with real votes, to do without the others
MIN_VOTES = 30


@dataclass(frozen=True)
class Pilot:
    sample: Evidence  # All gold.
    accuracy: float  # Of one vote.
    assumed: bool

    def lacks(self, votes: float) -> bool:
        """Whether some item has fewer real votes, so that the rest must be simulated."""
        real = np.bincount(self.sample.votes.item, minlength=len(self.sample.items))
        return bool(real.min() < votes)


def draw_pilot(evidence: Evidence, assumed: float | None, rng: np.random.Generator) -> Pilot:
    """`assumed` is a worker's accuracy, for when there are no votes to measure it by."""
    gold = np.flatnonzero(evidence.random_gold() != NONE)
    if len(gold) < MIN_GOLD:
        raise InputError(
            f"A plan is tried out on gold, and needs {MIN_GOLD} such items, not {len(gold)}. "
            "Label a random sample, at best a few hundred, and give it with --gold."
        )
    if assumed is not None and len(evidence.votes):
        raise InputError("Give either a pilot's votes or --worker-accuracy, not both.")
    if assumed is not None and assumed <= 1 / len(evidence.classes):
        raise InputError(
            f"--worker-accuracy {assumed} is no better than guessing among "
            f"{len(evidence.classes)} classes. Give the share of right answers, such as 0.8."
        )
    voted = np.intersect1d(gold, evidence.votes.item)
    chosen = rng.permutation(voted if len(voted) >= MIN_VOTED else gold)[:MAX_GOLD]
    accuracy = _measured_accuracy(evidence) if assumed is None else assumed
    return Pilot(with_items(evidence, np.sort(chosen)), accuracy, assumed is not None)


def _measured_accuracy(evidence: Evidence) -> float:
    votes = evidence.votes
    if len(votes) < MIN_VOTES:
        raise InputError(
            f"{counted(len(votes), 'vote')} cannot show how good workers are. Give a pilot with "
            f"at least {MIN_VOTES}, or none and a guess such as --worker-accuracy 0.8."
        )
    truth = evidence.random_gold()[votes.item]
    if (truth != NONE).sum() >= MIN_VOTES:
        right = (votes.label == truth)[truth != NONE].astype(float)
    else:
        right = PanelFit(evidence).probabilities[votes.item, votes.label].astype(float)
    return float((right.sum() + 1) / (len(right) + 2))
