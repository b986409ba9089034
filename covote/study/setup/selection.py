"""Chooses the pictures for the trials and the check, and names those that cannot serve."""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice, zip_longest
from pathlib import Path
from typing import Self

import numpy as np

from covote.core.errors import InputError, counted
from covote.core.progress import progress
from covote.imaging.decoding import UnreadablePictureError, opened
from covote.imaging.likeness import resembles_any
from covote.imaging.threads import ahead
from covote.study.settings.task import Check
from covote.study.setup.inspection import Inspected, Inspector
from covote.study.setup.sources import SourcePicture

CHECK = Check()
DUPLICATE = "a duplicate"
PRACTICE_POOL = 32
# With fewer labelled pictures than this, the check's second attempt reuses the first one's.
PLENTY_LABELLED = 40

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class LeftOut:
    source: SourcePicture
    reason: str
    same_as: Path | None = None

    @classmethod
    def unreadable(cls, source: SourcePicture, error: UnreadablePictureError) -> Self:
        return cls(source, f"unreadable: {error.reason}")


@dataclass
class Selection:
    """Every candidate ends up among the `images`, the `spare` or the `left_out`."""

    images: list[Inspected] = field(default_factory=list)  # readable and distinct
    spare: list[SourcePicture] = field(default_factory=list)  # labelled, and never read
    left_out: list[LeftOut] = field(default_factory=list)


def choose_images(
    sources: list[SourcePicture],
    per_class: int | None,
    inspector: Inspector,
    rng: np.random.Generator,
) -> Selection:
    waiting, left_out = _by_label(sources, rng), list[LeftOut]()
    chosen: dict[str, Inspected] = {}
    disputed: dict[str, Inspected] = {}
    while batch := _next_batch(waiting, list(chosen.values()), per_class):
        read = ahead(lambda source: _inspect(source, inspector), batch)
        for found in progress(read, "Reading pictures", len(batch)):
            left_out += [found] if isinstance(found, LeftOut) else _admit(found, chosen, disputed)
    images = sorted(chosen.values(), key=lambda image: image.source.path)
    return Selection(images, [source for rest in waiting.values() for source in rest], left_out)


def first_few(
    sources: list[SourcePicture], count: int, rng: np.random.Generator
) -> list[SourcePicture]:
    """At random, of those that open as pictures. If none does, all, so that each is named."""

    def opens(source: SourcePicture) -> bool:
        with suppress(UnreadablePictureError), opened(source.path):
            return True
        return False

    shuffled = (sources[index] for index in rng.permutation(len(sources)))
    return list(islice(filter(opens, shuffled), count)) or sources


def _inspect(source: SourcePicture, inspector: Inspector) -> Inspected | LeftOut:
    """An unreadable picture is named and skipped, unless a list asked for it."""
    try:
        return inspector.inspect(source)
    except UnreadablePictureError as error:
        if source.ready_made:
            raise
        log.warning("Skipped unreadable %s", error)
        return LeftOut.unreadable(source, error)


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
    batch, taken = [], Counter(image.source.label for image in chosen)
    for label, rest in waiting.items():
        needed = per_class - taken[label] if per_class and label else len(rest)
        batch += rest[:needed]
        del rest[:needed]
    return sorted(batch, key=lambda source: (not source.label, source.path))


def _admit(
    new: Inspected, chosen: dict[str, Inspected], disputed: dict[str, Inspected]
) -> list[LeftOut]:
    """Return those that have to go."""
    twin = chosen.get(new.digest) or disputed.get(new.digest)
    if twin is None:
        chosen[new.digest] = new
        return []
    if new.source.label in ("", twin.source.label):
        log.warning("Skipped duplicate %s: the same as %s", new.source.path, twin.source.path)
        return [LeftOut(new.source, DUPLICATE, twin.source.path)]
    both = [twin, new] if chosen.pop(new.digest, None) else [new]
    disputed[new.digest], reason = twin, "one picture under two classes"
    log.warning("Skipped duplicates %s and %s: %s", twin.source.path, new.source.path, reason)
    return [LeftOut(one.source, reason) for one in both]


def practice_from(
    candidates: list[SourcePicture],
    images: list[Inspected],
    inspector: Inspector,
    rng: np.random.Generator,
) -> list[Inspected]:
    """Pictures for the check, over as many classes as may be, and none a copy of a trial's."""
    in_trials = np.array([image.thumbnail for image in images])
    digests = {image.digest for image in images}
    pool: list[Inspected] = []
    for source in _round_the_classes(candidates, rng):
        if isinstance(found := _inspect(source, inspector), LeftOut):
            continue
        if found.digest in digests or resembles_any(found.thumbnail, in_trials)[0]:
            log.warning("Kept %s out of the check: it is in the study already", found.source.path)
            continue
        digests.add(found.digest)
        pool.append(found)
        if len(pool) == PRACTICE_POOL:
            break
    return pool


def set_aside(
    images: list[Inspected], rng: np.random.Generator
) -> tuple[list[Inspected], list[Inspected]]:
    """Take labelled images out of the trials, for the check."""
    labelled = {image.source.name: image for image in images if image.source.label}
    wanted = CHECK.pictures * (CHECK.attempts if len(labelled) >= PLENTY_LABELLED else 1)
    thumbnails = np.array([image.thumbnail for image in images])

    def stands_alone(source: SourcePicture) -> bool:
        return bool(resembles_any(thumbnails, labelled[source.name].thumbnail).sum() <= 1)

    candidates = _round_the_classes([image.source for image in labelled.values()], rng)
    aside = [source.name for source in islice(filter(stands_alone, candidates), wanted)]
    if len(aside) < CHECK.pictures or len(aside) == len(images):
        raise InputError(
            f"The comprehension check needs {CHECK.pictures} labelled pictures that are not used "
            f"in the trials, and of {counted(len(images), 'picture')} too few can be spared. Add "
            "labelled pictures, give others with --practice, or drop the check with --no-check."
        )
    return [one for one in images if one.source.name not in aside], [labelled[n] for n in aside]


def _round_the_classes(
    sources: list[SourcePicture], rng: np.random.Generator
) -> Iterator[SourcePicture]:
    for one_of_each in zip_longest(*_by_label(sources, rng).values()):
        yield from filter(None, one_of_each)
