"""Writes a new study's pictures, with the tables that list them."""

import logging
import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

from covote.core.errors import InputError, some
from covote.core.progress import progress
from covote.core.tables import write_table
from covote.imaging.loading import Pixels, load_square
from covote.imaging.noise import noisy_pixels
from covote.study.files import manifest
from covote.study.setup.selection import Inspected
from covote.study.setup.sources import SourcePicture, unused_name

BROWSER_FORMATS = {"PNG": ".png", "JPEG": ".jpg", "MPO": ".jpg", "GIF": ".gif", "WEBP": ".webp"}
MAX_READY_MADE_BYTES = 20_000_000

log = logging.getLogger(__name__)


def write_stimuli(folder: Path, images: list[SourcePicture], noise: list[int], seed: int) -> None:
    """Write each image under each condition, `stimuli/items.csv` and `gold.csv`."""
    stimuli = folder / "stimuli"
    stimuli.mkdir()
    table = _list_items(images, noise)
    file_of = dict(zip(table["item"], table["file"], strict=True))

    def write(number: int) -> None:
        image = images[number]
        for condition, source in image.ready_made.items():
            shutil.copyfile(source, stimuli / file_of[_item_name(image, condition)])
        if image.ready_made:
            return
        square = load_square(image.path)
        for level in noise:
            noisy = noisy_pixels(square, level, np.random.default_rng([seed, number, level]))
            _save(noisy, stimuli / file_of[_item_name(image, str(level))])
        if not noise:
            _save(square, stimuli / file_of[image.name])

    with ThreadPoolExecutor() as pool:
        list(progress(pool.map(write, range(len(images))), "Making stimuli", len(images)))
    write_table(table[["item", "image", "condition", "file"]], folder / manifest.ITEMS)
    write_table(table.loc[table["label"] != "", ["item", "label"]], folder / manifest.GOLD)


def write_fingerprints(folder: Path, images: list[Inspected]) -> None:
    """Noise hides which picture a stimulus shows, and training must be able to avoid them all."""
    rows = [(one.source.name, one.digest, one.thumbnail.tobytes().hex()) for one in images]
    table = pd.DataFrame(rows, columns=["image", "digest", "thumbnail"])
    write_table(table, folder / manifest.FINGERPRINTS)


def write_practice(folder: Path, pictures: list[SourcePicture], grey: bool) -> None:
    """The check tests understanding, not eyesight, so its pictures get no noise."""
    (folder / "stimuli" / "practice").mkdir()
    files = [f"practice/{number}.png" for number in range(1, len(pictures) + 1)]
    for picture, file in zip(pictures, files, strict=True):
        square = load_square(picture.path)
        shown = noisy_pixels(square, 0, np.random.default_rng(0)) if grey else square
        _save(shown, folder / "stimuli" / file)
    labels = [picture.label for picture in pictures]
    write_table(pd.DataFrame({"file": files, "label": labels}), folder / manifest.PRACTICE)


def _item_name(image: SourcePicture, condition: str) -> str:
    return f"{image.name}_{condition}" if condition else image.name


def _list_items(images: list[SourcePicture], noise: list[int]) -> pd.DataFrame:
    taken: set[str] = set()
    rows = []
    for image in images:
        for condition in list(image.ready_made) or list(map(str, noise)) or [""]:
            item = _item_name(image, condition)
            suffix = _browser_suffix(image, condition) if image.ready_made else ".png"
            file = unused_name(re.sub(r"[^\w\-]", "_", item)[-60:], taken) + suffix
            rows.append((item, image.name, condition, file, image.label))
    table = pd.DataFrame(rows, columns=["item", "image", "condition", "file", "label"])
    if len(clashes := table["item"][table["item"].duplicated()]):
        raise InputError(f"Two stimuli would both be the item {some(clashes)}. Rename an image.")
    return table


def _browser_suffix(image: SourcePicture, condition: str) -> str:
    path = image.ready_made[condition]
    with Image.open(path) as picture:
        kind, notes = picture.format, [*picture.info.values(), *picture.getexif().values()]
    if kind not in BROWSER_FORMATS:
        raise InputError(f"{path} is {kind}, which browsers may not show. Convert it to PNG.")
    if path.stat().st_size > MAX_READY_MADE_BYTES:
        raise InputError(f"{path} is above the limit of 20 MB a picture. Make it smaller.")
    # A shorter name would turn up in any metadata by chance.
    named = rf"\b{re.escape(image.label)}\b"
    if len(image.label) > 2 and re.search(named, " ".join(map(str, notes)), re.IGNORECASE):
        log.warning("%s names its class in its metadata, which browsers receive. Strip it.", path)
    return BROWSER_FORMATS[kind]


def _save(pixels: Pixels, path: Path) -> None:
    # PNG keeps the noise exact, and a picture made from bare pixels carries no metadata.
    Image.fromarray(pixels).save(path, compress_level=3)
