"""Which files of a folder Covote wrote, and whether anyone has changed them since."""

import filecmp
import hashlib
import logging
import shutil
from collections import defaultdict
from collections.abc import Iterable, Mapping
from itertools import count
from pathlib import Path

from covote.core.errors import InputError, some

log = logging.getLogger(__name__)

# A line for each file written: its SHA-256 and its name. Lines are only ever added, and before
# the file takes its place, so neither a kill nor a second command can disown a file.
RECORD = ".covote-written"
_UNKNOWN = "unknown"  # In place of the digest of a file that was written before there was a record.

# Release 0.1 kept no record. Its folders are known by one table's header, and held these files.
_UNRECORDED_RESULTS = {
    ("workers.csv", "worker,votes,accuracy,accuracy_low,"): "labels.csv report.html",
    ("labels.csv", "item,label,probability,votes,priority,"): "parameters.csv draws.nc report.html",
    ("labels.csv", "item,label,source,probability,"): "rounds.csv report.html classifier/*",
    ("participants.csv", "worker,stage,counted,reason,"): "votes.csv gold.csv",
    ("plan.csv", "method,votes_per_item,answers,"): "plan.html",
    ("methods.csv", "method,accuracy,answers,expert_labels,"): "splits.csv report.html",
    ("comparisons.csv", "variant,condition,level,model,rival,"): (
        "pairs.csv accuracy.csv confusions.csv classes.csv parameters.csv fits.csv report.html "
        "figures/*"
    ),
}


class Authorship:
    """A folder's record. Names are relative to the folder."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._digests: defaultdict[str, set[str]] = defaultdict(set)
        self._unrecorded: set[str] = set()
        if (folder / RECORD).is_file():
            for line in (folder / RECORD).read_text("utf-8", "surrogateescape").splitlines():
                digest, _, name = line.partition("  ")
                self._digests[name].add(digest)
        else:
            self._unrecorded = _unrecorded_results(folder)

    def has_written(self, name: str) -> bool:
        return name in self._digests

    def adopt_if_alike(self, name: str, draft: Path) -> None:
        """A lone table of release 0.1 is known by having the new one's header, byte for byte."""
        if not self.has_written(name) and _header(self._folder / name) == _header(draft):
            self._unrecorded.add(name)

    def refuse_losses(self, names: Iterable[str]) -> None:
        for name in names:
            path = self._folder / name
            if not path.exists() or (path.is_file() and self._may_replace(name)):
                continue
            fault = "has been changed since Covote wrote it"
            raise InputError(
                f"{path} {fault if self.has_written(name) else 'was not written by Covote'}, and "
                "would be lost. Move or delete it, or choose another --out."
            )

    def claim(self, drafts: Mapping[str, Path]) -> None:
        """Record these drafts as the files of their names, unless that would lose something."""
        differing = [name for name, new in drafts.items() if _differs(self._folder / name, new)]
        self.refuse_losses(differing)
        self._keep_copies([name for name in differing if self._is_unrecorded(name)])
        lines = dict.fromkeys(sorted(self._unrecorded), _UNKNOWN)
        lines |= {name: _digest(draft) for name, draft in drafts.items()}
        with (self._folder / RECORD).open("a", encoding="utf-8", errors="surrogateescape") as file:
            file.writelines(
                f"{digest}  {name}\n"
                for name, digest in lines.items()
                if digest not in self._digests.get(name, ())
            )

    def _is_unrecorded(self, name: str) -> bool:
        return name in self._unrecorded or self._digests.get(name) == {_UNKNOWN}

    def _may_replace(self, name: str) -> bool:
        known = self._digests.get(name, set())
        return self._is_unrecorded(name) or (bool(known) and _digest(self._folder / name) in known)

    def _keep_copies(self, names: list[str]) -> None:
        if not names:
            return
        places = (self._folder / f"replaced-{number}" for number in count(1))
        kept = next(place for place in places if not place.exists())
        kept.mkdir(0o700)  # They can hold ids and comments.
        for name in names:
            (kept / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(self._folder / name, kept / name)
        log.warning(
            "Kept the old %s in %s, as there is no record of whether they were edited. "
            "Delete that folder if they were not.",
            some(names),
            kept,
        )


def _unrecorded_results(folder: Path) -> set[str]:
    return {
        path.relative_to(folder).as_posix()
        for (table, header), others in _UNRECORDED_RESULTS.items()
        if _header(folder / table).replace(b'"', b"").startswith(header.encode())
        for pattern in (table, *others.split())
        for path in folder.glob(pattern)
    }


def _header(path: Path) -> bytes:
    if not path.is_file():
        return b""
    with path.open("rb") as file:
        return file.readline(1 << 20)


def _differs(path: Path, draft: Path) -> bool:
    return path.exists() and path != draft and not filecmp.cmp(path, draft, shallow=False)


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
