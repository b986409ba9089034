"""Recognises a picture by its content, whatever its file is called."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from covote.imaging.loading import Pixels

THUMBNAIL_SIDE = 16
# Resizing and recompressing leave a correlation above this; other photographs stay far below.
SAME_PICTURE = 0.99
DIGEST_BYTES = 32
FINGERPRINT_BYTES = DIGEST_BYTES + THUMBNAIL_SIDE**2
_BLOCK = 2048


def pixel_digest(pixels: Pixels) -> str:
    """Equal only for identical pixels."""
    return hashlib.sha256(pixels.tobytes()).hexdigest()


def thumbnail(pixels: Pixels) -> Pixels:
    """A few grey values that survive resizing and recompression, as a flat vector."""
    grey = Image.fromarray(pixels).convert("L")
    return np.asarray(grey.resize((THUMBNAIL_SIDE,) * 2, Image.Resampling.BOX)).ravel()


def resembles_any(thumbnails: Pixels, others: Pixels) -> NDArray[np.bool_]:
    """For each row of `thumbnails`, whether some row of `others` shows the same picture."""
    thumbnails, others = (rows.reshape(-1, THUMBNAIL_SIDE**2) for rows in (thumbnails, others))
    found = np.zeros(len(thumbnails), bool)
    # In blocks, since a million pictures against a thousand would not fit in memory.
    for start in range(0, len(others), _BLOCK):
        known = _unit_rows(others[start : start + _BLOCK]).T
        for first in range(0, len(thumbnails), _BLOCK):
            block = slice(first, first + _BLOCK)
            found[block] |= (_unit_rows(thumbnails[block]) @ known > SAME_PICTURE).any(axis=1)
    return found


def fingerprint(pixels: Pixels) -> bytes:
    """The digest, then the thumbnail. Only the digest knows a picture of one flat colour."""
    return bytes.fromhex(pixel_digest(pixels)) + thumbnail(pixels).tobytes()


@dataclass(frozen=True)
class Fingerprints:
    """A set of pictures that can be recognised without their files."""

    rows: Pixels  # (picture, byte), each row a `fingerprint`

    @classmethod
    def of(cls, fingerprints: Iterable[bytes] = ()) -> "Fingerprints":
        rows = [np.frombuffer(one, np.uint8) for one in fingerprints]
        return cls(np.array(rows, np.uint8).reshape(len(rows), FINGERPRINT_BYTES))

    @classmethod
    def blank(cls, count: int) -> "Fingerprints":
        """Rows to fill in. A row that stays blank matches no picture."""
        return cls(np.zeros((count, FINGERPRINT_BYTES), np.uint8))

    def __len__(self) -> int:
        return len(self.rows)

    def __add__(self, other: "Fingerprints") -> "Fingerprints":
        return Fingerprints(np.concatenate([self.rows, other.rows]))

    def digests(self) -> NDArray[np.uint64]:
        """The first 64 bits of each digest."""
        return np.ascontiguousarray(self.rows[:, :8]).view("<u8").ravel()

    def among(self, others: "Fingerprints") -> NDArray[np.bool_]:
        """For each picture, whether `others` holds it or a resized or recompressed copy."""
        alike = resembles_any(self.rows[:, DIGEST_BYTES:], others.rows[:, DIGEST_BYTES:])
        return alike | np.isin(self.digests(), others.digests())


def _unit_rows(thumbnails: Pixels) -> NDArray[np.float32]:
    rows = thumbnails.astype(np.float32)
    rows -= rows.mean(axis=1, keepdims=True)
    rows /= np.linalg.norm(rows, axis=1, keepdims=True) + 1e-6
    return rows
