"""What a run was asked to do, and the steps that follow from it."""

from dataclasses import dataclass
from math import ceil

import numpy as np
from pydantic import BaseModel

from covote.ml.checkpoints import epoch_level

WARM_UP = 0.1
PAPER_TRAINING_NOISE = range(0, 131, 5)
_PAPER_LEVELS = [0, 80, 95, 110, 125]


class TrainingSettings(BaseModel, frozen=True):
    """Each is the option of `covote finetune` with the same name."""

    model: str
    epochs: int
    noise: list[int]
    batch_size: int
    learning_rate: float | None
    partial: float
    new_head: bool
    flip: bool
    seed: int
    crop: bool = True  # as in every run that did not record it; noise needs it too

    def validation_noise(self) -> list[int | None]:
        """The paper's levels if training has them; else up to five of training's, evenly spread."""
        if set(_PAPER_LEVELS) <= set(self.noise):
            return [*_PAPER_LEVELS]
        if not self.noise:
            return [None]
        picks = np.linspace(0, len(self.noise) - 1, 5).round().astype(int)
        return [self.noise[pick] for pick in np.unique(picks)]


@dataclass(frozen=True)
class Schedule:
    """Steps count from 1, so step 0 is the untuned network. Each depends on its number alone."""

    settings: TrainingSettings
    pictures: int
    processes: int

    @property
    def batch_size(self) -> int:
        """For each process."""
        return min(self.settings.batch_size, ceil(self.pictures / self.processes))

    @property
    def steps_per_epoch(self) -> int:
        return ceil(self.pictures / (self.batch_size * self.processes))

    @property
    def steps(self) -> int:
        return self.settings.epochs * self.steps_per_epoch

    def levels(self) -> dict[int, str]:
        """The checkpoints to keep, by step. An epoch of one step has no part."""
        epoch = self.steps_per_epoch
        partial = min(ceil(self.settings.partial * epoch), epoch - 1)
        levels = {partial: "partial"} | {0: "untuned", epoch: epoch_level(1)}
        return dict(sorted((levels | {self.steps: epoch_level(self.settings.epochs)}).items()))

    def batches(self, epoch: int, rank: int) -> list[list[int]]:
        """One process's rows for each step of an epoch. The last batch is filled from the first."""
        order = np.random.default_rng([self.settings.seed, 0, epoch]).permutation(self.pictures)
        shape = (self.steps_per_epoch, self.processes, self.batch_size)
        rows: list[list[int]] = np.resize(order, shape)[:, rank].tolist()
        return rows

    def omega(self, step: int) -> int | None:
        """One level for the whole batch, in every process."""
        levels = self.settings.noise
        draw = np.random.default_rng([self.settings.seed, 1, step])
        return int(draw.choice(levels)) if levels else None

    def torch_seed(self, step: int, rank: int) -> int:
        return int(np.random.default_rng([self.settings.seed, 2, step, rank]).integers(2**63))

    def share_of_peak_rate(self, step: int) -> float:
        """Rises over the first tenth of the run, then falls in a straight line."""
        rising = ceil(WARM_UP * self.steps)
        return min(step / rising, (self.steps + 1 - step) / (self.steps + 1 - rising))
