"""The files in a folder of pictures."""

import hashlib
from collections.abc import Iterator
from pathlib import Path

from covote.core.errors import InputError

SYSTEM_FILES = {"thumbs.db", "desktop.ini", "__macosx", "@eadir", "icon\r"}
_LOSSY = {".jpg", ".jpeg", ".jfif", ".heic", ".heif", ".avif", ".webp"}


def visible_entries(folder: Path) -> list[Path]:
    """The folder's files and folders in name order, less what operating systems leave there."""
    if not folder.is_dir():
        problem = "is a file" if folder.exists() else "does not exist"
        raise InputError(f"{folder} {problem}. Name a folder of pictures.")
    return sorted(
        entry
        for entry in folder.iterdir()
        if not entry.name.startswith(".") and entry.name.lower() not in SYSTEM_FILES
    )


def files_under(folder: Path) -> list[Path]:
    """Every visible file in the folder and below it."""
    return list(_walk(folder, ()))


def _walk(folder: Path, above: tuple[Path, ...]) -> Iterator[Path]:
    if (real := folder.resolve()) in above:
        return  # a link back to a folder that is being read
    for entry in visible_entries(folder):
        yield from _walk(entry, (*above, real)) if entry.is_dir() else [entry]


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def is_lossy(path: Path) -> bool:
    """Whether its name says that it is in one of the formats for photographs."""
    return path.suffix.lower() in _LOSSY
