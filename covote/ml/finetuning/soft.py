"""A short training of every layer on soft labels, without noise or checkpoints."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn
from torch.nn.functional import cross_entropy

from covote.core.progress import progress
from covote.imaging.loading import Pixels
from covote.imaging.preparation import Preparation
from covote.imaging.threads import ahead
from covote.ml.batches import BATCH, as_batches, half_mirrored, in_batches
from covote.ml.finetuning.trainer import MAX_GRADIENT, start_training, suited_rate
from covote.ml.network import Network
from covote.ml.scoring import load_input


def train_on_soft_labels(
    network: Network,
    head: nn.Linear,
    pictures: Sequence[Path],
    targets: NDArray[np.float64],
    epochs: int,
    seed: int,
) -> None:
    """`targets` is (picture, class). A row's sum is its weight, and a row of zeros is left out."""
    rng, taught = np.random.default_rng(seed), np.flatnonzero(targets.any(axis=1))
    batches = [
        list(rows)
        for _ in range(epochs)
        for rows in in_batches(rng.permutation(taught).tolist(), BATCH)
    ]

    def load(rows: list[int]) -> tuple[list[int], list[Pixels]]:
        return rows, half_mirrored(
            [load_input(pictures[row], network, Preparation()) for row in rows]
        )

    torch.manual_seed(seed)
    whole = nn.Sequential(network, head)
    optimiser = torch.optim.AdamW(whole.parameters(), suited_rate(network))
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, len(batches))
    start_training(whole)
    for rows, inputs in progress(ahead(load, batches), "Fine-tuning", len(batches)):
        order, shaped = as_batches(inputs, network.device)
        wanted = torch.from_numpy(targets[rows][order]).float().to(network.device)
        torch.autograd.backward(cross_entropy(head(network(*shaped)), wanted))
        nn.utils.clip_grad_norm_(whole.parameters(), MAX_GRADIENT)
        optimiser.step()
        optimiser.zero_grad()
        schedule.step()
    whole.eval()
