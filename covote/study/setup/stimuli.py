"""Writes a new study's pictures, with the tables that list them."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from PIL import Image

from covote.core.errors import InputError, some
from covote.core.progress import progress
from covote.core.spelling import folded
from covote.core.tables import write_table
from covote.imaging.likeness import DIGEST_BYTES
from covote.imaging.noise import noisy_pixels
from covote.imaging.stripping import stripped_suffix, write_stripped
from covote.imaging.threads import ahead
from covote.study.files import manifest
from covote.study.files.origins import DIGEST, LEFT_OUT_COLUMNS, SOURCE, printable, source_path
from covote.study.setup.inspection import Inspected, Inspector, save_stimulus
from covote.study.setup.selection import LeftOut
from covote.study.setup.sources import SourcePicture, unused_name

ITEM_COLUMNS = ["item", "image", "condition", "file", SOURCE, DIGEST]


@contextmanager
def staging(inspector: Inspector, folder: Path) -> Iterator[Inspector]:
    """Yield an inspector that keeps each stimulus for `write_stimuli` to move into place."""
    with TemporaryDirectory(prefix=".", dir=folder) as scratch:
        yield replace(inspector, staging=Path(scratch))


def write_stimuli(
    folder: Path, images: list[Inspected], inspector: Inspector, noise: list[int], seed: int
) -> pd.DataFrame:
    """Write each image under each condition. Return the rows for `write_listings`."""
    stimuli = folder / "stimuli"
    stimuli.mkdir(exist_ok=True)
    table = list_items(stimuli, images, noise, inspector.suffix)
    file_of = dict(zip(table["item"], table["file"], strict=True))

    def write(number: int) -> None:
        image, staged = images[number].source, images[number].staged
        if image.ready_made:
            for condition, source in image.ready_made.items():
                write_stripped(source, stimuli / file_of[_item_name(image, condition)])
        elif staged:
            staged.replace(stimuli / file_of[image.name])
        else:
            square = np.asarray(inspector.load(image.path))
            for level in noise:
                noisy = noisy_pixels(square, level, np.random.default_rng([seed, number, level]))
                file = file_of[_item_name(image, str(level))]
                save_stimulus(Image.fromarray(noisy), stimuli / file)

    list(progress(ahead(write, range(len(images))), "Making stimuli", len(images)))
    return table


def write_listings(
    folder: Path, table: pd.DataFrame, images: list[Inspected], inspector: Inspector
) -> None:
    """Write `items.csv`, `gold.csv`, the fingerprints and how the pictures were prepared."""
    write_table(table.drop(columns="label"), folder / manifest.ITEMS)
    write_table(table.loc[table["label"] != "", ["item", "label"]], folder / manifest.GOLD)
    write_table(fingerprint_table(images), folder / manifest.FINGERPRINTS)
    (folder / manifest.PREPARATION).write_text(inspector.preparation.model_dump_json(), "utf-8")


def fingerprint_table(images: list[Inspected]) -> pd.DataFrame:
    """Noise hides which picture a stimulus shows, and training must be able to avoid them all."""
    marks = [(one.source.name, one.fingerprint) for one in images]
    rows = [(name, mark[:DIGEST_BYTES].hex(), mark[DIGEST_BYTES:].hex()) for name, mark in marks]
    return pd.DataFrame(rows, columns=["image", "digest", "thumbnail"])


def write_left_out(folder: Path, left_out: Sequence[LeftOut], images: list[Inspected]) -> None:
    """List the files that are in no trial. Each gets a name that no item has."""
    names = {source_path(image.source.path): image.source.name for image in images}
    taken, rows = set(map(folded, names.values())), {}
    for one in left_out:
        if (file := source_path(one.source.path)) not in names:
            names[file], rows[file] = unused_name(printable(one.source.name), taken), one
    table = []
    for file, one in sorted(rows.items()):
        twin = names.get(source_path(one.same_as), "") if one.same_as else ""
        reason = f"{one.reason} of {twin}" if twin else one.reason
        table.append((names[file], file, one.source.label, twin, reason))
    if table:
        write_table(pd.DataFrame(table, columns=LEFT_OUT_COLUMNS), folder / manifest.LEFT_OUT)


def write_practice(
    folder: Path, pictures: list[SourcePicture], inspector: Inspector, grey: bool
) -> None:
    """The check tests understanding, not eyesight, so its pictures get no noise."""
    (folder / "stimuli" / "practice").mkdir()
    files = [f"practice/{number}{inspector.suffix}" for number in range(1, len(pictures) + 1)]
    for picture, file in zip(pictures, files, strict=True):
        shown = inspector.load(picture.path)
        if grey:
            shown = Image.fromarray(noisy_pixels(np.asarray(shown), 0, np.random.default_rng(0)))
        save_stimulus(shown, folder / "stimuli" / file)
    labels = [picture.label for picture in pictures]
    write_table(pd.DataFrame({"file": files, "label": labels}), folder / manifest.PRACTICE)


def _item_name(image: SourcePicture, condition: str) -> str:
    return f"{image.name}_{condition}" if condition else image.name


def list_items(
    stimuli: Path, images: list[Inspected], noise: list[int], suffix: str
) -> pd.DataFrame:
    """The rows of `items.csv` with a `label`. Each gets a file's name that is still free."""
    rows, taken = [], {folded(file.stem) for file in stimuli.iterdir() if file.is_file()}
    for inspected in images:
        image = inspected.source
        for condition in list(image.ready_made) or list(map(str, noise)) or [""]:
            item, path = _item_name(image, condition), image.ready_made.get(condition, image.path)
            file = unused_name(re.sub(r"[^\w\-]", "_", item)[-60:], taken)
            file += stripped_suffix(path) if image.ready_made else suffix
            origin = source_path(path), inspected.file_digests[path]
            rows.append((item, image.name, condition, file, *origin, image.label))
    table = pd.DataFrame(rows, columns=[*ITEM_COLUMNS, "label"])
    if len(clashes := table["item"][table["item"].duplicated()]):
        raise InputError(f"Two stimuli would both be the item {some(clashes)}. Rename an image.")
    return table
