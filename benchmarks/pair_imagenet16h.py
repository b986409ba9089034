"""Times `covote complementarity` on ImageNet-16H, and sets its figures beside the paper's.

    python benchmarks/pair_imagenet16h.py DATA OUT [more flags for the command]

DATA holds votes.csv, scores.csv and truth.csv, with items named <image>_<noise level>.
OUT must be new for the timing to mean anything, since finished fits are reused.
"""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import pandas as pd
import psutil

# Steyvers et al. 2022, Table S1: d_H at ω = 110 and 125, and VGG-19's b_M at 125.
TABLE_S1 = pd.DataFrame.from_dict(
    {
        "airplane": (3.65, 3.02, -1.59),
        "bear": (2.44, 1.49, 0.13),
        "bicycle": (3.97, 2.95, -0.75),
        "bird": (2.94, 2.26, 1.27),
        "boat": (2.44, 1.73, 0.57),
        "bottle": (2.89, 2.45, 1.01),
        "car": (3.51, 2.98, -0.78),
        "cat": (2.97, 2.25, 0.46),
        "chair": (2.41, 1.77, -0.27),
        "clock": (3.58, 3.25, -0.54),
        "dog": (2.23, 1.46, 1.98),
        "elephant": (3.13, 2.09, -0.91),
        "keyboard": (3.05, 2.34, -0.95),
        "knife": (3.96, 3.19, -1.19),
        "oven": (2.05, 1.73, 0.09),
        "truck": (3.04, 2.39, 1.46),
    },
    orient="index",
    columns=pd.MultiIndex.from_tuples([("d_h", 110), ("d_h", 125), ("bias_m", 125)]),
)


def run(data: Path, out: Path, flags: list[str]) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        votes, path = pd.read_csv(data / "votes.csv"), Path(scratch) / "votes.csv"
        votes.assign(image=votes["item"].str.rpartition("_")[0]).to_csv(path, index=False)
        files = [path, "--scores", data / "scores.csv", "--gold", data / "truth.csv", "--out", out]
        started, peak, seconds = time.monotonic(), 0, {}
        command = psutil.Popen([sys.executable, "-m", "covote", "complementarity", *files, *flags])
        while command.poll() is None:
            with suppress(psutil.Error):
                family = [command, *command.children(recursive=True)]
                peak = max(peak, sum(process.memory_info().rss for process in family))
                seconds |= {process.pid: sum(process.cpu_times()[:2]) for process in family}
            time.sleep(0.5)
    if command.returncode:
        raise subprocess.CalledProcessError(command.returncode, "covote complementarity")
    print(
        f"{time.monotonic() - started:.0f} s on the clock, {sum(seconds.values()):.0f} s of CPU, "
        f"on {os.cpu_count()} cores under a load of {psutil.getloadavg()[2]:.1f}; "
        f"at most {peak / 1e9:.2f} GB in all processes together"
    )


def compare(out: Path) -> None:
    pairs = pd.read_csv(out / "pairs.csv")
    print(pairs.pivot_table("rho", ["variant", "pair"], "condition", margins=True).round(2))
    print(pairs.pivot_table("accuracy", ["variant", "pair", "model"], "condition").round(3))
    ours = pd.read_csv(out / "classes.csv").query("model == 'vgg19'")
    if len(ours):
        ours = ours.pivot_table(["d_h", "bias_m"], "class", "condition")[TABLE_S1.columns]
        both = pd.concat({"covote": ours, "paper": TABLE_S1}, axis=1)
        print(pd.concat([both, both.mean().to_frame("mean").T]).round(2))
        print(ours.corrwith(TABLE_S1).rename("correlation").round(2))


if __name__ == "__main__":
    if len(sys.argv) < 3:
        raise SystemExit(__doc__)
    run(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:])
    compare(Path(sys.argv[2]))
