"""The votes an item that asking by `priority` needs to reach an accuracy, on replayed real votes.

    python benchmarks/adaptive_cost.py FOLDER vgg19=0.9083 alexnet=0.8936 [--gold 0.25]

FOLDER holds ImageNet-16H as votes.csv, scores.csv and truth.csv, whose column `gold` marks a
quarter of the items. Gold items get one vote first, which counts. Each round then buys the next
recorded vote for a twentieth of the items. The model may be "none".
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from recorded import read_recorded, with_model

from covote.adaptive.subsets import Mask, with_votes
from covote.aggregation.evidence import NONE, Evidence, turns
from covote.aggregation.panel.fit import PanelFit


def votes_needed(whole: Evidence, is_gold: Mask, scored: Mask, target: float) -> float:
    item, items = whole.votes.item, len(whole.items)
    turn, available = turns(item), np.bincount(item)
    known, bought = replace(whole, gold=np.where(is_gold, whole.gold, NONE)), is_gold.astype(int)
    while (askable := np.flatnonzero((bought < available) & ~is_gold)).size:
        # As with a file of votes, an item's noise level is known once it has one.
        seen = replace(known, condition=np.where(bought > 0, known.condition, NONE))
        posterior = PanelFit(with_votes(seen, turn < bought[item]))
        if (posterior.label == whole.gold)[scored].mean() >= target:
            return bought.mean()
        bought[askable[np.argsort(-posterior.priority[askable], kind="stable")[: items // 20]]] += 1
    return np.inf


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("targets", nargs="+", metavar="MODEL=ACCURACY")
    parser.add_argument("--gold", type=float, nargs="+", default=[0.25], help="at most 0.25")
    options = parser.parse_args()
    whole = read_recorded(options.folder)
    marks = pd.read_csv(options.folder / "truth.csv", index_col="item")["gold"]
    marked = marks[whole.items].to_numpy() == 1
    images = np.random.default_rng(0).permutation(np.unique(whole.image[marked]))
    for share in options.gold:
        is_gold = np.isin(whole.image, images[: round(share * (whole.image.max() + 1))])
        for model, _, target in (pair.partition("=") for pair in options.targets):
            needed = votes_needed(with_model(whole, model), is_gold, ~marked, float(target))
            print(f"{model}, {is_gold.mean():.0%} gold: {needed:.2f} votes an item for {target}")


if __name__ == "__main__":
    main()
