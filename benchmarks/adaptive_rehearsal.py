"""Rehearses a study over HTTP, balanced and adaptive, and scores the items whose class was hidden.

    python -m benchmarks.adaptive_rehearsal STUDY [--gold 0.2] [--share 0.5]

STUDY is all gold and has scores. It is left unchanged. The adaptive study gets that share of the
balanced one's answers. The participants are simulated.
"""

import argparse
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from covote.aggregation import Panel
from covote.operations.inputs import read_inputs
from covote.study.files import manifest
from covote.study.folder import open_study
from covote.study.setup.create import copy_study
from tests.studies import set_options


def rehearse(folder: Path, finishers: int, hidden: pd.Series, truth: Path, seed: int) -> None:
    flags = ["--participants", finishers, "--truth", truth, "--seed", seed]
    subprocess.run(
        [sys.executable, "-m", "covote", "rehearse", folder, *map(str, flags)], check=True
    )
    evidence = read_inputs(folder, None, None, test_runs=True).evidence
    right = Panel().fit_evidence(evidence).labels_[hidden.index] == hidden
    print(
        f"{folder.name}: {right.mean():.1%} right from {len(evidence.votes):,} answers", flush=True
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", type=Path)
    parser.add_argument("--gold", type=float, default=0.2)
    parser.add_argument("--share", type=float, default=0.5)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    truth_file = options.study / manifest.GOLD
    truth = pd.read_csv(truth_file, dtype=str, index_col="item")["label"]
    image = manifest.read_items(options.study).set_index("item")["image"][truth.index]
    known = image.isin(image.drop_duplicates().sample(frac=options.gold, random_state=options.seed))
    with TemporaryDirectory() as temporary, open_study(options.study) as original:
        for allocation, share in (("adaptive", options.share), ("balanced", 1)):
            plan, _ = copy_study(original, folder := Path(temporary, allocation))
            shutil.copytree(original.scores, folder / "scores", dirs_exist_ok=True)
            truth[known].to_csv(folder / manifest.GOLD)
            finishers = int(share * plan.finishers)
            if allocation == "adaptive":
                set_options(folder, "design", allocation=allocation)
                set_options(folder, "adaptive", budget_answers=finishers * plan.trials)
            rehearse(folder, finishers, truth[~known], truth_file, options.seed)


if __name__ == "__main__":
    main()
