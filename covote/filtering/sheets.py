"""A question as one picture, so that the server needs to know nothing of its parts.

It has two rows of square tiles, which `static/participant/tasks/filtering.js` cuts apart:

    the query, outlined | group A
    the query, plain    | group B

Each tile holds a whole picture, and is as large as the sheet's largest picture.
"""

import math
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont
from scipy.ndimage import maximum_filter

from covote.imaging.loading import contained, padded

MIN_TILE = 384
BLOCK = 16  # JPEG's; a tile is a multiple of it, so that none bleeds into the next
GROUND = (226, 230, 234)
# A bright line inside a dark one shows on any ground: (width in the smallest tile, colour).
OUTLINE = ((4, (20, 20, 20)), (3, (255, 214, 0)))

Mask = NDArray[np.bool_]


def write_sheet(
    path: Path,
    query: Image.Image,
    mask_at: Callable[[tuple[int, int]], Mask] | None,
    groups: Sequence[Sequence[Image.Image]],
    examples: int,
) -> None:
    """`mask_at` gives the part of the query to outline, at a width and height."""
    longest = max(max(picture.size) for group in ([query], *groups) for picture in group)
    side = max(MIN_TILE, BLOCK * math.ceil(longest / BLOCK))
    tile, sheet = (side, side), Image.new("RGB", ((1 + examples) * side, 2 * side), GROUND)
    query = contained(query, tile)
    firsts = outlined(query, mask_at(query.size)) if mask_at else query, query
    for row, (first, group) in enumerate(zip(firsts, groups, strict=True)):
        for column, picture in enumerate([first, *group]):
            sheet.paste(padded(contained(picture, tile), tile, GROUND), (column * side, row * side))
        for column in range(1 + len(group), 1 + examples):
            centre = (column + 0.5) * side, (row + 0.5) * side
            font = ImageFont.load_default(side // 9)
            ImageDraw.Draw(sheet).text(centre, "No more", "#55616e", font, anchor="mm")
    sheet.save(path, "JPEG", quality=85)


def outlined(picture: Image.Image, mask: Mask) -> Image.Image:
    """The line lies outside the mask, and hides none of it."""
    drawn = np.array(picture)
    for width, colour in OUTLINE:
        reach = round(width * max(picture.size) / MIN_TILE)
        drawn[maximum_filter(mask, 2 * reach + 1) & ~mask] = colour
    return Image.fromarray(drawn)
