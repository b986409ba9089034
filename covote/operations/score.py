"""Scores a study's stimuli, or a folder of pictures, and finds those that the network has seen."""

from dataclasses import dataclass
from itertools import compress
from pathlib import Path

import pandas as pd

from covote.core.errors import InputError
from covote.core.files import output_file
from covote.core.spelling import class_key
from covote.core.tables import write_table
from covote.imaging.categories import IMAGENET_INDICES
from covote.imaging.likeness import Fingerprints
from covote.operations.networks import refuse_too_many, require_torch, source_fingerprints
from covote.study.design import stored_items, sync_design
from covote.study.files.manifest import study_gold
from covote.study.folder import open_study
from covote.study.setup.sources import unlabelled_sources, with_distinct_names
from covote.study.tasks import task_of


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


def write_scores(
    source: Path,
    model: str,
    quick_head: bool = False,
    classes: list[str] | None = None,
    out: Path | None = None,
    batch_size: int = 16,
    device: str = "auto",
    seed: int = 0,
) -> Scored:
    """The arguments are the options of `covote score`."""
    is_study = any((source / name).exists() for name in ("study.db", "study.toml"))
    if out and (out.exists() or out.suffix.lower() != ".csv"):
        raise InputError(f"--out {out} must be a file that ends in .csv and does not exist yet.")
    if is_study and classes is not None:
        raise InputError(f"{source} is a study, and has its own classes. Leave out --classes.")
    items = _study_items(source) if is_study else _folder_items(source, classes)
    if quick_head and not is_study:
        raise InputError(f"--quick-head learns from a study's gold, and {source} is not a study.")
    require_torch()

    from covote.ml.checkpoints import load_network
    from covote.ml.devices import choose_device, memory_advice
    from covote.ml.out_of_fold import out_of_fold_scores
    from covote.ml.scoring import Reading, score_pictures

    chosen = choose_device(device)
    network = load_network(model)
    columns = items.classes or network.classes or list(IMAGENET_INDICES)
    reading = Reading(whole=is_study, skip_unreadable=not is_study, batch_size=batch_size)
    name, seen = network.name, set[str]()
    if is_study and len(network.seen):
        sources = source_fingerprints(source)
        seen = set(compress(sources, Fingerprints.of(sources.values()).among(network.seen)))
    with memory_advice():
        network.place_on(chosen)
        if quick_head:
            gold = study_gold(source, columns, items.names)
            labels = [gold.get(item) for item in items.names]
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
    target = out or (source if is_study else Path()) / "scores" / f"{name}.csv"
    replaced = target.exists()
    with output_file(target, study_input=True) as draft:
        write_table(table, draft)
    return Scored(target, replaced, len(table), is_study, network.name, sorted(seen))


def _study_items(folder: Path) -> _Items:

    with open_study(folder) as study:
        task_of(study).require_class_votes()
        sync_design(study)
        with study.database.read() as connection:
            items = stored_items(connection)
    pictures = [study.stimuli / file for file in items["file"]]
    classes = study.settings.design.classes
    return _Items(items["name"].tolist(), pictures, items["image"].tolist(), classes)


def _folder_items(folder: Path, listed: list[str] | None) -> _Items:
    """Items are named as `covote init` would name them."""

    classes = listed or []
    if listed is not None and len({*map(class_key, classes)}) < max(2, len(classes)):
        raise InputError(f"--classes {','.join(listed)} must name two or more classes, each once.")
    sources = with_distinct_names(unlabelled_sources(folder, None, []))
    refuse_too_many(len(sources), folder)
    names = [source.name for source in sources]
    return _Items(names, [source.path for source in sources], names, classes)
