"""Colour profiles, applied by Little CMS."""

from functools import lru_cache
from io import BytesIO

import numpy as np
from PIL import Image, ImageCms

_SRGB_TOLERANCE = 2  # of 255, between the many profiles that all mean sRGB


def in_srgb(picture: Image.Image, profile: bytes | None) -> Image.Image:
    transform = transform_to_srgb(profile, picture.mode)
    return transform.apply(picture) if transform else picture.convert("RGB")


@lru_cache(16)
def transform_to_srgb(profile: bytes | None, mode: str) -> ImageCms.ImageCmsTransform | None:
    """None if it would change nothing, or if the profile is unusable, which browsers ignore too."""
    if not profile:
        return None
    try:
        transform = ImageCms.buildTransform(
            BytesIO(profile),
            ImageCms.createProfile("sRGB"),
            mode,
            "RGB",
        )
    except ImageCms.PyCMSError:
        return None
    probe = Image.frombytes(mode, (16, 16), np.random.default_rng(0).bytes(4 * 16 * 16))
    change = np.asarray(transform.apply(probe), int) - np.asarray(probe.convert("RGB"))
    return transform if np.abs(change).max() > _SRGB_TOLERANCE else None
