"""A folder for each class, turned into training and validation pictures."""

import hashlib
import json
import logging
from dataclasses import dataclass
from itertools import chain
from math import ceil
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from covote.core.errors import InputError, counted, some
from covote.core.progress import progress
from covote.core.spelling import class_key
from covote.imaging.decoding import UnreadablePictureError
from covote.imaging.depth import value_ranges
from covote.imaging.likeness import Fingerprints, fingerprint
from covote.imaging.loading import load_square
from covote.imaging.preparation import Preparation, ValueRanges
from covote.imaging.threads import ahead
from covote.ml.batches import BATCH, in_batches
from covote.ml.devices import Process

VALIDATION_SHARE = 0.1
MAX_VALIDATION = 1000

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class LabelledPictures:
    paths: list[Path]
    labels: NDArray[np.int64]
    fingerprints: Fingerprints

    def __len__(self) -> int:
        return len(self.paths)

    def only(self, wanted: NDArray[np.bool_]) -> "LabelledPictures":
        paths = [path for path, keep in zip(self.paths, wanted, strict=True) if keep]
        return LabelledPictures(
            paths, self.labels[wanted], Fingerprints(self.fingerprints.rows[wanted])
        )


@dataclass(frozen=True)
class Collection:
    classes: list[str]
    training: LabelledPictures
    validation: LabelledPictures
    preparation: Preparation

    def digest(self) -> str:
        """Changes with any picture or label, but not with the folder's place."""
        digest = hashlib.sha256(json.dumps(self.classes).encode())
        for part in (self.training, self.validation):
            digest.update(part.labels.tobytes() + part.fingerprints.digests().tobytes())
        return digest.hexdigest()


def collect(
    folders: dict[str, list[Path]], excluded: Fingerprints, seed: int, process: Process, crop: bool
) -> Collection:
    """Read every picture once, so that no fault waits until training is under way."""
    classes = list(folders)
    if len({class_key(name) for name in classes}) < max(2, len(classes)):
        raise InputError(
            "Training needs two or more class folders, whose names differ in more than letter "
            f"case or spelling. There is only {some(classes, 20)}."
        )
    _refuse_empty([name for name in classes if not folders[name]], "no files")
    ranges = value_ranges(list(chain.from_iterable(folders.values())))
    found = _read(folders, ranges, process)
    _refuse_empty(_lacking(classes, found), "no readable picture")
    if len(excluded):
        shown = found.fingerprints.among(excluded)
        names = f": {some(found.only(shown).paths, 3)}" if shown.any() else "."
        log.warning("Excluded %s of the study%s", counted(int(shown.sum()), "picture"), names)
        found = found.only(~shown)
        _refuse_empty(_lacking(classes, found), "only the study's own pictures")
    training, validation = _hold_out(found, len(classes), seed)
    _refuse_empty(_lacking(classes, training), "only copies of another class's pictures")
    if not len(validation):
        raise InputError(
            "No class has two different pictures, so none is left for validation. Add pictures."
        )
    return Collection(classes, training, validation, Preparation(crop=crop, value_ranges=ranges))


def _read(
    folders: dict[str, list[Path]], ranges: ValueRanges, process: Process
) -> LabelledPictures:
    def inspect(path: Path) -> bytes | str:
        try:
            return fingerprint(load_square(path, ranges=ranges))
        except UnreadablePictureError as error:
            return str(error)

    files = [(path, label) for label, paths in enumerate(folders.values()) for path in paths]
    mine = process.share([path for path, _ in files])
    results = chain.from_iterable(
        ahead(lambda paths: [*map(inspect, paths)], in_batches(mine, BATCH))
    )
    shown = progress(results, "Reading the pictures", len(mine)) if process.leads else results
    paths, labels, fingerprints = [], [], []
    for (path, label), result in zip(files, process.gather(list(shown)), strict=True):
        if isinstance(result, str):
            log.warning("Skipped %s", result)
        else:
            paths.append(path)
            labels.append(label)
            fingerprints.append(result)
    return LabelledPictures(paths, np.array(labels, np.int64), Fingerprints.of(fingerprints))


def _lacking(classes: list[str], found: LabelledPictures) -> list[str]:
    counts = np.bincount(found.labels, minlength=len(classes))
    return [name for name, count in zip(classes, counts, strict=True) if not count]


def _refuse_empty(classes: list[str], holding: str) -> None:
    if classes:
        raise InputError(
            f"Nothing to learn {some(classes)} from: the class folder has {holding}. "
            "Add pictures, or remove the folder."
        )


def _hold_out(
    found: LabelledPictures, classes: int, seed: int
) -> tuple[LabelledPictures, LabelledPictures]:
    """Training, and a tenth of each class for validation. No exact copy of those is trained on."""
    rng = np.random.default_rng(seed)
    digests = found.fingerprints.digests()
    distinct = np.sort(np.unique(digests, return_index=True)[1])
    held = np.zeros(len(found), bool)
    for label in range(classes):
        rows = distinct[found.labels[distinct] == label]
        wanted = ceil(min(VALIDATION_SHARE * len(rows), MAX_VALIDATION / classes))
        held[rng.permutation(rows)[1 : 1 + wanted]] = True  # the first always stays to train on
    return found.only(~np.isin(digests, digests[held])), found.only(held)
