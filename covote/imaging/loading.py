"""Picture files, as people have them, turned into upright sRGB pixels of the size needed."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageOps

from covote.imaging.colour import in_srgb
from covote.imaging.decoding import Decoded, decode
from covote.imaging.depth import as_bytes
from covote.imaging.preparation import Preparation, ValueRanges

SIDE = 224  # of the paper's stimuli
MAX_SIDE = 1024  # of whole ones
LANCZOS = Image.Resampling.LANCZOS
Pixels = NDArray[np.uint8]


def load_picture(path: Path, at_least: int = 0, ranges: ValueRanges | None = None) -> Image.Image:
    """Whole, as RGB on white. A large one may come smaller; a JPEG, down to `at_least` a side."""
    return _as_rgb(decode(path, short_side=at_least), ranges or {})


def load_square(path: Path, side: int = SIDE, ranges: ValueRanges | None = None) -> Pixels:
    """The largest central square, resized, as (side, side, 3)."""
    return central_square(load_picture(path, 2 * side, ranges), side)


def load_stimulus(path: Path, preparation: Preparation, square_side: int = SIDE) -> Image.Image:
    """What participants see. A whole picture keeps its own size, up to `MAX_SIDE`."""
    if preparation.crop:
        return Image.fromarray(load_square(path, square_side, preparation.value_ranges))
    picture = _as_rgb(decode(path, long_side=MAX_SIDE), preparation.value_ranges)
    return picture if max(picture.size) <= MAX_SIDE else contained(picture, (MAX_SIDE, MAX_SIDE))


def central_square(picture: Image.Image, side: int = SIDE) -> Pixels:
    return np.asarray(ImageOps.fit(picture, (side, side), LANCZOS))


def contained(
    picture: Image.Image, frame: tuple[int, int], resampling: Image.Resampling = LANCZOS
) -> Image.Image:
    """As large as fits the frame's width and height, in its own proportions."""
    return picture.resize(contained_size(picture.size, frame), resampling)


def contained_size(size: tuple[int, int], frame: tuple[int, int]) -> tuple[int, int]:
    scale = min(frame[0] / size[0], frame[1] / size[1])
    return max(1, round(scale * size[0])), max(1, round(scale * size[1]))


def padded(picture: Image.Image, frame: tuple[int, int], colour: tuple[int, ...]) -> Image.Image:
    """In the middle of the frame."""
    framed = Image.new("RGB", frame, colour)
    framed.paste(picture, centred(picture.size, frame))
    return framed


def centred(size: tuple[int, int], frame: tuple[int, int]) -> tuple[int, int, int, int]:
    """The left, top, right and bottom of a picture of this size in the middle of the frame."""
    left, top = (frame[0] - size[0]) // 2, (frame[1] - size[1]) // 2
    return left, top, left + size[0], top + size[1]


def _as_rgb(decoded: Decoded, ranges: ValueRanges) -> Image.Image:
    values = as_bytes(decoded.values, ranges)
    height, width, channels = values.shape
    mode = {1: "L", 3: "RGB", 4: "CMYK"}[channels]
    picture = in_srgb(Image.frombytes(mode, (width, height), values.tobytes()), decoded.profile)
    if decoded.opacity is not None:
        picture.putalpha(Image.fromarray(decoded.opacity))
        white = Image.new("RGBA", picture.size, "white")
        picture = Image.alpha_composite(white, picture).convert("RGB")
    picture.getexif()[ExifTags.Base.Orientation] = decoded.orientation
    ImageOps.exif_transpose(picture, in_place=True)
    picture.info.clear()  # or a saved copy would carry it
    return picture
