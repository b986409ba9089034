"""Labels a folder from nothing with simulated colleagues, and scores the dataset.

    python -m benchmarks.label_accuracy FOLDER [--answers 600] [--accuracy 0.75] [--seeds 0 1 2]

FOLDER has a subfolder for each class. Its pictures are flattened and renamed, so that no name
tells a class, and the study has no gold.
"""

import argparse
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from covote.imaging.finding import files_under


def covote(*words: object) -> None:
    command = [sys.executable, "-m", "covote", *map(str, words)]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)


def flatten(source: Path, target: Path) -> "pd.Series[str]":
    """Return the class of each new file."""
    target.mkdir()
    files = pd.Series([file for file in files_under(source) if file.parent != source])
    truth = {}
    for number, file in enumerate(files.sample(frac=1, random_state=0)):
        truth[str(shutil.copyfile(file, target / f"{number:05}{file.suffix}"))] = file.parent.name
    return pd.Series(truth, name="label").rename_axis("file")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--answers", type=int, default=600)
    parser.add_argument("--accuracy", type=float, default=0.75)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    options = parser.parse_args()
    with TemporaryDirectory() as temporary:
        photos, fresh, known = (Path(temporary, name) for name in ("photos", "fresh", "truth.csv"))
        (truth := flatten(options.folder, photos)).to_csv(known)
        classes = ",".join(sorted(set(truth)))
        covote("init", fresh, "--unlabelled", photos, "--classes", classes, "--team", "a,b,c")
        covote("embed", fresh)
        for seed in options.seeds:
            study, out = shutil.copytree(fresh, Path(temporary, str(seed))), Path(temporary, "out")
            work = ["--answers", options.answers, "--accuracy", options.accuracy, "--seed", seed]
            covote("rehearse", study, "--participants", 3, "--truth", known, *work)
            covote("dataset", study, "--out", out, "--test-runs")
            labels = pd.read_csv(out / "labels.csv", index_col="file", dtype={"label": str})
            right = labels["label"].reindex(truth.index) == truth
            print(
                f"seed {seed}: {right.mean():.1%} of {len(truth):,} files right, "
                f"{labels['probability'].mean():.1%} stated, from {labels['votes'].sum():,} "
                f"simulated votes on {(labels['votes'] > 0).sum():,} pictures",
                flush=True,
            )


if __name__ == "__main__":
    main()
