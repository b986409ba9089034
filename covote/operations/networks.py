"""What the operations that run a network share. Importing this loads no torch."""

from importlib.util import find_spec
from pathlib import Path

from covote.core.errors import InputError
from covote.imaging.likeness import FINGERPRINT_BYTES, Fingerprints, fingerprint
from covote.imaging.loading import load_square
from covote.imaging.threads import ahead
from covote.study.files.manifest import (
    FINGERPRINTS,
    ITEMS,
    existing_files,
    read_fingerprints,
    read_items,
    read_preparation,
)
from covote.study.setup.sources import SourcePicture, unlabelled_sources, with_distinct_names

MAX_PICTURES = 2_000_000  # ImageNet has 1.3 million


def require_torch() -> None:
    if not all(map(find_spec, ("safetensors", "timm", "torch", "torchvision"))):
        raise InputError(
            "The networks need torch, which is not installed. In Covote's folder, run: "
            'pip install ".[ml]"'
        )


def is_study(folder: Path) -> bool:
    return any((folder / name).exists() for name in ("study.db", "study.toml"))


def has_phase_noise(study: Path) -> bool:
    """Of the studies that show central squares, only those with noise have conditions."""
    if not (study / ITEMS).is_file() or not read_preparation(study).crop:
        return False
    return bool((read_items(study)["condition"] != "").any())


def folder_pictures(folder: Path) -> list[SourcePicture]:
    """Named as `covote init` would name them."""
    sources = with_distinct_names(unlabelled_sources(folder, None, []))
    refuse_too_many(len(sources), folder)
    return sources


def refuse_too_many(files: int, folder: Path) -> None:
    if files > MAX_PICTURES:
        raise InputError(
            f"{folder} has {files:,} files, and the limit is {MAX_PICTURES:,}. Take a part of it."
        )


def source_fingerprints(study: Path) -> dict[str, bytes]:
    """The fingerprint of each of a study's images, before any noise."""
    if not (study / FINGERPRINTS).is_file():
        raise InputError(
            f"{study} has no {FINGERPRINTS}, so its pictures cannot be recognised. Name a study "
            "that `covote init` made, or restore the file."
        )
    table = read_fingerprints(study)
    marks = table["digest"] + table["thumbnail"]
    for row in marks.index[~marks.str.fullmatch(f"[0-9a-f]{{{2 * FINGERPRINT_BYTES}}}")]:
        raise InputError(f"{study / FINGERPRINTS}, row {row} is damaged. Restore the file.")
    return dict(zip(table["image"], map(bytes.fromhex, marks), strict=True))


def study_fingerprints(study: Path) -> Fingerprints:
    """Of a study's source pictures, and of the stimuli made from them."""
    sources = source_fingerprints(study).values()
    files = existing_files(read_items(study)["file"], study / ITEMS)
    return Fingerprints.of([*sources, *ahead(lambda file: fingerprint(load_square(file)), files)])
