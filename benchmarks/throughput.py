"""Training and scoring against the bare network, and peak memory against the number of pictures.

    python benchmarks/throughput.py speed PHOTOS [--model resnet18]
    python benchmarks/throughput.py memory PHOTOS [--sizes 1000 8000]

PHOTOS has a folder for each class. `memory` needs Linux. It uses a very small network with random
weights, which is quick and hides no growth.
"""

import argparse
import os
import subprocess
import sys
import time
from collections.abc import Callable
from copy import deepcopy
from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch

from covote.imaging.likeness import Fingerprints
from covote.ml.checkpoints import load_network, save_checkpoint
from covote.ml.devices import Process, join_processes, memory_format
from covote.ml.finetuning.pictures import collect
from covote.ml.finetuning.settings import TrainingSettings
from covote.ml.finetuning.start import prepare
from covote.ml.finetuning.trainer import Trainer, start_training
from covote.ml.network import Network
from covote.ml.scoring import Reading, score_pictures
from covote.study.setup.sources import class_folders


def speed(options: argparse.Namespace, process: Process) -> None:
    settings = TrainingSettings(
        model=options.model,
        epochs=1,
        noise=list(range(0, 131, 5)),
        batch_size=options.batch_size,
        learning_rate=1e-4,
        partial=0.5,
        new_head=False,
        flip=True,
        seed=0,
    )
    everything = collect(class_folders(options.photos), Fingerprints.of(), 0, process, crop=True)
    count = options.batches * options.batch_size
    if count > len(everything.training):
        sys.exit(f"A round takes {count} training pictures. Lower --batches.")
    sample = everything.training.only(
        np.random.default_rng(0).permutation(len(everything.training)) < count
    )
    pictures = replace(everything, training=sample)
    network = load_network(options.model)
    network.place_on(process.device)
    prepare(network, everything, settings)
    network.seen += everything.training.fingerprints  # so that scoring looks for leaks, too
    trainer = Trainer(network, pictures, settings, process)

    # The same layers, precision, memory format and optimiser, and nothing else.
    bare = deepcopy(torch.nn.Sequential(network.body, network.head))
    optimiser = torch.optim.AdamW(bare.parameters(), 1e-4, fused=process.device.type != "mps")
    side = network.preprocessing.side
    ready = torch.randn(options.batch_size, 3, side, side, device=process.device)
    ready = ready.contiguous(memory_format=memory_format(process.device))
    labels = torch.randint(2, (options.batch_size,), device=process.device)

    def train_bare() -> None:
        start_training(bare)
        for _ in range(options.batches):
            with process.autocast():
                loss = torch.nn.functional.cross_entropy(bare(ready), labels)
            torch.autograd.backward(loss)
            optimiser.step()
            optimiser.zero_grad()

    def train() -> None:
        trainer.step = 0
        list(trainer.steps())

    @torch.no_grad()
    def score_bare() -> None:
        bare.eval()
        for _ in range(options.batches):
            bare(ready)

    def score() -> None:
        reading = Reading(pictures.preparation, batch_size=options.batch_size)
        score_pictures(network, sample.paths, pictures.classes, reading)

    print(f"{options.model}, {process.device}, {torch.get_num_threads()} thread(s)")
    for name, pair in {"training": (train_bare, train), "scoring": (score_bare, score)}.items():
        # Turn about, so that a busy machine slows both alike. The first round warms up.
        rounds = [[timed(work, process) for work in pair] for _ in range(options.rounds + 1)]
        seconds = np.array(rounds[1:])  # (round, bare or whole, clock)
        for clock, taken in zip(("wall", "CPU"), np.moveaxis(seconds, 2, 0), strict=True):
            alone, whole = count / taken.mean(axis=0)
            shares = taken[:, 0] / taken[:, 1]
            print(
                f"{name}, {clock} time: bare {alone:.1f} pictures/s, Covote {whole:.1f}: "
                f"{whole / alone:.0%} (rounds {shares.min():.0%} to {shares.max():.0%})"
            )


def timed(work: Callable[[], None], process: Process) -> tuple[float, float]:
    """Wall and CPU seconds. The second includes the threads that decode."""
    wall, cpu = time.perf_counter(), time.process_time()
    work()
    getattr(torch, process.device.type).synchronize()
    return time.perf_counter() - wall, time.process_time() - cpu


def memory(options: argparse.Namespace) -> None:
    """Whole commands, on folders of links that repeat the photos."""
    folders = class_folders(options.photos)
    for size in options.sizes:
        with TemporaryDirectory() as temporary:
            photos, run = Path(temporary, "photos"), Path(temporary, "run")
            for name, files in folders.items():
                (photos / name).mkdir(parents=True)
                for number, file in enumerate(islice(cycle(files), size // len(folders))):
                    (photos / name / f"{number}{file.suffix}").symlink_to(file.resolve())
            tiny = Path(temporary, "tiny")
            save_checkpoint(Network("test_resnet", pretrained=False), tiny, [], 0)
            training = peak_megabytes(
                "finetune",
                "--images",
                photos,
                "--model",
                tiny,
                "--epochs=1",
                "--noise=0:130:5",
                "--out",
                run,
            )
            scoring = peak_megabytes("score", photos, "--model", run, "--out", run / "scores.csv")
        print(f"{size:,} pictures: finetune {training:,.0f} MB, score {scoring:,.0f} MB")


def peak_megabytes(*arguments: object) -> float:
    command = [sys.executable, "-m", "covote", *map(str, arguments)]
    _, status, usage = os.wait4(subprocess.Popen(command, stdout=sys.stderr).pid, 0)
    if status:
        sys.exit(f"Failed: {' '.join(command)}")
    return usage.ru_maxrss / 1024


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=["speed", "memory"])
    parser.add_argument("photos", type=Path)
    parser.add_argument("--model", default="resnet18")
    parser.add_argument("--batch-size", type=int, default=16)
    parser.add_argument("--batches", type=int, default=8, help="in a round")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--sizes", type=int, nargs="+", default=[1000, 8000])
    chosen = parser.parse_args()
    if chosen.measure == "memory":
        memory(chosen)
    else:
        with join_processes() as only:
            speed(chosen, only)
