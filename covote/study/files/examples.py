"""The example pictures of each class, in a folder of its name."""

import re
from collections.abc import Sequence
from pathlib import Path

from covote.core.spelling import class_key

EXAMPLES = "examples"
MAX_EXAMPLES = 6  # of a class
SUFFIXES = (".jpg", ".jpeg", ".png", ".webp", ".gif", ".bmp", ".tif", ".tiff", ".heic", ".avif")


def example_folders(study_folder: Path, classes: Sequence[str]) -> dict[str, Path]:
    """By class. A folder's name may differ in case, and in what stands between its words."""
    folders = sorted(path for path in (study_folder / EXAMPLES).glob("[!.]*") if path.is_dir())
    exact = {class_key(folder.name): folder for folder in folders}
    taken = {exact.get(class_key(name)) for name in classes}
    loose = {_words(folder.name): folder for folder in folders if folder not in taken}
    found = {name: exact.get(class_key(name)) or loose.get(_words(name)) for name in classes}
    return {name: folder for name, folder in found.items() if folder}


def example_files(folder: Path) -> list[Path]:
    files = sorted(path for path in folder.glob("[!.]*") if path.suffix.lower() in SUFFIXES)
    return files[:MAX_EXAMPLES]


def _words(name: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", class_key(name)))
