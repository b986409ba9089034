"""Chooses the pictures for the trials and the check, and names those that cannot serve."""

import logging
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import islice, zip_longest

import numpy as np

from covote.core.errors import InputError, counted
from covote.core.progress import progress
from covote.imaging.likeness import pixel_digest, resembles_any, thumbnail
from covote.imaging.loading import Pixels, UnreadablePictureError, load_square
from covote.study.settings.task import Check
from covote.study.setup.sources import SourcePicture

CHECK = Check()
PRACTICE_POOL = 32
# With fewer labelled pictures than this, the check's second attempt reuses the first one's.
PLENTY_LABELLED = 40

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Inspected:
    source: SourcePicture
    digest: str
    thumbnail: Pixels


def inspect(source: SourcePicture) -> Inspected | None:
    """An unreadable picture is named and skipped, unless a list asked for it."""
    try:
        squares = [load_square(path) for path in source.ready_made.values() or [source.path]]
    except UnreadablePictureError as error:
        if source.ready_made:
            raise
        log.warning("Skipped unreadable %s", error)
        return None
    return Inspected(source, pixel_digest(squares[0]), thumbnail(squares[0]))


def choose_images(
    sources: list[SourcePicture], per_class: int | None, rng: np.random.Generator
) -> tuple[list[Inspected], list[SourcePicture]]:
    """The readable, distinct images, and the labelled ones left over by `per_class`."""
    waiting = _by_label(sources, rng)
    chosen: dict[str, Inspected] = {}
    disputed: dict[str, Inspected] = {}
    while batch := _next_batch(waiting, list(chosen.values()), per_class):
        with ThreadPoolExecutor() as pool:
            for found in progress(pool.map(inspect, batch), "Reading pictures", len(batch)):
                if found:
                    _admit(found, chosen, disputed)
    images = sorted(chosen.values(), key=lambda image: image.source.path)
    return images, [source for rest in waiting.values() for source in rest]


def _by_label(
    sources: list[SourcePicture], rng: np.random.Generator
) -> dict[str, list[SourcePicture]]:
    groups = defaultdict(list)
    for index in rng.permutation(len(sources)):
        groups[sources[index].label].append(sources[index])
    return groups


def _next_batch(
    waiting: dict[str, list[SourcePicture]], chosen: list[Inspected], per_class: int | None
) -> list[SourcePicture]:
    """Only as many as are still needed, so that a few can be drawn quickly from very many."""
    batch = []
    for label, rest in waiting.items():
        needed = len(rest)
        if per_class and label:
            needed = per_class - sum(image.source.label == label for image in chosen)
        batch += rest[:needed]
        del rest[:needed]
    return sorted(batch, key=lambda source: (not source.label, source.path))


def _admit(new: Inspected, chosen: dict[str, Inspected], disputed: dict[str, Inspected]) -> None:
    twin = chosen.get(new.digest) or disputed.get(new.digest)
    if twin is None:
        chosen[new.digest] = new
    elif new.source.label in ("", twin.source.label):
        log.warning("Skipped duplicate %s: the same as %s", new.source.path, twin.source.path)
    else:
        disputed[new.digest] = chosen.pop(new.digest, twin)
        paths = twin.source.path, new.source.path
        log.warning("Skipped duplicates %s and %s: one picture under two classes", *paths)


def practice_from(
    candidates: list[SourcePicture], images: list[Inspected], rng: np.random.Generator
) -> list[SourcePicture]:
    """Pictures for the check, over as many classes as may be, and none a copy of a trial's."""
    in_trials = np.array([image.thumbnail for image in images])
    digests = {image.digest for image in images}
    pool: list[SourcePicture] = []
    for found in filter(None, map(inspect, _round_the_classes(candidates, rng))):
        if found.digest in digests or resembles_any(found.thumbnail, in_trials)[0]:
            log.warning("Kept %s out of the check: it is in the study already", found.source.path)
            continue
        digests.add(found.digest)
        pool.append(found.source)
        if len(pool) == PRACTICE_POOL:
            break
    return pool


def set_aside(
    images: list[Inspected], rng: np.random.Generator
) -> tuple[list[Inspected], list[SourcePicture]]:
    """Take labelled images out of the trials, for the check."""
    labelled = {image.source.name: image for image in images if image.source.label}
    wanted = CHECK.pictures * (CHECK.attempts if len(labelled) >= PLENTY_LABELLED else 1)
    thumbnails = np.array([image.thumbnail for image in images])

    def stands_alone(source: SourcePicture) -> bool:
        return bool(resembles_any(thumbnails, labelled[source.name].thumbnail).sum() <= 1)

    candidates = _round_the_classes([image.source for image in labelled.values()], rng)
    aside = list(islice(filter(stands_alone, candidates), wanted))
    if len(aside) < CHECK.pictures or len(aside) == len(images):
        raise InputError(
            f"The comprehension check needs {CHECK.pictures} labelled pictures that are not used "
            f"in the trials, and of {counted(len(images), 'picture')} too few can be spared. Add "
            "labelled pictures, give others with --practice, or drop the check with --no-check."
        )
    names = {source.name for source in aside}
    return [image for image in images if image.source.name not in names], aside


def _round_the_classes(
    sources: list[SourcePicture], rng: np.random.Generator
) -> Iterator[SourcePicture]:
    for one_of_each in zip_longest(*_by_label(sources, rng).values()):
        yield from filter(None, one_of_each)
