"""Copies of ready-made pictures that keep every pixel and no metadata."""

from pathlib import Path

from mozjpeg_lossless_optimization import COPY_MARKERS, optimize
from PIL import ExifTags, Image, ImageOps, ImageSequence

from covote.core.errors import InputError
from covote.imaging.colour import transform_to_srgb
from covote.imaging.decoding import MAX_PIXELS_AT_ONCE, orientation_of

MAX_READY_MADE_BYTES = 20_000_000
_SUFFIXES = {"JPEG": ".jpg", "MPO": ".jpg", "PNG": ".png", "GIF": ".png", "WEBP": ".png"}
_APP1 = b"\xff\xe1"


def stripped_suffix(path: Path) -> str:
    """The suffix of its copy. Raises if it cannot be served as it is."""
    if path.stat().st_size > MAX_READY_MADE_BYTES:
        raise InputError(f"{path} is above the limit of 20 MB a picture. Make it smaller.")
    try:
        with Image.open(path, formats=("JPEG", "PNG", "GIF", "WEBP")) as stored:
            kind = str(stored.format)
            frames = 1 if kind == "MPO" else getattr(stored, "n_frames", 1)
            pixels = frames * stored.width * stored.height
    except OSError:
        raise InputError(
            f"{path} is not a JPEG, PNG, GIF or WebP picture that every browser shows. Convert it, "
            "or let --images prepare it."
        ) from None
    if pixels > MAX_PIXELS_AT_ONCE:
        raise InputError(
            f"{path} is above the limit of {MAX_PIXELS_AT_ONCE // 10**6} megapixels for a "
            "ready-made picture. Make it smaller."
        )
    return _SUFFIXES[kind]


def write_stripped(source: Path, target: Path) -> None:
    """A colour profile stays only where the colours depend on it."""
    with Image.open(source) as stored:
        profile = stored.info.get("icc_profile")
        mode = {"L": "L", "LA": "L", "I;16": "L", "CMYK": "CMYK"}.get(stored.mode, "RGB")
        profile = profile if transform_to_srgb(profile, mode) else None
        if target.suffix == ".jpg":
            target.write_bytes(_stripped_jpeg(source, orientation_of(stored), bool(profile)))
            return
        frames, durations = [], []
        animated = getattr(stored, "is_animated", False)
        for frame in ImageSequence.Iterator(stored):
            frames.append(_bare(frame.convert("RGBA") if animated else frame.copy(), stored))
            durations.append(frame.info.get("duration", 0))
        animation = {"duration": durations, "loop": stored.info.get("loop", 1)} if animated else {}
    frames[0].save(
        target, "PNG", append_images=frames[1:], icc_profile=profile, compress_level=3, **animation
    )


def _bare(frame: Image.Image, stored: Image.Image) -> Image.Image:
    frame.info = {key: value for key, value in frame.info.items() if key == "transparency"}
    frame.getexif()[ExifTags.Base.Orientation] = orientation_of(stored)
    ImageOps.exif_transpose(frame, in_place=True)
    return frame


def _stripped_jpeg(source: Path, orientation: int, keeps_profile: bool) -> bytes:
    """As `jpegtran` would. To turn it would change its pixels, so it keeps that one tag."""
    try:
        kept = COPY_MARKERS.ICC if keeps_profile else COPY_MARKERS.NONE
        bare: bytes = optimize(source.read_bytes(), kept)
    except ValueError:
        raise InputError(f"{source} cannot be rid of its metadata. Save it again.") from None
    if orientation not in range(2, 9):
        return bare
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    tags = exif.tobytes()
    return bare[:2] + _APP1 + (2 + len(tags)).to_bytes(2) + tags + bare[2:]
