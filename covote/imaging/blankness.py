"""Whether a picture shows anything that a person could make out."""

import numpy as np
from PIL import Image

MIN_CONTRAST = 20  # of 255
STRAY_PIXELS = 1 / 50_000  # a share that is too small to be the subject


def is_nearly_blank(picture: Image.Image) -> bool:
    """A small bright cell on a dark field is not, but a hot pixel on one is."""
    pixels = picture.width * picture.height
    stray = int(STRAY_PIXELS * pixels)
    at_most = np.reshape(picture.histogram(), (-1, 256)).cumsum(axis=1)
    levels = ((at_most > stray) & (at_most < pixels - stray)).sum(axis=1)
    return bool(levels.max() < MIN_CONTRAST)
