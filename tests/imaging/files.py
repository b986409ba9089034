"""Simulated pictures, as microscopes, phones and editors save them."""

import struct

import numpy as np
import pyvips
from PIL import Image, ImageCms

from tests.studies import picture

# ProPhoto's primaries as XYZ under D50, and its gamma (ISO 22028-2).
PROPHOTO = np.array([[0.7977, 0.1352, 0.0313], [0.2880, 0.7119, 0.0001], [0, 0, 0.8249]])
PROPHOTO_GAMMA = 1.8
SECRETS = b"Ansel", b"warbler", b"Nowhere"


def cells(seed, brightest, dtype="uint16", size=(96, 64)):
    grey = np.asarray(picture(seed, size).convert("L"), float)
    return ((grey - grey.min()) / np.ptp(grey) * brightest).astype(dtype)


def write_tiff(path, values):
    path.parent.mkdir(parents=True, exist_ok=True)
    pyvips.Image.new_from_array(values).tiffsave(str(path))
    return path


def prophoto_profile():
    """Little CMS's sRGB profile, with other primaries and curves."""
    profile = bytearray(ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes())
    for number in range(struct.unpack_from(">I", profile, 128)[0]):
        name, at, _ = struct.unpack_from(">4sII", profile, 132 + 12 * number)
        if name in (primaries := [b"rXYZ", b"gXYZ", b"bXYZ"]):
            fixed = (PROPHOTO[:, primaries.index(name)] * 65536).round().astype(int)
            struct.pack_into(">3i", profile, at + 8, *fixed)
        elif name.endswith(b"TRC"):
            struct.pack_into(">HHi", profile, at + 8, 0, 0, round(PROPHOTO_GAMMA * 65536))
    return bytes(profile)


def telling_exif(orientation=1):
    exif = Image.Exif()
    exif[0x013B], exif[0x010E], exif[0x0112] = "Ansel", "a warbler", orientation
    exif.get_ifd(0x8825).update({1: "N", 2: (51.0, 30.0, 0.0), 18: "Nowhere"})
    return exif


def mistyped_exif():
    """Turned, and with text where the resolution's fraction belongs."""
    tags = struct.pack("<HHIHH", 0x0112, 3, 1, 6, 0) + struct.pack("<HHI4s", 0x011A, 2, 3, b"72")
    return b"Exif\0\0II*\0" + struct.pack("<IH", 8, 2) + tags + bytes(4)
