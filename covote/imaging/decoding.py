"""A picture file's values, decoded no larger than they are needed.

libvips reads PNG and TIFF, at any depth and a few rows at a time. Pillow reads the rest.
"""

import logging
import math
import os
import warnings
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np
import pyvips
from numpy.typing import NDArray
from PIL import ExifTags, Image, UnidentifiedImageError
from pillow_heif import register_heif_opener

from covote.core.errors import InputError

MAX_PIXELS = 1_000_000_000
# For WebP, HEIC, AVIF, GIF, BMP and PPM, whose decoders hold a few copies of the whole picture.
MAX_PIXELS_AT_ONCE = 52_000_000
# For progressive JPEG and interlaced PNG, whose decoders hold one.
MAX_BYTES_AT_ONCE = 650_000_000
MAX_DECODED_PIXELS = 6_000_000  # a larger picture is shrunk by a whole factor
MAX_SHARED_BYTES = 50_000_000  # decoders that hold more take turns

# Pillow would hand other formats, such as EPS, to outside programs.
_PILLOW_FORMATS = ("JPEG", "WEBP", "GIF", "BMP", "PPM", "AVIF", "HEIF")
_VIPS_LOADERS = {
    b"\x89PNG": "pngload_source",
    **dict.fromkeys((b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"), "tiffload_source"),
}
# These are TIFF files too, but their first picture is a small preview.
_CAMERA_RAW = {".3fr", ".arw", ".cr2", ".dng", ".erf", ".iiq", ".nef", ".nrw", ".pef", ".srw"}
_PLAINLY = {
    "tiff2vips: samples out of range": "it has 64-bit values or too many channels. Save it as "
    "grey or RGB, with up to 32 bits"
}
_large_decoding = Lock()

register_heif_opener(thumbnails=False, depth_images=False, aux_images=False)
Image.MAX_IMAGE_PIXELS = None  # the limits above take its place
pyvips.cache_set_max(0)
# Both libraries remark on odd tags, of which cameras and microscopes write many.
logging.getLogger("pyvips").setLevel(logging.ERROR)
warnings.filterwarnings("ignore", module=r"PIL\.(Tiff|Jpeg)ImagePlugin")


class UnreadablePictureError(InputError):
    """A file that is not a picture, a damaged one, or one beyond the limits."""

    def __init__(self, path: Path, reason: str) -> None:
        super().__init__(f"{path}: {reason}")
        self.reason = reason


@dataclass(frozen=True)
class Decoded:
    values: NDArray[Any]  # (row, column, channel): grey, RGB or CMYK, in the file's own type
    opacity: NDArray[np.uint8] | None
    profile: bytes | None
    orientation: int  # as EXIF numbers them


def decode(path: Path, short_side: int = 0, long_side: int = 0) -> Decoded:
    """A large picture may come smaller; a JPEG, as small as these sides allow if one is given."""
    with opened(path) as stored:
        if isinstance(stored, Image.Image):
            return _decode_with_pillow(stored, short_side, long_side)
        return _decode_with_vips(stored)


def is_deep(path: Path) -> bool:
    """Whether its values have more than 8 bits. Only the header is read."""
    with opened(path) as stored:
        if isinstance(stored, Image.Image):
            return stored.mode[0] in "IF"
        return bool(stored.format != "uchar")


def count_frames(path: Path) -> int:
    """Of an animation or a stack. A photograph's previews and depth maps do not count."""
    with opened(path) as stored:
        if isinstance(stored, Image.Image):
            return 1 if stored.format == "MPO" else getattr(stored, "n_frames", 1)
        return int(_field(stored, "n-pages") or 1)


@contextmanager
def opened(path: Path) -> Iterator[Any]:
    """Yield Pillow's or libvips' image, still undecoded. Any failure in the block is the file's."""
    if path.suffix.lower() in _CAMERA_RAW:
        raise UnreadablePictureError(path, "a camera's raw file. Export it as JPEG or TIFF")
    try:
        with path.open("rb") as file:
            if loader := _VIPS_LOADERS.get(file.read(4)):
                source = pyvips.Source.new_from_file(os.fsencode(path))
                yield pyvips.Operation.call(loader, source, access="sequential", fail_on="error")
            else:
                with Image.open(file, formats=_PILLOW_FORMATS) as stored:
                    yield stored
    except UnidentifiedImageError:
        known = "JPEG, PNG, TIFF, HEIC, AVIF, WebP, GIF, BMP or PPM"
        raise UnreadablePictureError(path, f"not a picture in {known} format") from None
    except Exception as error:  # each decoder raises its own kinds
        told = getattr(error, "strerror", None) or getattr(error, "detail", None) or str(error)
        told = told.strip().partition("\n")[0] or "damaged"
        raise UnreadablePictureError(path, _PLAINLY.get(told, told)) from error


def orientation_of(stored: Image.Image) -> int:
    """A picture with damaged EXIF is taken to be upright."""
    try:
        return int(stored.getexif().get(ExifTags.Base.Orientation, 1))
    except Exception:  # Pillow's parser raises many kinds
        return 1


def _decode_with_pillow(stored: Image.Image, short_side: int, long_side: int) -> Decoded:
    pixels = stored.width * stored.height
    _refuse_above(MAX_PIXELS, pixels)
    held = 0
    if stored.info.get("progressive"):
        samples = [across * down for _, across, down, _ in getattr(stored, "layer", [])]
        held = 2 * pixels * sum(samples) // max(samples)
    if short_side or long_side:
        needed = (max(short_side, long_side * side // max(stored.size), 1) for side in stored.size)
        stored.draft(None, (next(needed), next(needed)))
    _refuse_above(MAX_PIXELS_AT_ONCE, stored.width * stored.height)
    with _holding(held + 4 * stored.width * stored.height):
        stored.load()
        mode = {"1": "L", "P": "RGB", "I;16": "I"}.get(stored.mode, stored.mode)
        mode = "RGBA" if stored.has_transparency_data else mode
        picture = stored if mode == stored.mode else stored.convert(mode)
        values = np.atleast_3d(np.asarray(picture.reduce(_shrinkage(*picture.size))))
        profile, orientation = stored.info.get("icc_profile"), orientation_of(stored)
        picture.close()  # frees the memory before the next decoder takes its turn
        stored.close()
    if mode == "RGBA":
        return Decoded(values[..., :3], values[..., 3], profile, orientation)
    return Decoded(values, None, profile, orientation)


def _decode_with_vips(stored: Any) -> Decoded:
    pixels = stored.width * stored.height
    _refuse_above(MAX_PIXELS, pixels)
    profile, orientation = _field(stored, "icc-profile-data"), _field(stored, "orientation") or 1
    size = pixels * stored.bands * (1 if stored.format == "uchar" else 2)
    with _holding(size if _field(stored, "interlaced") else min(size, MAX_BYTES_AT_ONCE)):
        if stored.interpretation in ("lab", "labq", "labs"):
            stored, profile = stored.colourspace("srgb"), None
        factor = _shrinkage(stored.width, stored.height)
        values = np.atleast_3d((stored.shrink(factor, factor) if factor > 1 else stored).numpy())
    colours = 4 if stored.interpretation == "cmyk" else 3 if stored.bands >= 3 else 1
    if stored.bands == colours:
        return Decoded(values, None, profile, orientation)
    opaque = 1 if values.dtype.kind == "f" else np.iinfo(values.dtype).max
    opacity = values[..., -1] / np.float32(opaque)
    # A further channel of measurements looks like an opacity that is faint throughout.
    measured = values.dtype != np.uint8 and not 0.5 < opacity.max() <= 1
    if measured or stored.bands > colours + 1:
        raise ValueError(f"it has {stored.bands} channels. Save it as grey or RGB")
    return Decoded(
        values[..., :colours], np.rint(255 * opacity).astype(np.uint8), profile, orientation
    )


def _field(stored: Any, name: str) -> Any:
    return stored.get(name) if stored.get_typeof(name) else None


def _shrinkage(width: int, height: int) -> int:
    return min(math.ceil(math.sqrt(width * height / MAX_DECODED_PIXELS)), width, height)


def _refuse_above(limit: int, pixels: int) -> None:
    if pixels > limit:
        raise ValueError(
            f"it has {pixels / 1e6:,.0f} megapixels, and the limit for its format is "
            f"{limit / 1e6:,.0f}. Save it smaller"
        )


def _holding(size: int) -> AbstractContextManager[object]:
    if size > MAX_BYTES_AT_ONCE:
        raise ValueError(
            "it is too large for a progressive or interlaced picture. Save it smaller, or plainly"
        )
    return _large_decoding if size > MAX_SHARED_BYTES else nullcontext()
