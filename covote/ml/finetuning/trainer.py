"""The steps of training, and the state that a resumed run needs."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import median

import torch
from torch import nn
from torch.nn.functional import cross_entropy

from covote.imaging.loading import SIDE, Pixels, load_square
from covote.imaging.threads import ahead
from covote.ml.batches import as_batches, half_mirrored, in_batches, with_noise
from covote.ml.devices import Process
from covote.ml.finetuning.pictures import Collection
from covote.ml.finetuning.settings import Schedule, TrainingSettings
from covote.ml.network import Network, class_logits
from covote.ml.scoring import load_input

MAX_GRADIENT = 1.0
RATE_PER_WEIGHT = 0.0015


def suited_rate(network: Network) -> float:
    """A peak rate in proportion to the size of a typical layer's weights.

    Adam's steps ignore that size, and training recipes leave it ten times larger in one published
    network than in another, so no single rate suits them all.
    """
    layers = [weights.detach() for weights in network.body.parameters() if weights.ndim > 1]
    typical = median(weights.square().mean().sqrt().item() for weights in layers)
    return float(f"{RATE_PER_WEIGHT * typical:.2g}")


def start_training(network: nn.Module) -> None:
    """Training mode, except that batch normalisation keeps its published statistics.

    A batch has one noise level, so its own statistics would undo part of the noise: a help that
    the network would come to rely on, and lack when it scores.
    """
    network.train()
    for layer in network.modules():
        if isinstance(layer, nn.BatchNorm1d | nn.BatchNorm2d):
            layer.eval()


class Trainer:
    def __init__(
        self, network: Network, pictures: Collection, settings: TrainingSettings, process: Process
    ) -> None:
        self.network, self.pictures, self.process = network, pictures, process
        self.settings = settings
        self.schedule = Schedule(settings, len(pictures.training), process.count)
        self.step = 0
        self.peak_rate = settings.learning_rate or suited_rate(network)
        self._members = network.outputs_for(pictures.classes)
        device = process.device
        self._optimiser = torch.optim.AdamW(network.parameters(), fused=device.type != "mps")
        self._scaler = torch.GradScaler(device.type, enabled=process.precision == torch.float16)
        self._joined: nn.Module = network
        if process.count > 1:
            self._joined = nn.parallel.DistributedDataParallel(network)

    def steps(self) -> Iterator[torch.Tensor]:
        """Take the remaining steps, and yield each one's loss, still on the device."""
        training = self.pictures.training

        def load(rows: list[int]) -> tuple[list[Pixels], torch.Tensor]:
            pictures = [self._load(training.paths[row]) for row in rows]
            flipped = half_mirrored(pictures) if self.settings.flip else pictures
            return flipped, torch.from_numpy(training.labels[rows])

        for pictures, labels in ahead(load, self._batches_after(self.step)):
            self.step += 1
            # Seeded by the step, so that a resumed run draws what an unbroken one would.
            torch.manual_seed(self.schedule.torch_seed(self.step, self.process.rank))
            order, batches = as_batches(pictures, self.process.device)
            batches = [with_noise(batch, self.schedule.omega(self.step)) for batch in batches]
            yield self.learn(batches, labels[order].to(self.process.device, non_blocking=True))

    def _load(self, path: Path) -> Pixels:
        preparation = self.pictures.preparation
        if self.settings.noise:  # it is added at the stimuli's size, and the network resizes after
            return load_square(path, SIDE, preparation.value_ranges)
        return load_input(path, self.network, preparation)

    def _batches_after(self, step: int) -> Iterator[list[int]]:
        first, done = divmod(step, self.schedule.steps_per_epoch)
        for epoch in range(first, self.settings.epochs):
            yield from self.schedule.batches(epoch, self.process.rank)[done:]
            done = 0

    def learn(self, batches: list[torch.Tensor], labels: torch.Tensor) -> torch.Tensor:
        start_training(self._joined)
        rate = self.peak_rate * self.schedule.share_of_peak_rate(self.step)
        self._optimiser.param_groups[0]["lr"] = rate
        with self.process.autocast():
            outputs = self._joined(*batches)
        loss = cross_entropy(class_logits(outputs, self._members), labels)
        torch.autograd.backward(self._scaler.scale(loss))
        self._scaler.unscale_(self._optimiser)
        nn.utils.clip_grad_norm_(self.network.parameters(), MAX_GRADIENT)
        self._scaler.step(self._optimiser)
        self._scaler.update()
        self._optimiser.zero_grad()
        return loss.detach()

    @torch.no_grad()
    def validate(self) -> list[float]:
        """Accuracy at each level of `validation_noise`, with the same noise every time.

        NaN if the network's outputs are not numbers.
        """
        validation, levels = self.pictures.validation, self.settings.validation_noise()
        device = self.process.device

        def load(rows: Sequence[int]) -> tuple[Sequence[int], list[Pixels]]:
            return rows, [self._load(validation.paths[row]) for row in rows]

        self.network.eval()
        right = torch.zeros(len(levels), device=device)
        batches = list(in_batches(range(len(validation)), self.schedule.batch_size))
        for rows, pictures in ahead(load, self.process.share(batches)):
            torch.manual_seed(self.schedule.torch_seed(0, rows[0]))
            order, clean = as_batches(pictures, device)
            labels = torch.from_numpy(validation.labels[list(rows)][order]).to(device)
            for column, omega in enumerate(levels):
                noisy = [with_noise(batch, omega) for batch in clean]
                with self.process.autocast():
                    logits = class_logits(self.network(*noisy), self._members)
                hits = (logits.argmax(dim=1) == labels).sum()
                right[column] += torch.where(logits.isfinite().all(), hits, torch.nan)
        return [count / len(validation) for count in self.process.total(right).tolist()]

    def state(self) -> dict[str, torch.Tensor]:
        state = {f"network/{key}": value for key, value in self.network.state_dict().items()}
        for number, moments in self._optimiser.state_dict()["state"].items():
            state |= {f"{number}/{key}": value for key, value in moments.items()}
        return state | {"run/step": torch.tensor(self.step)}

    def restore(self, state: dict[str, torch.Tensor]) -> None:
        parts: dict[str, dict[str, torch.Tensor]] = defaultdict(dict)
        for name, value in state.items():
            part, key = name.split("/", 1)
            parts[part][key] = value
        self.step = int(parts.pop("run")["step"])
        self.network.load_state_dict(parts.pop("network"))
        weights = list(self.network.parameters())
        moments = {
            # The fused optimiser takes each moment to be laid out as its weights are.
            int(number): {
                key: torch.empty_like(weights[int(number)]).copy_(value) if value.ndim else value
                for key, value in saved.items()
            }
            for number, saved in parts.items()
        }
        self._optimiser.load_state_dict(self._optimiser.state_dict() | {"state": moments})
