"""Pictures in a folder for each class, as torchvision and Hugging Face's `datasets` load them."""

import re
import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from pathvalidate import sanitize_filename
from PIL import Image

from covote.imaging.decoding import is_deep, opened, orientation_of
from covote.imaging.finding import file_digest, is_lossy
from covote.imaging.loading import load_picture
from covote.imaging.preparation import ValueRanges
from covote.study.setup.inspection import save_stimulus
from covote.study.setup.sources import unused_name

MAX_NAME_BYTES = 200
# Hugging Face takes a folder with such a word in lower case for a split of its own.
_SPLIT_WORD = re.compile(
    r"(?<![^-._ 0-9])(validation|valid|dev|val|test|testing|eval|evaluation)(?![^-._ 0-9])"
)


def safe_names(names: Iterable[str]) -> list[str]:
    """Distinct names that every system takes, and that no loader passes over as hidden."""
    taken: set[str] = set()
    visible = (name.lstrip("._ ") for name in names)
    valid = (sanitize_filename(name, "_", max_len=MAX_NAME_BYTES) for name in visible)
    return [unused_name(name.lstrip("_") or "unnamed", taken) for name in valid]


def folder_names(classes: list[str]) -> dict[str, str]:
    plain = (_SPLIT_WORD.sub(lambda word: word[0].title(), name) for name in safe_names(classes))
    return dict(zip(classes, plain, strict=True))


def is_unchanged(source: Path, digest: str) -> bool:
    with suppress(OSError):
        return file_digest(source) == digest
    return False


def copy_picture(source: Path, folder: Path, name: str, ranges: ValueRanges) -> Path:
    """The file itself if the loaders see in it what people saw, and else an upright 8-bit copy."""
    folder.mkdir(parents=True, exist_ok=True)
    if _loads_as_it_is(source):
        return shutil.copyfile(source, folder / f"{name}{source.suffix.lower()}")
    target = folder / f"{name}{'.jpg' if is_lossy(source) else '.png'}"
    save_stimulus(load_picture(source, ranges=ranges), target)
    return target


def _loads_as_it_is(path: Path) -> bool:
    """torchvision turns no picture upright, and clips values beyond 8 bits."""
    if path.suffix.lower() not in (".jpg", ".jpeg", ".png") or is_deep(path):
        return False
    with opened(path) as stored:
        if isinstance(stored, Image.Image):
            return stored.format in ("JPEG", "MPO") and orientation_of(stored) == 1
        return path.suffix.lower() == ".png"
