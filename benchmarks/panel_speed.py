"""Time `Panel().fit` beside crowd-kit's Dawid-Skene and cleanlab's CROWDLAB, in one process.

    python benchmarks/panel_speed.py FOLDER

FOLDER holds votes.csv and scores.csv. Needs crowd-kit and cleanlab. The contenders take turns, and
each is given its input in its own format, prepared outside the timing.
"""

import argparse
import time
from pathlib import Path

import pandas as pd
from cleanlab.multiannotator import get_label_quality_multiannotator
from crowdkit.aggregation import DawidSkene

from covote.aggregation import Panel


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--turns", type=int, default=7)
    arguments = parser.parse_args()
    text = dict.fromkeys(("item", "worker", "label"), str)
    votes = pd.read_csv(arguments.folder / "votes.csv", dtype=text)
    scores = pd.read_csv(arguments.folder / "scores.csv", dtype=text)

    tasks = votes.rename(columns={"item": "task"})[["task", "worker", "label"]]
    mean = scores.drop(columns="model").groupby("item").mean()
    coded = votes.assign(label=mean.columns.get_indexer(votes["label"]))
    wide = coded.pivot(index="item", columns="worker", values="label")
    probabilities = mean.loc[wide.index].to_numpy()
    contenders = {
        "Panel": lambda: Panel().fit(votes, scores),
        "Dawid-Skene": lambda: DawidSkene(n_iter=100).fit(tasks),
        "CROWDLAB": lambda: get_label_quality_multiannotator(
            wide,
            probabilities,
            calibrate_probs=True,
            return_detailed_quality=False,
            return_annotator_stats=False,
            verbose=False,
        ),
    }
    seconds = {name: [] for name in contenders}
    for _ in range(arguments.turns):
        for name, fit in contenders.items():
            start = time.process_time()
            fit()
            seconds[name].append(time.process_time() - start)
    median = pd.DataFrame(seconds).median()
    print(f"{len(votes):,} votes, {scores['model'].nunique()} models; median CPU time")
    for name, taken in median.items():
        print(f"{name:12} {taken:6.3f} s  {taken / median['Panel']:5.1f} times Panel's")


if __name__ == "__main__":
    main()
