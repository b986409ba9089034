"""Recognises a picture by its content, whatever its file is called."""

import hashlib

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from covote.imaging.loading import Pixels

THUMBNAIL_SIDE = 16
# Resizing and recompressing leave a correlation above this; other photographs stay far below.
SAME_PICTURE = 0.995


def pixel_digest(pixels: Pixels) -> str:
    """Equal only for identical pixels."""
    return hashlib.sha256(pixels.tobytes()).hexdigest()


def thumbnail(pixels: Pixels) -> Pixels:
    """A few grey values that survive resizing and recompression, as a flat vector."""
    grey = Image.fromarray(pixels).convert("L")
    return np.asarray(grey.resize((THUMBNAIL_SIDE,) * 2, Image.Resampling.BOX)).ravel()


def resembles_any(thumbnails: Pixels, others: Pixels) -> NDArray[np.bool_]:
    """For each row of `thumbnails`, whether some row of `others` shows the same picture."""
    known = _unit_rows(others).T
    return np.array([(row @ known > SAME_PICTURE).any() for row in _unit_rows(thumbnails)], bool)


def _unit_rows(thumbnails: Pixels) -> NDArray[np.float32]:
    rows = thumbnails.reshape(-1, THUMBNAIL_SIDE**2).astype(np.float32)
    rows -= rows.mean(axis=1, keepdims=True)
    rows /= np.linalg.norm(rows, axis=1, keepdims=True) + 1e-6
    return rows
