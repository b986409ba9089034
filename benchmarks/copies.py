"""How many altered copies of a picture `--exclude` recognises, and how many strangers it mistakes.

python benchmarks/copies.py PHOTOS [--pictures 150]

PHOTOS holds pictures that all differ.
"""

import argparse
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image, ImageOps

from covote.imaging.finding import files_under
from covote.imaging.likeness import Fingerprints, fingerprint
from covote.imaging.loading import load_picture, load_square

CHANGES: dict[str, Callable[[Image.Image], Image.Image]] = {
    "600 pixels": lambda picture: ImageOps.contain(picture, (600, 600)),
    "256 pixels": lambda picture: ImageOps.contain(picture, (256, 256)),
    "128 pixels": lambda picture: ImageOps.contain(picture, (128, 128)),
    "64 pixels": lambda picture: ImageOps.contain(picture, (64, 64)),
    "grey": ImageOps.grayscale,
    "central square": lambda picture: ImageOps.fit(picture, (224, 224)),
    "squeezed square": lambda picture: picture.resize((224, 224)),
    "mirrored": ImageOps.mirror,
}


def fingerprints(files: list[Path]) -> Fingerprints:
    return Fingerprints.of(fingerprint(load_square(file)) for file in files)


def main(photos: Path, count: int) -> None:
    files = files_under(photos)
    files = [files[row] for row in np.random.default_rng(0).permutation(len(files))]
    chosen, others = files[:count], files[count:]
    known = fingerprints(chosen)
    with TemporaryDirectory() as folder:
        copies = [Path(folder, f"{number}.jpg") for number in range(len(chosen))]
        for name, change in CHANGES.items():
            for file, copy in zip(chosen, copies, strict=True):
                change(load_picture(file)).save(copy, quality=75)
            print(f"{name}: {fingerprints(copies).among(known).sum()} of {len(chosen)}")
    print(f"other pictures: {fingerprints(others).among(known).sum()} of {len(others)}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path)
    parser.add_argument("--pictures", type=int, default=150)
    options = parser.parse_args()
    main(options.photos, options.pictures)
