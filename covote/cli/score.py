"""`covote score`: a network's probabilities for a study's stimuli, or a folder of pictures."""

import logging
from dataclasses import dataclass
from itertools import compress
from pathlib import Path
from typing import Annotated

import typer

from covote.cli.networks import (
    BatchSize,
    Device,
    Model,
    refuse_too_many,
    require_torch,
    source_fingerprints,
)
from covote.cli.options import Seed
from covote.core.errors import InputError, counted, some
from covote.core.shell import quoted

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Items:
    names: list[str]
    pictures: list[Path]
    images: list[str]
    classes: list[str]  # empty to take the network's own


def score(
    source: Annotated[
        Path, typer.Argument(metavar="STUDY_OR_DIR", help="A study, or any folder of pictures.")
    ],
    model: Model = "resnet18",
    quick_head: Annotated[
        bool,
        typer.Option("--quick-head", help="Learn from the study's gold, and score it out of fold."),
    ] = False,
    classes: Annotated[
        str | None,
        typer.Option(metavar="A,B", help="For a folder. [default: the network's own]"),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="A new CSV file. [default: scores/<model>.csv]"),
    ] = None,
    batch_size: BatchSize = 16,
    device: Device = "auto",
    seed: Seed = 0,
) -> None:
    """Score the pictures that people see with a network.

    \b
    Examples:
      covote score my-study --model resnet18
      covote score my-study --model tuned/epoch-1
      covote score my-study --model resnet50 --quick-head
      covote score photos --model tuned --out tuned.csv
    """
    is_study = any((source / name).exists() for name in ("study.db", "study.toml"))
    if out and (out.exists() or out.suffix.lower() != ".csv"):
        raise InputError(f"--out {out} must be a file that ends in .csv and does not exist yet.")
    if is_study and classes is not None:
        raise InputError(f"{source} is a study, and has its own classes. Leave out --classes.")
    items = _study_items(source) if is_study else _folder_items(source, classes)
    if quick_head and not is_study:
        raise InputError(f"--quick-head learns from a study's gold, and {source} is not a study.")
    require_torch()

    import pandas as pd

    from covote.core.tables import write_table
    from covote.imaging.categories import IMAGENET_INDICES
    from covote.imaging.likeness import Fingerprints
    from covote.ml.checkpoints import load_network
    from covote.ml.devices import choose_device, memory_advice
    from covote.ml.out_of_fold import out_of_fold_scores
    from covote.ml.scoring import Reading, score_pictures
    from covote.study.files.manifest import study_gold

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
    verb = "Replaced" if target.exists() else "Wrote"
    write_table(table, target)
    if seen:
        log.warning(
            "Warning: %s was trained on %s here, so its scores are too good: %s. "
            "`covote finetune --exclude STUDY` keeps a study's pictures out.",
            network.name,
            counted(len(seen), "picture"),
            some(sorted(seen)),
        )
    typer.echo(f"{verb} {target}: {counted(len(table), 'item')}.")
    inputs = quoted(source) if is_study else "VOTES"
    if out or not is_study:
        inputs += f" --scores {quoted(target)}"
    typer.echo(f"Next: `covote aggregate {inputs} --out results` combines them with the votes.")


def _study_items(folder: Path) -> _Items:
    from covote.study.design import stored_items, sync_design
    from covote.study.folder import open_study

    with open_study(folder) as study:
        if study.settings.design.task == "filtering":
            raise InputError(
                f"{folder} is a filtering study, which trains its own classifier. "
                "`covote filter results` writes it, and it scores any folder of pictures."
            )
        sync_design(study)
        with study.database.read() as connection:
            items = stored_items(connection)
    pictures = [study.stimuli / file for file in items["file"]]
    classes = study.settings.design.classes
    return _Items(items["name"].tolist(), pictures, items["image"].tolist(), classes)


def _folder_items(folder: Path, listed: str | None) -> _Items:
    """Items are named as `covote init` would name them."""
    from covote.study.setup.sources import unlabelled_sources, with_distinct_names

    classes = [name.strip() for name in (listed or "").split(",") if name.strip()]
    if listed is not None and len({*map(str.casefold, classes)}) < max(2, len(classes)):
        raise InputError(f"--classes {listed} must name two or more classes, each once.")
    sources = with_distinct_names(unlabelled_sources(folder, None, []))
    refuse_too_many(len(sources), folder)
    names = [source.name for source in sources]
    return _Items(names, [source.path for source in sources], names, classes)
