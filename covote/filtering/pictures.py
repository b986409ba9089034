"""Reads a folder for each class and a pool, and keeps each picture once."""

import logging
from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path

import numpy as np
import pandas as pd

from covote.core.errors import InputError, counted, some
from covote.filtering.methods.dataset import Rows
from covote.imaging.likeness import resembles_any
from covote.study.setup import sources
from covote.study.setup.inspection import Inspected, Inspector
from covote.study.setup.selection import LeftOut, choose_images
from covote.study.setup.sources import SourcePicture

MAX_PICTURES = 20_000

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Gathered:
    classes: list[str]
    images: list[Inspected]
    left_out: list[LeftOut]

    @property
    def labels(self) -> Rows:
        given = pd.Index([image.source.label for image in self.images])
        return np.asarray(pd.Index(self.classes).get_indexer(given))


def find_sources(labelled: Path, pool: Path | None) -> tuple[list[SourcePicture], list[str]]:
    """The files, and the classes."""
    folders = sources.class_folders(labelled)
    classes = sources.in_display_order(list(folders))
    sources.check_new_classes(classes, labelled)
    found = sources.labelled_sources(labelled, folders, classes)
    if pool:
        found += sources.unlabelled_sources(pool, None, classes)
    if len(found) > MAX_PICTURES:
        raise InputError(
            f"There are {len(found):,} files, and the limit is {MAX_PICTURES:,}. Take a part."
        )
    return found, classes


def gather(
    found: list[SourcePicture],
    classes: list[str],
    inspector: Inspector,
    labelled: Path,
    pool: Path | None,
) -> Gathered:
    """A picture in both sets keeps its label, and leaves the pool."""
    chosen = choose_images(found, None, inspector, np.random.default_rng(0))
    images = chosen.images
    known = [image for image in images if image.source.label]
    if empty := sorted(set(classes) - {image.source.label for image in known}):
        raise InputError(
            f"{labelled} has no usable picture of {some(empty)}. Add some, or remove the class."
        )
    rest, copies = _unlike(known, [image for image in images if not image.source.label])
    if pool and not rest:
        raise InputError(
            f"{pool} has no readable picture that is not in {labelled} too. Add other pictures."
        )
    named = sources.with_distinct_names([image.source for image in known + rest])
    images = [replace(old, source=new) for old, new in zip(known + rest, named, strict=True)]
    loose = [LeftOut(source, sources.NO_CLASS_FOLDER) for source in sources.loose_files(labelled)]
    return Gathered(classes, images, [*chosen.left_out, *copies, *loose])


def _unlike(known: list[Inspected], pool: list[Inspected]) -> tuple[list[Inspected], list[LeftOut]]:
    """Split off the pool's resized and recompressed copies of labelled pictures."""
    labelled = np.array([one.thumbnail for one in known])
    copied = resembles_any(np.array([one.thumbnail for one in pool]), labelled)
    copies = [
        LeftOut(
            one.source,
            "a near copy",
            known[resembles_any(labelled, one.thumbnail).argmax()].source.path,
        )
        for one in compress(pool, copied)
    ]
    if copies:
        what = counted(len(copies), "copy of a labelled picture", "copies of labelled pictures")
        log.warning("Skipped %s: %s", what, some(copy.source.path for copy in copies))
    return list(compress(pool, ~copied)), copies
