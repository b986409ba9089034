"""Files and folders that appear whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from covote.core.errors import InputError


def _draft_beside(target: Path) -> Path:
    # Beside the target, because a rename is atomic only within one file system.
    target = target.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    return target.with_name(f".{secrets.token_hex(4)}-{target.name}")


@contextmanager
def whole_file(target: Path) -> Iterator[Path]:
    """Yield a path to write to; it replaces `target` only if the block succeeds."""
    draft = _draft_beside(target)
    try:
        yield draft
        with draft.open("r+b") as written:
            os.fsync(written.fileno())
        draft.replace(target.resolve())  # so that a link stays a link
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def new_folder(target: Path) -> Iterator[Path]:
    """Yield a folder to fill; it becomes `target`, which must be absent or empty."""
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise InputError(f"{target} already exists and is not empty. Choose a new folder.")
    with output_folder(target) as draft:
        yield draft


@contextmanager
def output_folder(target: Path) -> Iterator[Path]:
    """Yield a folder to fill; its files move into `target` only once all are written."""
    if target.exists() and not target.is_dir():
        raise InputError(f"{target} is a file, but the output is a folder. Choose another name.")
    existed = target.exists()
    draft = _draft_beside(target / "draft" if existed else target)
    draft.mkdir()
    try:
        yield draft
        if existed:
            for source in sorted(path for path in draft.rglob("*") if path.is_file()):
                destination = target / source.relative_to(draft)
                destination.parent.mkdir(parents=True, exist_ok=True)
                source.replace(destination)
        else:
            draft.rename(target.resolve())
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def read_text(path: Path) -> str:
    """Read a file that a person edits. Notepad's byte-order mark is dropped."""
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it again as UTF-8.") from None
