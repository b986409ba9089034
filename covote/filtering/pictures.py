"""Reads a folder for each class and a pool, and keeps each picture once."""

import logging
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from covote.core.errors import InputError, counted, some
from covote.filtering.methods.dataset import Rows
from covote.imaging.likeness import resembles_any
from covote.study.settings.task import check_classes
from covote.study.setup import sources
from covote.study.setup.selection import Inspected, choose_images

MAX_PICTURES = 20_000

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Gathered:
    classes: list[str]
    images: list[Inspected]

    @property
    def labels(self) -> Rows:
        given = pd.Index([image.source.label for image in self.images])
        return np.asarray(pd.Index(self.classes).get_indexer(given))


def gather(labelled: Path, pool: Path | None) -> Gathered:
    """A picture in both sets keeps its label, and leaves the pool."""
    folders = sources.class_folders(labelled)
    classes = sources.in_display_order(list(folders))
    try:
        check_classes(classes)
    except InputError as error:
        raise InputError(f"{labelled}: {error}") from None
    found = sources.labelled_sources(labelled, folders, classes)
    if pool:
        found += sources.unlabelled_sources(pool, None, classes)
    if len(found) > MAX_PICTURES:
        raise InputError(
            f"There are {len(found):,} files, and the limit is {MAX_PICTURES:,}. Take a part."
        )
    images, _ = choose_images(found, None, np.random.default_rng(0))
    known = [image for image in images if image.source.label]
    if empty := sorted(set(classes) - {image.source.label for image in known}):
        raise InputError(
            f"{labelled} has no usable picture of {some(empty)}. Add some, or remove the class."
        )
    rest = _unlike(known, [image for image in images if not image.source.label])
    if pool and not rest:
        raise InputError(
            f"{pool} has no readable picture that is not in {labelled} too. Add other pictures."
        )
    named = sources.with_distinct_names([image.source for image in known + rest])
    return Gathered(
        classes, [replace(old, source=new) for old, new in zip(known + rest, named, strict=True)]
    )


def _unlike(known: list[Inspected], pool: list[Inspected]) -> list[Inspected]:
    """The pool, less the resized and recompressed copies of labelled pictures."""
    copied = resembles_any(*(np.array([one.thumbnail for one in part]) for part in (pool, known)))
    if copies := [image.source.path for image, twin in zip(pool, copied, strict=True) if twin]:
        what = counted(len(copies), "copy of a labelled picture", "copies of labelled pictures")
        log.warning("Skipped %s: %s", what, some(copies))
    return [image for image, twin in zip(pool, copied, strict=True) if not twin]
