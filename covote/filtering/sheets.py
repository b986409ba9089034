"""A question as one picture, so that the server needs to know nothing of its parts.

It has two rows of square tiles, which `static/participant/tasks/filtering.js` cuts apart:

    the query, outlined | group A
    the query, plain    | group B
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont
from scipy.ndimage import maximum_filter

from covote.imaging.loading import Pixels

TILE = 384  # a multiple of JPEG's blocks, so that no tile bleeds into the next
# A bright line inside a dark one shows on any ground: (width, colour).
OUTLINE = ((4, (20, 20, 20)), (3, (255, 214, 0)))


def write_sheet(
    path: Path,
    query: Pixels,
    mask: NDArray[np.bool_] | None,
    groups: Sequence[Sequence[Pixels]],
    examples: int,
) -> None:
    sheet = Image.new("RGB", ((1 + examples) * TILE, 2 * TILE), "#e2e6ea")
    firsts = query if mask is None else outlined(query, mask), query
    for row, (first, group) in enumerate(zip(firsts, groups, strict=True)):
        for column, tile in enumerate([first, *group]):
            sheet.paste(Image.fromarray(tile), (column * TILE, row * TILE))
        for column in range(1 + len(group), 1 + examples):
            centre = (column + 0.5) * TILE, (row + 0.5) * TILE
            font = ImageFont.load_default(TILE // 9)
            ImageDraw.Draw(sheet).text(centre, "No more", "#55616e", font, anchor="mm")
    sheet.save(path, "JPEG", quality=85)


def outlined(picture: Pixels, mask: NDArray[np.bool_]) -> Pixels:
    """The line lies outside the mask, and hides none of it."""
    drawn = picture.copy()
    for width, colour in OUTLINE:
        drawn[maximum_filter(mask, 2 * width + 1) & ~mask] = colour
    return drawn
