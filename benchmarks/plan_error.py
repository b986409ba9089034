"""How far the forecast of `covote plan` from a pilot lies from the whole set's accuracy.

    python benchmarks/plan_error.py FOLDER [--pilots 20] [--models vgg19 alexnet none]

FOLDER holds ImageNet-16H as votes.csv, scores.csv and truth.csv. A pilot is a random tenth of the
images, under all their noise levels, with their votes and all gold. The whole set is scored on the
items outside the pilot, from their first votes, with the pilot's gold.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
from recorded import read_recorded, with_model

from covote.adaptive.planning.curves import MIN_REPEATS, Trial, summarise
from covote.adaptive.planning.pilot import draw_pilot
from covote.adaptive.subsets import with_items, with_votes
from covote.aggregation.evidence import NONE, Evidence, turns
from covote.aggregation.panel.fit import PanelFit

COUNTS = (1, 3)


def errors(whole: Evidence, by_image: bool, seed: int) -> list[tuple[float, bool]]:
    """For each number of votes: the forecast less the outcome, and whether its interval held."""
    rng = np.random.default_rng(seed)
    unit = whole.image if by_image else np.arange(len(whole.items))
    chosen = (rng.permutation(unit.max() + 1) < (unit.max() + 1) / 10)[unit]
    pilot = draw_pilot(with_items(whole, np.flatnonzero(chosen)), None, rng)
    rights = np.mean([Trial(pilot, 6, rng).balanced(COUNTS) for _ in range(MIN_REPEATS)], axis=0)
    known = replace(whole, gold=np.where(chosen, whole.gold, NONE))
    turn = turns(whole.votes.item)
    found = []
    for count, right in zip(COUNTS, rights, strict=True):
        point = summarise("", count, right, pilot.sample.image)
        outcome = (PanelFit(with_votes(known, turn < count)).label == whole.gold)[~chosen].mean()
        found.append((point.accuracy - outcome, point.low <= outcome <= point.high))
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--pilots", type=int, default=20)
    parser.add_argument("--models", nargs="+", default=["vgg19", "alexnet", "none"])
    parser.add_argument("--pilot-by", choices=["item", "image"], default="image")
    options = parser.parse_args()
    real = read_recorded(options.folder)
    for model in options.models:
        whole, by_image = with_model(real, model), options.pilot_by == "image"
        found = np.array([errors(whole, by_image, seed) for seed in range(options.pilots)])
        for count, (error, held) in zip(COUNTS, found.transpose(1, 2, 0), strict=True):
            print(
                f"{model}, {count} an item: mean error {100 * np.abs(error).mean():.2f} points, "
                f"bias {100 * error.mean():+.2f}; {held.sum():.0f} of {len(held)} intervals held"
            )


if __name__ == "__main__":
    main()
