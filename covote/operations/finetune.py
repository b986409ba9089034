"""Fine-tunes a network on a folder of pictures, less those of some studies. It needs torch."""

import logging
import math
from pathlib import Path

from covote.core.errors import InputError
from covote.core.files import refuse_study_inputs
from covote.imaging.likeness import Fingerprints
from covote.ml.devices import join_processes, memory_advice
from covote.ml.finetuning import run
from covote.ml.finetuning.folder import RunFolder
from covote.ml.finetuning.settings import PAPER_TRAINING_NOISE, TrainingSettings
from covote.operations.networks import has_phase_noise, refuse_too_many, study_fingerprints
from covote.study.setup.sources import class_folders, in_display_order


def default_noise(out: Path, exclude: list[Path]) -> list[int]:
    """Train on pictures like those of the study that is to be scored. A run keeps its own."""
    if begun := RunFolder(out).record():
        return begun.noise
    noisy = [study for study in exclude if has_phase_noise(study)]
    if noisy and (plain := [study for study in exclude if study not in noisy]):
        raise InputError(
            f"{noisy[0]} has phase noise and {plain[0]} has none, so one network will not suit "
            "both. Add --noise 0:130:5 for the first, or --noise off for the second."
        )
    return [*PAPER_TRAINING_NOISE] if noisy else []


def fine_tune(
    images: Path,
    out: Path,
    settings: TrainingSettings,
    exclude: list[Path],
    device: str,
    full_precision: bool,
) -> list[str]:
    """Return the levels that were written. Of several processes, only the leading one does."""
    if not 0 < settings.partial < 1:
        raise InputError(
            f"--partial is a share of an epoch, between 0 and 1, and not {settings.partial}."
        )
    if (rate := settings.learning_rate) is not None and not 0 < rate < math.inf:
        raise InputError(f"--learning-rate must be above 0, such as 0.0001, and not {rate}.")
    if settings.noise:
        settings = settings.model_copy(update={"crop": True})
    refuse_study_inputs(out)
    if out.resolve().is_relative_to(images.resolve()):
        raise InputError(f"{out} is inside {images}, and would pass for a class. Move --out.")
    with join_processes(device, not full_precision) as process, memory_advice():
        if not process.leads:
            logging.getLogger("covote").setLevel(logging.ERROR)
        found = class_folders(images)
        refuse_too_many(sum(map(len, found.values())), images)
        folders = {name: found[name] for name in in_display_order(list(found))}
        excluded = sum(map(study_fingerprints, exclude), Fingerprints.of())
        written = run.finetune(folders, out, settings, excluded, process)
    return written if process.leads else []
