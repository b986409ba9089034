"""Picture files, as people have them, turned into upright RGB squares."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps, UnidentifiedImageError

from covote.core.errors import InputError

SIDE = 224
Pixels = NDArray[np.uint8]

# Pillow would hand other formats, such as EPS, to outside programs.
FORMATS = ("JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF", "PPM")
SYSTEM_FILES = {"thumbs.db", "desktop.ini", "__macosx", "@eadir", "icon\r"}


class UnreadablePictureError(InputError):
    """A file that is not a picture, or a damaged one."""


def visible_entries(folder: Path) -> list[Path]:
    """The folder's files and folders in name order, less what operating systems leave there."""
    if not folder.is_dir():
        problem = "is a file" if folder.exists() else "does not exist"
        raise InputError(f"{folder} {problem}. Name a folder of pictures.")
    return sorted(
        entry
        for entry in folder.iterdir()
        if not entry.name.startswith(".") and entry.name.lower() not in SYSTEM_FILES
    )


def files_under(folder: Path) -> list[Path]:
    """Every visible file in the folder and below it."""
    return list(_walk(folder, ()))


def _walk(folder: Path, above: tuple[Path, ...]) -> Iterator[Path]:
    if (real := folder.resolve()) in above:
        return  # a link back to a folder that is being read
    for entry in visible_entries(folder):
        yield from _walk(entry, (*above, real)) if entry.is_dir() else [entry]


def load_picture(path: Path, at_least: int | None = None) -> Image.Image:
    """Decode to upright RGB on white. A large JPEG may come smaller, down to `at_least` a side."""
    try:
        with Image.open(path, formats=FORMATS) as stored:
            if at_least:
                stored.draft(None, (at_least, at_least))
            return _as_rgb(ImageOps.exif_transpose(stored))
    except UnidentifiedImageError:
        reason = f"not a picture in a known format ({', '.join(FORMATS)})"
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        reason = getattr(error, "strerror", None) or str(error)
    raise UnreadablePictureError(f"{path}: {reason}")


def _as_rgb(picture: Image.Image) -> Image.Image:
    if picture.mode.startswith("I"):
        # Pillow clips 16-bit grey at 255 where it should scale.
        picture = Image.fromarray((np.asarray(picture).clip(0, 65535) >> 8).astype(np.uint8))
    if picture.has_transparency_data:
        white = Image.new("RGBA", picture.size, "white")
        picture = Image.alpha_composite(white, picture.convert("RGBA"))
    return picture.convert("RGB")


def load_square(path: Path, side: int = SIDE) -> Pixels:
    """The largest central square, resized, as (side, side, 3)."""
    picture = load_picture(path, at_least=2 * side)
    return np.asarray(ImageOps.fit(picture, (side, side), Image.Resampling.LANCZOS))
