"""How far the forecast of `covote plan` from a pilot lies from the whole set's accuracy.

    python benchmarks/plan_error.py FOLDER [--pilots 20] [--pilot-votes 2] [--models vgg19 none]
                                           [--adaptive]

FOLDER holds votes.csv, truth.csv and perhaps scores.csv. A pilot is a random part of the images,
with their gold and their first votes; `plan` simulates the rest. The outcome is the accuracy on the
items outside the pilot, from their first 1, 3 and 6 real votes, with the pilot's gold. Items with
fewer than six votes are left out. --adaptive checks the adaptive forecast instead, against a replay
of the real votes up to half a vote and one vote an item.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
from recorded import read_recorded, with_model

from covote.adaptive.planning.curves import GROWTH, dry_runs, right_at, summarise
from covote.adaptive.planning.pilot import draw_pilot
from covote.adaptive.replay import replay
from covote.adaptive.subsets import with_items, with_votes
from covote.aggregation.evidence import NONE, Evidence, turns
from covote.aggregation.panel.fit import PanelFit
from covote.study.settings.adaptive import GOLD_SHARE

COUNTS, ADAPTIVE_STEPS = (1, 3, 6), (0.5, 1)


def errors(whole: Evidence, options: argparse.Namespace, seed: int) -> list[tuple[float, ...]]:
    """For each number of votes: the forecast less the outcome, its width, and whether it held."""
    rng, images = np.random.default_rng(seed), whole.image.max() + 1
    chosen, turn = (
        (rng.permutation(images) < options.share * images)[whole.image],
        turns(whole.votes.item),
    )
    piloted = with_items(with_votes(whole, turn < options.pilot_votes), np.flatnonzero(chosen))
    pilot = draw_pilot(piloted, None, rng)
    runs, rest = dry_runs(pilot, COUNTS[-1], rng), ~chosen
    known = replace(whole, gold=np.where(chosen, whole.gold, NONE))
    if options.adaptive:
        rights = [run.adaptive(ADAPTIVE_STEPS) for run in runs]
        simulated = [pilot.lacks(COUNTS[-1])] * len(ADAPTIVE_STEPS)
        rounds = replay(known, np.full(len(rest), NONE), rng, GOLD_SHARE, GROWTH)
        outcomes = right_at(np.multiply(ADAPTIVE_STEPS, rest.mean()).tolist(), rounds, whole.gold)
    else:
        rights, simulated = [run.balanced(COUNTS) for run in runs], list(map(pilot.lacks, COUNTS))
        fits = (PanelFit(with_votes(known, turn < count)) for count in COUNTS)
        outcomes = np.array([fit.label == whole.gold for fit in fits])
    found = []
    for at, outcome in enumerate(outcomes[:, rest].mean(axis=1)):
        mean, low, high = summarise(
            np.array(rights)[:, at], pilot.sample.image, rest.sum(), simulated[at]
        )
        found.append((mean - outcome, high - low, low <= outcome <= high))
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--pilots", type=int, default=20)
    parser.add_argument("--share", type=float, default=0.1, help="of the images, in a pilot")
    parser.add_argument("--pilot-votes", type=int, default=2, help="an item")
    parser.add_argument("--models", nargs="+", default=["none"], help="names, or all, or none")
    parser.add_argument("--adaptive", action="store_true")
    options = parser.parse_args()
    real = read_recorded(options.folder)
    votes = np.bincount(real.votes.item, minlength=len(real.items))
    real = with_items(real, np.flatnonzero((votes >= COUNTS[-1]) & (real.gold != NONE)))
    for model in options.models:
        whole, seeds = with_model(real, model), range(options.pilots)
        found = np.array([errors(whole, options, seed) for seed in seeds])
        counts = ADAPTIVE_STEPS if options.adaptive else COUNTS
        for count, (error, width, held) in zip(counts, found.transpose(1, 2, 0), strict=True):
            print(
                f"{model}, {count} an item: mean error {100 * np.abs(error).mean():.1f} points, "
                f"bias {100 * error.mean():+.1f}; {held.sum():.0f} of {len(held)} intervals held, "
                f"{100 * width.mean():.1f} points wide",
                flush=True,
            )


if __name__ == "__main__":
    main()
