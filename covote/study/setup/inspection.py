"""Reads each candidate picture once: to recognise it, to judge it, and to keep its stimulus."""

import logging
import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from PIL import Image

from covote.core.errors import InputError, counted, some
from covote.imaging.blankness import is_nearly_blank
from covote.imaging.decoding import count_frames
from covote.imaging.depth import value_ranges
from covote.imaging.finding import file_digest, is_lossy
from covote.imaging.likeness import fingerprint, pixel_digest, thumbnail
from covote.imaging.loading import SIDE, Pixels, central_square, load_stimulus
from covote.imaging.preparation import Preparation
from covote.study.setup.sources import SourcePicture

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Inspected:
    source: SourcePicture
    digest: str  # of all that participants would see
    thumbnail: Pixels  # likewise
    fingerprint: bytes  # of the central square, by which checkpoints know a picture
    file_digests: dict[Path, str]
    blank: list[Path]
    frames: int
    staged: Path | None  # its stimulus, still under a made-up name


@dataclass(frozen=True)
class Inspector:
    preparation: Preparation
    suffix: str = ".png"  # one for the whole study, so that it hints at no class
    square_side: int = SIDE
    staging: Path | None = None  # a folder for the stimuli, which saves decoding them again

    @classmethod
    def suited_to(cls, sources: Sequence[SourcePicture], crop: bool) -> Self:
        """Whole photographs become JPEG, at a tenth of PNG's size. All else stays exact."""
        paths = [source.path for source in sources if not source.ready_made]
        photographs = not crop and 2 * sum(map(is_lossy, paths)) > len(paths)
        preparation = Preparation(crop=crop, value_ranges=value_ranges(paths))
        return cls(preparation, ".jpg" if photographs else ".png")

    def load(self, path: Path) -> Image.Image:
        return load_stimulus(path, self.preparation, self.square_side)

    def inspect(self, source: SourcePicture) -> Inspected:
        paths = list(source.ready_made.values()) or [source.path]
        first = self.load(paths[0])
        blank = [paths[0]] if is_nearly_blank(first) else []
        blank += [path for path in paths[1:] if is_nearly_blank(self.load(path))]
        staged = self.staging / (secrets.token_hex(16) + self.suffix) if self.staging else None
        if staged:
            save_stimulus(first, staged)
        pixels, square = np.asarray(first), central_square(first)
        return Inspected(
            source,
            f"{first.size} {pixel_digest(pixels)}",
            thumbnail(pixels),
            fingerprint(square),
            {path: file_digest(path) for path in paths},
            blank,
            1 if source.ready_made or is_lossy(source.path) else count_frames(source.path),
            staged,
        )


def save_stimulus(picture: Image.Image, path: Path) -> None:
    """As PNG or JPEG, by the suffix. A loaded picture carries no metadata."""
    picture.save(path, compress_level=3, quality=92, subsampling="4:4:4")


def vet(pictures: Sequence[Inspected], allow_blank: bool) -> None:
    """Stop before anyone is paid to look at nothing."""
    if (blank := [path for one in pictures for path in one.blank]) and not allow_blank:
        raise InputError(
            f"{counted(len(blank), 'picture')} would look nearly blank: {some(blank)}. Remove "
            "such pictures or raise their contrast, or keep them with --allow-blank."
        )
    if stacks := [one.source.path for one in pictures if one.frames > 1]:
        what = counted(len(stacks), "stack or animation", "stacks or animations")
        log.warning("Took only the first frame of %s: %s", what, some(stacks))
