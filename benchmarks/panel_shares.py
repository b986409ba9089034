"""Coverage and width of the class shares' intervals, and of prediction sets.

    python -m benchmarks.panel_shares FOLDER [--model vgg19] [--runs 100] [--gold 300]

FOLDER holds votes.csv, scores.csv and truth.csv. Each run draws a sample in which the classes'
shares differ up to tenfold, keeps one random vote an item, and gives random items as gold.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.panel_cases import read_set
from covote.aggregation import Panel


def run(tables, gold_items, rng):
    votes, scores, truth = tables
    classes = truth.unique()
    kept = dict(zip(classes, rng.permutation(np.geomspace(0.1, 1, len(classes))), strict=True))
    truth = truth[rng.random(len(truth)) < truth.map(kept)]
    votes = votes[votes["item"].isin(truth.index)].sample(frac=1, random_state=rng)
    votes, gold = votes.groupby("item").head(1), truth.sample(gold_items, random_state=rng)
    panel = Panel().fit(votes, scores[scores["item"].isin(truth.index)], gold)

    shares, hidden = panel.class_shares_, truth.drop(gold.index)
    actual = truth.value_counts(normalize=True).reindex(shares.index, fill_value=0)
    counted = gold.value_counts(normalize=True).reindex(shares.index, fill_value=0)
    gold_width = 2 * 1.96 * np.sqrt(counted * (1 - counted) / gold_items)
    sets = panel.prediction_sets(0.95).loc[hidden.index]
    return {
        "runs in which the gold was accepted": panel.accuracy_ is not None,
        "shares' intervals that hold": actual.between(shares["low"], shares["high"]).mean(),
        "their width over the gold's own": (shares["high"] - shares["low"]).sum()
        / gold_width.sum(),
        "95% sets that hold": sets.stack()[list(hidden.items())].mean(),
        "classes in a set": sets.sum(axis=1).mean(),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--model", default="vgg19")
    parser.add_argument("--runs", type=int, default=100)
    parser.add_argument("--gold", type=int, default=300)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    votes, scores, truth = read_set(arguments.folder)
    tables = votes, scores[scores["model"] == arguments.model], truth["label"]
    rng = np.random.default_rng(arguments.seed)
    runs = pd.DataFrame(run(tables, arguments.gold, rng) for _ in range(arguments.runs))
    print(runs.mean().round(3).to_string())


if __name__ == "__main__":
    main()
