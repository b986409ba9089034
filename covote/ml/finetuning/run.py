"""A whole run: read the pictures, train, validate, and keep the paper's levels."""

import logging
import math
from pathlib import Path
from time import monotonic

import torch

from covote.core.errors import InputError, counted
from covote.core.progress import progress
from covote.imaging.likeness import Fingerprints
from covote.ml.checkpoints import load_network, save_checkpoint
from covote.ml.devices import Process
from covote.ml.finetuning.folder import RunFolder, RunRecord
from covote.ml.finetuning.history import EpochAccuracy, History, noise_name, write_history
from covote.ml.finetuning.pictures import collect
from covote.ml.finetuning.settings import TrainingSettings
from covote.ml.finetuning.start import prepare
from covote.ml.finetuning.trainer import Trainer

SAVE_SECONDS = 60
# Reading the loss makes a GPU wait, so it is read only now and then.
LOSS_STEPS = 10
# Guessing among ImageNet's 1,000 classes costs 7.
DIVERGED_LOSS = 50

log = logging.getLogger(__name__)


def finetune(
    folders: dict[str, list[Path]],
    out: Path,
    settings: TrainingSettings,
    excluded: Fingerprints,
    process: Process,
) -> list[str]:
    """Start or resume the run in `out`, on the files of each class. Return its levels."""
    folder = RunFolder(out)
    if Path(settings.model).resolve() == out.resolve():
        raise InputError(f"--model and --out both name {out}. Choose another --out.")
    settings = folder.as_begun(settings)
    folder.refuse_other_work(settings)
    network = load_network(settings.model)
    if seen := int(excluded.among(network.seen).sum()):
        log.warning(
            "Warning: %s has already seen %s to exclude.", network.name, counted(seen, "picture")
        )
    pictures = collect(folders, excluded, settings.seed, process, settings.crop)
    record = RunRecord(**settings.model_dump(), processes=process.count, pictures=pictures.digest())
    folder.refuse_other_work(record)
    network.place_on(process.device)
    inherited = network.seen
    prepare(network, pictures, settings)
    trainer = Trainer(network, pictures, settings, process)
    if not folder.has_finished(settings):
        history = folder.resume(trainer)
        process.wait_for_all()  # to have read the folder before anything in it changes
        if process.leads:
            folder.begin(record)
        _Run(trainer, folder, history, inherited).complete()
    else:
        log.warning("This run has finished already.")
    if process.leads:
        folder.finish()
    return list(trainer.schedule.levels().values())


class _Run:
    def __init__(
        self, trainer: Trainer, folder: RunFolder, history: History, inherited: Fingerprints
    ) -> None:
        self.trainer, self.folder, self.history = trainer, folder, history
        self.process, self.schedule = trainer.process, trainer.schedule
        self.inherited = inherited
        self.saved_at = monotonic()

    @property
    def epoch(self) -> float:
        return self.trainer.step / self.schedule.steps_per_epoch

    def complete(self) -> None:
        trainer, levels = self.trainer, self.schedule.levels()
        self._announce()
        if trainer.step == 0:
            self._measure(levels[0])
        steps = trainer.steps()
        remaining = self.schedule.steps - trainer.step
        losses = []
        for loss in progress(steps, "Training", remaining) if self.process.leads else steps:
            losses.append(loss)
            milestone = trainer.step in levels or self.epoch.is_integer()
            if not milestone and len(losses) < LOSS_STEPS:
                continue
            mean = self.process.total(torch.stack(losses).mean()).item() / self.process.count
            losses.clear()
            if not mean < DIVERGED_LOSS:
                raise self._diverged(f"the loss is {mean:.3g}")
            self.history.losses.append((self.epoch, mean))
            if milestone:
                self._measure(levels.get(trainer.step, ""))
            due = milestone or monotonic() - self.saved_at > SAVE_SECONDS
            if due and self.process.leads and trainer.step < self.schedule.steps:
                self.folder.save(trainer, self.history)
                self.saved_at = monotonic()
        if self.history.mean_accuracy(self.epoch) < self.history.mean_accuracy(0):
            log.warning(
                "Warning: validation accuracy fell. Try a --learning-rate below %g.",
                trainer.peak_rate,
            )

    def _announce(self) -> None:
        pictures, process = self.trainer.pictures, self.process
        log.warning(
            "%s in %s, and %s held out; %s.\n%s at a peak rate of %g, on %s in %s, %s.",
            counted(len(pictures.training), "picture"),
            counted(len(pictures.classes), "class", "classes"),
            f"{len(pictures.validation):,}",
            "grey, under phase noise" if self.trainer.settings.noise else "without noise",
            counted(self.schedule.steps, "step"),
            self.trainer.peak_rate,
            process.device.type,
            str(process.precision).removeprefix("torch."),
            counted(process.count, "process", "processes"),
        )
        if self.trainer.step:
            log.warning("Resuming after step %s.", f"{self.trainer.step:,}")

    def _measure(self, level: str) -> None:
        """Validate, and keep a checkpoint if this step is a level."""
        trainer, settings = self.trainer, self.trainer.settings
        accuracies = dict(zip(settings.validation_noise(), trainer.validate(), strict=True))
        if any(map(math.isnan, accuracies.values())):
            raise self._diverged("the outputs are not numbers")
        held_out = len(trainer.pictures.validation)
        self.history.accuracies += [
            EpochAccuracy(
                epoch=self.epoch, level=level, noise=noise, accuracy=share, pictures=held_out
            )
            for noise, share in accuracies.items()
        ]
        if not self.process.leads:
            return
        figures = ", ".join(f"{share:.0%} at {noise_name(at)}" for at, share in accuracies.items())
        log.warning("%s: %s", level or f"epoch-{self.epoch:.0f}", figures)
        network = trainer.network
        write_history(
            self.history, self.folder.path, f"{self.folder.name}, from {network.base_model}"
        )
        if level:
            network.name = f"{self.folder.name}@{level}"
            network.seen = self.inherited
            if trainer.step or not network.gives_imagenet:
                network.seen += trainer.pictures.training.fingerprints
            noise = settings.noise if trainer.step else []
            save_checkpoint(network, self.folder.path / level, noise, settings.seed)

    def _diverged(self, sign: str) -> InputError:
        return InputError(
            f"Training diverged by step {self.trainer.step:,}: {sign}. Start again in a new --out "
            f"with a --learning-rate below {self.trainer.peak_rate:g}."
        )
