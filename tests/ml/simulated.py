"""Simulated photographs: random blobs, brighter for each further class."""

import numpy as np
from PIL import Image


def write_photos(folder, classes, each, seed=0, side=64):
    rng = np.random.default_rng(seed)
    for label, name in enumerate(classes):
        (folder / name).mkdir(parents=True)
        for number in range(each):
            blobs = rng.integers(0, 100, (6, 6, 3)) + 150 * label // (len(classes) - 1)
            picture = Image.fromarray(blobs.astype(np.uint8)).resize((side, side))
            picture.save(folder / name / f"{name}-{seed}-{number}.png", compress_level=1)
    return folder
