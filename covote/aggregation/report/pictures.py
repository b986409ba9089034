"""Items' pictures, small enough to live inside a page."""

from base64 import b64encode
from io import BytesIO
from pathlib import Path

from PIL import Image, ImageOps

SIDE = 224


def thumbnail(path: Path) -> str:
    """Return the picture as a data URL."""
    buffer = BytesIO()
    with Image.open(path) as picture:
        small = ImageOps.exif_transpose(picture).convert("RGBA")
    small.thumbnail((SIDE, SIDE))
    white = Image.new("RGBA", small.size, "white")  # JPEG would make what is transparent black.
    Image.alpha_composite(white, small).convert("RGB").save(buffer, "JPEG", quality=85)
    return "data:image/jpeg;base64," + b64encode(buffer.getvalue()).decode()
