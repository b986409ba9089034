"""How often the stopping rule stops, and how often the target has then been met.

    python benchmarks/adaptive_stopping.py FOLDER [--simulated] [--runs 100] [--gold-by image]

FOLDER holds ImageNet-16H as votes.csv, scores.csv and truth.csv. Each run draws a quarter of the
items as gold and an order of the votes, and takes the networks in turn. The target is two points
below the accuracy from all votes. --simulated replaces people and networks by simulated ones.
"""

import argparse
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from recorded import read_recorded, with_model
from scipy.special import softmax

from covote.adaptive.accuracy import estimate_accuracy
from covote.adaptive.audit import draw_audit
from covote.adaptive.planning.crowd import fill_up
from covote.adaptive.replay import replay
from covote.adaptive.subsets import with_votes
from covote.aggregation.evidence import NONE, Evidence, Scores
from covote.aggregation.panel.fit import PanelFit
from covote.study.settings.adaptive import AUDIT_FOR_A_TARGET, GOLD_SHARE

MARGIN, GROWTH = 0.02, 0.2


def simulated(like: Evidence, rng: np.random.Generator) -> Evidence:
    """A network that is right on 60 to 85% of the items, and people who are on 70 to 85%."""
    items, classes = len(like.items), len(like.classes)
    logits = rng.normal(size=(items, classes)) + rng.normal(0, 0.3, classes)
    logits[np.arange(items), like.gold] += rng.normal(rng.uniform(2.2, 3.3), 1, items)
    scores = Scores("simulated", np.arange(items), softmax(3 * logits, axis=1))
    blank = replace(with_votes(like, np.zeros(len(like.votes), bool)), scores=[scores])
    return fill_up(blank, 6, rng.uniform(0.7, 0.85), rng)


def run(recorded: Evidence, by_image: bool, seed: int) -> tuple[bool, float, float]:
    """Return whether it stopped early, its lead over the target, and its votes an item."""
    rng, truth = np.random.default_rng(seed), recorded.gold
    unit = recorded.image if by_image else np.arange(len(truth))
    is_gold = (rng.permutation(unit.max() + 1) < (unit.max() + 1) / 4)[unit]
    known = replace(recorded, gold=np.where(is_gold, truth, NONE))

    def accuracy(evidence: Evidence) -> float:
        return float((PanelFit(evidence).label == truth)[~is_gold].mean())

    target = accuracy(known) - MARGIN
    fold = draw_audit(list(map(str, known.image)), is_gold, AUDIT_FOR_A_TARGET, seed)
    for last in replay(known, fold, rng, GOLD_SHARE, GROWTH):
        if estimate_accuracy(known, fold, last.predicted).meets(target):
            break
    votes = int(last.kept.sum())
    return (
        votes < len(known.votes),
        accuracy(with_votes(known, last.kept)) - target,
        votes / len(truth),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--simulated", action="store_true")
    parser.add_argument("--runs", type=int, default=100)
    parser.add_argument("--gold-by", choices=["item", "image"], default="item")
    options = parser.parse_args()
    real, results = read_recorded(options.folder), []
    for seed in range(options.runs):
        if options.simulated:
            recorded = simulated(real, np.random.default_rng([seed, 1]))
        else:
            recorded = with_model(real, real.scores[seed % len(real.scores)].model)
        results.append(run(recorded, options.gold_by == "image", seed))
        if (seed + 1) % 5 == 0 or seed + 1 == options.runs:
            stopped, lead, votes = np.array(results).T
            early = stopped == 1
            print(
                f"{early.sum()} of {len(results)} stopped early, and {(lead[early] >= 0).sum()} of "
                f"those had met the target; median {np.median(votes[early]):.2f} votes an item, "
                f"{100 * lead[early].mean():.1f} points to spare; "
                f"{time.process_time():.0f} s of CPU",
                flush=True,
            )


if __name__ == "__main__":
    main()
