"""A run's folder: what it was started with, and the state from which it resumes."""

import re
from dataclasses import dataclass
from pathlib import Path

import torch

from covote.core.errors import InputError
from covote.core.files import whole_file
from covote.imaging.finding import visible_entries
from covote.ml.checkpoints import RUN, epoch_level, read_json, read_tensors, write_tensors
from covote.ml.finetuning.history import History
from covote.ml.finetuning.settings import TrainingSettings
from covote.ml.finetuning.trainer import Trainer

_RESUME = "resume.safetensors"


class RunRecord(TrainingSettings, frozen=True):
    """All that must stay the same for a run to resume."""

    processes: int
    pictures: str


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @property
    def name(self) -> str:
        """What its score files are called, before the @ that sets off their level."""
        return re.sub(r"[@:\\]", "-", self.path.resolve().name).lstrip(".")

    def has_finished(self, settings: TrainingSettings) -> bool:
        return (self.path / epoch_level(settings.epochs)).is_dir()

    def record(self) -> RunRecord | None:
        """None unless a run has begun here."""
        return read_json(self.path / RUN, RunRecord) if (self.path / RUN).is_file() else None

    def as_begun(self, settings: TrainingSettings) -> TrainingSettings:
        """A run that did not record `crop` took central squares, and goes on with them."""
        if (begun := self.record()) and "crop" not in begun.model_fields_set:
            return settings.model_copy(update={"crop": True})
        return settings

    def refuse_other_work(self, wanted: TrainingSettings) -> None:
        """Pass only a new folder, an empty one, or one of a run that agrees with `wanted`."""
        if not (begun := self.record()):
            if self.path.exists() and (self.path.is_file() or visible_entries(self.path)):
                raise InputError(
                    f"{self.path} already exists and is not empty. Choose a new --out."
                )
            return
        before = begun.model_dump()
        changes = [
            f"other {key}" if key in ("pictures", "noise") else f"{key} {before[key]}, not {value}"
            for key, value in wanted.model_dump().items()
            if before[key] != value
        ]
        if changes:
            raise InputError(
                f"{self.path} holds a run with {'; '.join(changes)}. To resume it, repeat its "
                "command on the same pictures. To start another, choose a new --out."
            )

    def begin(self, record: RunRecord) -> None:
        if not (self.path / RUN).is_file():
            with whole_file(self.path / RUN) as draft:
                draft.write_text(record.model_dump_json(indent=2), "utf-8")

    def save(self, trainer: Trainer, history: History) -> None:
        # In the same file as the weights, so that the two cannot be a step apart.
        text = torch.frombuffer(bytearray(history.model_dump_json(), "utf-8"), dtype=torch.uint8)
        with whole_file(self.path / _RESUME) as draft:
            write_tensors(trainer.state() | {"history": text}, draft)

    def resume(self, trainer: Trainer) -> History:
        """Put the trainer where the run stopped, if it got anywhere."""
        if not (self.path / _RESUME).exists():
            return History()
        state = read_tensors(self.path / _RESUME)
        history = History.model_validate_json(state.pop("history").numpy().tobytes())
        trainer.restore(state)
        return history

    def finish(self) -> None:
        (self.path / _RESUME).unlink(missing_ok=True)
