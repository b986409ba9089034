"""Scores a study's stimuli, or a folder of pictures, and finds those that the network has seen."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import compress
from pathlib import Path

import pandas as pd

from covote.core.errors import InputError
from covote.core.files import output_file
from covote.core.spelling import class_key
from covote.core.tables import write_table
from covote.imaging.categories import IMAGENET_INDICES
from covote.imaging.depth import value_ranges
from covote.imaging.finding import file_digest
from covote.imaging.likeness import Fingerprints
from covote.imaging.preparation import Preparation
from covote.imaging.threads import ahead
from covote.ml import defaults
from covote.operations.networks import (
    folder_pictures,
    has_phase_noise,
    is_study,
    require_torch,
    source_fingerprints,
)
from covote.study.design import stored_items, sync_design
from covote.study.files.origins import DIGEST, FILE, source_path
from covote.study.folder import open_study
from covote.study.tasks import task_of

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Scored:
    path: Path
    replaced: bool
    items: int
    of_study: bool
    network: str
    leaked: list[str]  # the images that it was trained on


@dataclass(frozen=True)
class _Items:
    names: list[str]
    pictures: list[Path]
    images: list[str]
    classes: list[str]  # empty to take the network's own
    gold: dict[str, str]  # where it was asked for


def write_scores(
    source: Path,
    model: str | None = None,
    quick_head: bool = False,
    classes: list[str] | None = None,
    out: Path | None = None,
    batch_size: int = 16,
    device: str = "auto",
    seed: int = 0,
    crop: bool | None = None,
) -> Scored:
    """The arguments are the options of `covote score`."""
    of_study = is_study(source)
    if out and (out.exists() or out.suffix.lower() != ".csv"):
        raise InputError(f"--out {out} must be a file that ends in .csv and does not exist yet.")
    if of_study and classes is not None:
        raise InputError(f"{source} is a study, and has its own classes. Leave out --classes.")
    if of_study and crop:
        raise InputError(f"{source} is a study, so the network sees what people saw. Drop --crop.")
    items = _study_items(source, quick_head) if of_study else _folder_items(source, classes)
    if quick_head and not of_study:
        raise InputError(f"--quick-head learns from a study's gold, and {source} is not a study.")
    require_torch()

    from covote.ml.checkpoints import load_network
    from covote.ml.devices import choose_device, memory_advice
    from covote.ml.out_of_fold import out_of_fold_scores
    from covote.ml.scoring import Reading, score_pictures

    chosen = choose_device(device)
    network = load_network(model or (defaults.BACKBONE if quick_head else defaults.CLASSIFIER))
    columns = items.classes or network.classes or list(IMAGENET_INDICES)
    preparation = Preparation() if of_study else _like(network.preparation, items.pictures, crop)
    reading = Reading(preparation, skip_unreadable=not of_study, batch_size=batch_size)
    name, seen = network.name, set[str]()
    if of_study and len(network.seen):
        if has_phase_noise(source) and not network.preprocessing.grey:
            log.warning(
                "Warning: %s has phase noise, and %s was trained without. "
                "`covote finetune --noise 0:130:5` trains under it.",
                source,
                name,
            )
        sources = source_fingerprints(source)
        seen = set(compress(sources, Fingerprints.of(sources.values()).among(network.seen)))
    with memory_advice():
        network.place_on(chosen)
        if quick_head:
            labels = [items.gold.get(item) for item in items.names]
            scores = out_of_fold_scores(
                network, items.pictures, items.images, labels, columns, reading, seed
            )
            stem, at, level = name.partition("@")
            name = f"{stem}-quick-head{at}{level}"
        else:
            scores = score_pictures(network, items.pictures, columns, reading)
    seen.update(compress(items.images, scores.fingerprints.among(network.seen)))

    table = pd.DataFrame(scores.probabilities, columns=columns)
    table.insert(0, "item", items.names, allow_duplicates=True)
    if (table := table.dropna()).empty:
        raise InputError(f"{source} has no readable picture. Name a study or a folder of pictures.")
    if not of_study:
        files = [items.pictures[row] for row in table.index]
        probabilities = table.iloc[:, 1:].to_numpy()
        verdict: dict[str, Iterable[str | float]] = {
            "label": (columns[top] for top in probabilities.argmax(axis=1)),
            "probability": probabilities.max(axis=1),
        }
        for heading, values in {
            **(verdict if network.classes else {}),  # where it was taught the user's own classes
            FILE: map(source_path, files),
            DIGEST: ahead(file_digest, files),
        }.items():
            if heading not in map(class_key, columns):
                table[heading] = list(values)
    target = out or (source if of_study else Path()) / "scores" / f"{name}.csv"
    replaced = target.exists()
    with output_file(target, study_input=True) as draft:
        write_table(table, draft)
    return Scored(target, replaced, len(table), of_study, network.name, sorted(seen))


def _like(trained: Preparation, pictures: list[Path], crop: bool | None) -> Preparation:
    """A folder's pictures are prepared as those were that the network was trained on."""
    ranges = value_ranges(pictures) | trained.value_ranges
    return Preparation(crop=trained.crop if crop is None else crop, value_ranges=ranges)


def _study_items(folder: Path, with_gold: bool) -> _Items:
    with open_study(folder) as study:
        task_of(study).require_class_votes()
        sync_design(study)
        with study.database.read() as connection:
            items = stored_items(connection)
    pictures = [study.stimuli / file for file in items["file"]]
    classes = study.settings.design.classes
    known = task_of(study).gold(items["name"].tolist()) if with_gold else {}
    gold = {item: label for item, label in known.items() if label in classes}
    return _Items(items["name"].tolist(), pictures, items["image"].tolist(), classes, gold)


def _folder_items(folder: Path, listed: list[str] | None) -> _Items:
    classes = listed or []
    if listed is not None and len({*map(class_key, classes)}) < max(2, len(classes)):
        raise InputError(f"--classes {','.join(listed)} must name two or more classes, each once.")
    sources = folder_pictures(folder)
    names = [source.name for source in sources]
    return _Items(names, [source.path for source in sources], names, classes, {})
