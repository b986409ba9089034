"""A short training of every layer on soft labels, without noise or checkpoints."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn
from torch.nn.functional import cross_entropy

from covote.core.progress import progress
from covote.imaging.loading import Pixels, load_square
from covote.ml.batches import BATCH, ahead, as_batch, in_batches
from covote.ml.finetuning.trainer import MAX_GRADIENT, start_training, suited_rate
from covote.ml.network import Network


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
        return rows, [load_square(pictures[row], network.preprocessing.side) for row in rows]

    torch.manual_seed(seed)
    whole = nn.Sequential(network, head)
    optimiser = torch.optim.AdamW(whole.parameters(), suited_rate(network))
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, len(batches))
    start_training(whole)
    for rows, squares in progress(ahead(load, batches), "Fine-tuning", len(batches)):
        batch = as_batch(squares, network.device)
        batch[::2] = batch[::2].flip(-1)
        wanted = torch.from_numpy(targets[rows]).float().to(network.device)
        torch.autograd.backward(cross_entropy(whole(batch), wanted))
        nn.utils.clip_grad_norm_(whole.parameters(), MAX_GRADIENT)
        optimiser.step()
        optimiser.zero_grad()
        schedule.step()
    whole.eval()
