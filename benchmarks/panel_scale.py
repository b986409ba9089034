"""Time and peak memory of the panel model on large simulated input. Linux and macOS.

    python benchmarks/panel_scale.py [--command] [--turns N]

Each size runs in a process of its own, whose peak includes the interpreter and the input tables.
By default `Panel().fit` is measured; with --command, all of `covote aggregate` on CSV files.
The sizes take turns, so that a busy spell of the machine does not fall on one alone.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

# Votes, classes, workers, models, columns of embeddings. Each item has five votes.
SIZES = [
    (500_000, 16, 1_000, 0, 0),
    (5_000_000, 16, 10_000, 0, 0),
    (500_000, 16, 1_000, 1, 0),
    (5_000_000, 16, 10_000, 1, 0),
    (250_000, 1_000, 1_000, 0, 0),
    (100_000, 1_000, 1_000, 1, 0),
    (25_000, 16, 100, 0, 384),
    (1_000_000, 16, 1_000, 0, 384),
]
VOTES_AN_ITEM = 5


def simulate(votes, classes, workers, models, columns):
    random, items = np.random.default_rng(0), votes // VOTES_AN_ITEM
    ids, names, people = (
        pd.Index([f"{kind}{number}" for number in range(count)])
        for kind, count in (("i", items), ("c", classes), ("w", workers))
    )
    truth = random.integers(classes, size=items)
    item = random.permutation(votes)
    worker = (item % VOTES_AN_ITEM) * (workers // VOTES_AN_ITEM)
    worker += random.integers(workers // VOTES_AN_ITEM, size=votes)
    item //= VOTES_AN_ITEM
    right = random.random(votes) < random.uniform(0.5, 0.95, workers)[worker]
    label = np.where(right, truth[item], random.integers(classes, size=votes))
    tables = {
        "votes": pd.DataFrame({"item": ids[item], "worker": people[worker], "label": names[label]})
    }
    if models:
        values = random.standard_normal((items, classes), np.float32)
        values[np.arange(items), truth] += 3
        np.exp(values, out=values)
        values /= values.sum(axis=1, keepdims=True)
        tables["scores"] = pd.DataFrame(values, ids.rename("item"), names).reset_index()
    if columns:
        values = random.standard_normal((items, columns), np.float32)
        values += 0.2 * random.standard_normal((classes, columns), np.float32)[truth]
        tables["embeddings"] = (
            pd.DataFrame(values, ids.rename("item")).add_prefix("e").reset_index()
        )
    return tables


def fit(folder):
    from covote.aggregation import Panel

    tables = {path.stem: pd.read_parquet(path) for path in folder.glob("*.parquet")}
    start = time.process_time()
    Panel().fit(**tables)
    print(time.process_time() - start)


def write(folder, size, as_csv):
    for name, table in simulate(*size).items():
        if as_csv and name != "embeddings":
            table.to_csv(folder / f"{name}.csv", index=False)
        else:
            table.to_parquet(folder / f"{name}.parquet")


def measure(size, whole_command):
    with tempfile.TemporaryDirectory() as scratch:
        script = [sys.executable, __file__, "--folder", scratch, *["--command"] * whole_command]
        # Apart from this process too, since a child starts with its parent's peak.
        subprocess.run([*script, "--write", *map(str, size)], check=True)
        if whole_command:
            script = [sys.executable, "-m", "covote", "aggregate", "votes.csv", "--no-report"]
            script += ["--out", "out", *["--scores", "scores.csv"] * size[3]]
            script += ["--embeddings", "embeddings.parquet"] * bool(size[4])
        with subprocess.Popen(script, cwd=scratch, stdout=subprocess.PIPE) as child:
            printed = child.stdout.read()
            _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise SystemExit(f"The run at {size} failed.")
    seconds = usage.ru_utime + usage.ru_stime if whole_command else float(printed)
    return seconds, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--command", action="store_true")
    parser.add_argument("--turns", type=int, default=3)
    parser.add_argument("--folder", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("--write", type=int, nargs=5, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.write:
        write(arguments.folder, arguments.write, arguments.command)
    elif arguments.folder:
        fit(arguments.folder)
    else:
        turns = [
            [measure(size, arguments.command) for size in SIZES] for _ in range(arguments.turns)
        ]
        print("Simulated data\n    votes classes workers models columns  CPU s  peak GB")
        for size, (seconds, peaks) in zip(SIZES, np.transpose(turns, (1, 2, 0)), strict=True):
            row = *size, np.median(seconds), peaks.max()
            print("{:9,} {:7,} {:7,} {:6} {:7} {:6.2f} {:8.2f}".format(*row), flush=True)


if __name__ == "__main__":
    main()
