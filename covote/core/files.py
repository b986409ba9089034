"""Files and folders that appear whole or not at all, and never at the cost of a user's own.

`output_folder` and `output_file` write where a user points. They replace only what Covote wrote
and nobody has changed. `whole_file` and `whole_folder` are for Covote's own working files.
"""

import glob
import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from covote.core.authorship import Authorship
from covote.core.errors import InputError

_DRAFT = "draft"
_ANY_DRAFT = "." + "[0-9a-f]" * 8 + "-"
# Every table in these folders of a study is read as input.
_STUDY_INPUTS = ("scores", "embeddings", "stimuli")


@contextmanager
def whole_file(target: Path, *, private: bool = False) -> Iterator[Path]:
    """Yield a path to write to; it replaces `target` only if the block succeeds.

    A `private` file is for its owner's eyes alone, from its first byte. One that was so stays so.
    """
    draft = _draft_beside(target)
    try:
        if private or _is_private(target):
            draft.touch(0o600)
        yield draft
        with draft.open("r+b") as written:
            os.fsync(written.fileno())
        draft.replace(target.resolve())  # so that a link stays a link
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def whole_folder(target: Path) -> Iterator[Path]:
    """Yield a folder to fill; its files move into `target` only once all are written."""
    if target.exists() and not target.is_dir():
        raise InputError(f"{target} is a file, but the output is a folder. Choose another name.")
    with _draft_folder(target / _DRAFT if target.exists() else target) as draft:
        yield draft
        _move(draft, target.resolve())


@contextmanager
def new_folder(target: Path) -> Iterator[Path]:
    """Like `whole_folder`, for a `target` that must be absent or empty."""

    def refuse_if_used() -> None:
        drafts = set(target.glob(f"{_ANY_DRAFT}{_DRAFT}*"))
        if target.exists() and (not target.is_dir() or set(target.iterdir()) - drafts):
            raise InputError(f"{target} already exists and is not empty. Choose a new folder.")

    refuse_if_used()
    with whole_folder(target) as draft:
        yield draft
        refuse_if_used()


@contextmanager
def output_folder(target: Path, names: Iterable[str] = ()) -> Iterator[Path]:
    """Like `whole_folder`, for results. Give the files' `names` to be refused before the work."""
    refuse_study_inputs(target)
    Authorship(target).refuse_losses(names)
    with whole_folder(target) as draft:
        yield draft
        files = (path for path in sorted(draft.rglob("*")) if path.is_file())
        drafts = {path.relative_to(draft).as_posix(): path for path in files}
        Authorship(target if target.exists() else draft).claim(drafts)


@contextmanager
def output_file(
    target: Path, *, study_input: bool = False, private: bool = False
) -> Iterator[Path]:
    """Like `whole_file`, for a result. Only a `study_input` may go where a study reads it."""
    if not study_input:
        refuse_study_inputs(target.parent)
    if Authorship(target.parent).has_written(target.name):
        Authorship(target.parent).refuse_losses([target.name])
    with whole_file(target, private=private) as draft:
        yield draft
        authorship = Authorship(target.parent)
        authorship.adopt_if_alike(target.name, draft)
        authorship.claim({target.name: draft})


def read_text(path: Path) -> str:
    """Read a file that a person edits. Notepad's byte-order mark is dropped."""
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it again as UTF-8.") from None


def refuse_study_inputs(folder: Path) -> None:
    place = folder.resolve()
    if place.name.casefold() in _STUDY_INPUTS and (place.parent / "study.toml").exists():
        raise InputError(
            f"{folder} holds a study's input, and results there would be read as {place.name}. "
            "Choose another --out."
        )


def _is_private(path: Path) -> bool:
    return path.is_file() and not path.stat().st_mode & 0o077


def _draft_beside(target: Path) -> Path:
    # Beside the target, because a rename is atomic only within one file system.
    target = target.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    return target.with_name(f".{secrets.token_hex(4)}-{target.name}")


@contextmanager
def _draft_folder(target: Path) -> Iterator[Path]:
    """A draft is locked while its command lives, so that the next can clear away a killed one's."""
    draft = _draft_beside(target)
    for other in draft.parent.glob(_ANY_DRAFT + glob.escape(target.resolve().name)):
        with suppress(OSError), _held(other):  # A lock's Timeout is an OSError.
            pass
    with _held(draft):
        draft.mkdir()
        yield draft


@contextmanager
def _held(draft: Path) -> Iterator[None]:
    """Lock a draft, and remove it afterwards."""
    from filelock import FileLock

    lock = draft.with_name(f"{draft.name}.lock")
    held = FileLock(lock, timeout=0).acquire()
    try:
        with held:
            yield
    finally:
        shutil.rmtree(draft, ignore_errors=True)
        lock.unlink(missing_ok=True)


def _move(source: Path, destination: Path) -> None:
    """Folders that exist on both sides are merged."""
    if source.is_dir() and destination.is_dir():
        for entry in sorted(source.iterdir()):
            _move(entry, destination / entry.name)
    else:
        source.replace(destination)
