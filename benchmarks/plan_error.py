"""How far the forecast of `covote plan` from a pilot lies from the whole set's accuracy.

    python benchmarks/plan_error.py FOLDER [--pilots 20] [--pilot-votes 2] [--models vgg19 none]

FOLDER holds votes.csv, truth.csv and perhaps scores.csv. A pilot is a random part of the images,
with their gold and their first votes; `plan` simulates the rest. The outcome is the accuracy on the
items outside the pilot, from their first 1, 3 and 6 real votes, with the pilot's gold. Items with
fewer than six votes are left out.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
from recorded import read_recorded, with_model

from covote.adaptive.planning.curves import dry_runs, summarise
from covote.adaptive.planning.pilot import draw_pilot
from covote.adaptive.subsets import with_items, with_votes
from covote.aggregation.evidence import NONE, Evidence, turns
from covote.aggregation.panel.fit import PanelFit

COUNTS = (1, 3, 6)


def errors(whole: Evidence, share: float, pilot_votes: int, seed: int) -> list[tuple[float, ...]]:
    """For each number of votes: the forecast less the outcome, its width, and whether it held."""
    rng, images = np.random.default_rng(seed), whole.image.max() + 1
    chosen, turn = (rng.permutation(images) < share * images)[whole.image], turns(whole.votes.item)
    piloted = with_items(with_votes(whole, turn < pilot_votes), np.flatnonzero(chosen))
    pilot = draw_pilot(piloted, None, rng)
    rights = np.stack([run.balanced(COUNTS) for run in dry_runs(pilot, COUNTS[-1], rng)], axis=1)
    known = replace(whole, gold=np.where(chosen, whole.gold, NONE))
    found = []
    for count, right in zip(COUNTS, rights, strict=True):
        mean, low, high = summarise(right, pilot.sample.image, (~chosen).sum(), pilot.lacks(count))
        outcome = (PanelFit(with_votes(known, turn < count)).label == whole.gold)[~chosen].mean()
        found.append((mean - outcome, high - low, low <= outcome <= high))
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--pilots", type=int, default=20)
    parser.add_argument("--share", type=float, default=0.1, help="of the images, in a pilot")
    parser.add_argument("--pilot-votes", type=int, default=2, help="an item")
    parser.add_argument("--models", nargs="+", default=["none"], help="names, or all, or none")
    options = parser.parse_args()
    real = read_recorded(options.folder)
    votes = np.bincount(real.votes.item, minlength=len(real.items))
    real = with_items(real, np.flatnonzero((votes >= COUNTS[-1]) & (real.gold != NONE)))
    for model in options.models:
        whole, seeds = with_model(real, model), range(options.pilots)
        found = np.array([errors(whole, options.share, options.pilot_votes, n) for n in seeds])
        for count, (error, width, held) in zip(COUNTS, found.transpose(1, 2, 0), strict=True):
            print(
                f"{model}, {count} an item: mean error {100 * np.abs(error).mean():.1f} points, "
                f"bias {100 * error.mean():+.1f}; {held.sum():.0f} of {len(held)} intervals held, "
                f"{100 * width.mean():.1f} points wide",
                flush=True,
            )


if __name__ == "__main__":
    main()
