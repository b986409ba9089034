"""Embeds a study's stimuli, or a folder of pictures. Importing this loads no torch."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from filelock import FileLock
from numpy.typing import NDArray

from covote.core.authorship import Authorship
from covote.core.errors import InputError
from covote.core.files import output_file
from covote.core.tables import write_table
from covote.imaging.depth import value_ranges
from covote.imaging.preparation import Preparation
from covote.ml.defaults import BACKBONE
from covote.operations.networks import folder_pictures, is_study, require_torch
from covote.study.files.embeddings import EMBEDDINGS, NETWORK, embedded_items
from covote.study.files.manifest import ITEMS, existing_files, read_items
from covote.study.folder import open_study
from covote.study.tasks import task_of

MIN_STAGE = 32
STAGE_GROWTH = 1.25  # so that all stages together cost five times the last one's writing


@dataclass(frozen=True)
class EmbeddingsFile:
    path: Path
    items: int
    computed: int  # the others came from the cache
    of_study: bool
    network: str


def write_embeddings(
    source: Path,
    model: str = BACKBONE,
    out: Path | None = None,
    batch_size: int = 16,
    device: str = "auto",
    on_stage: Callable[[int, int], None] = lambda written, total: None,
) -> EmbeddingsFile:
    """The arguments are the options of `covote embed`.

    A study's own file is replaced in stages, which never hold fewer items than it had. The
    order is random, so that an early stage is a fair sample. `on_stage` follows each.
    """
    if out and out.suffix.lower() not in (".parquet", ".csv"):
        raise InputError(f"--out {out} must be a file that ends in .parquet or .csv.")
    # Two that ran at once could each drop the other's newer pictures.
    with FileLock(source / ".embedding.lock") if is_study(source) and not out else nullcontext():
        return _embed(source, model, out, batch_size, device, on_stage)


def network_of(study: Path) -> str:
    """The one that its embeddings came from, which must make those of its new pictures too."""
    return str(embedded_items(study).attrs.get(NETWORK, BACKBONE))


def complete_embeddings(study: Path, model: str | None = None, device: str = "auto") -> str:
    """Embed what the study lacks. Return why that cannot be done, or else nothing."""
    if model is None and set(read_items(study)["item"]) <= set(embedded_items(study)):
        return ""
    try:
        write_embeddings(study, model or network_of(study), device=device)
    except InputError as error:
        return str(error)
    return ""


def _embed(
    source: Path,
    model: str,
    out: Path | None,
    batch_size: int,
    device: str,
    on_stage: Callable[[int, int], None],
) -> EmbeddingsFile:
    of_study = is_study(source)
    pictures = _stimuli(source) if of_study else {p.name: p.path for p in folder_pictures(source)}
    staged = of_study and not out
    target = out or (source / EMBEDDINGS if of_study else Path(EMBEDDINGS.name))
    Authorship(target.parent).refuse_losses([target.name])  # before the long work
    require_torch()

    from covote.ml.backbone import Backbone
    from covote.ml.scoring import Reading

    names, paths = np.array(list(pictures), object), list(pictures.values())
    earlier = pd.Index(names, dtype=object).isin(embedded_items(source) if staged else [])
    order = np.lexsort((np.random.default_rng(0).random(len(names)), ~earlier))
    preparation = Preparation(value_ranges={} if of_study else value_ranges(paths))
    backbone = Backbone(model, device)
    network = str(Path(model).resolve()) if Path(model).exists() else model
    embedder = backbone.embedder(Reading(preparation, not of_study, batch_size))
    found: dict[int, NDArray[np.float32]] = {}

    def write() -> None:
        rows = sorted(found)
        _write(names[rows], np.stack([found[row] for row in rows]), target, staged, network)
        on_stage(len(rows), len(names))

    due = earlier.sum() + MIN_STAGE
    for place, embedded in embedder.embed([paths[row] for row in order]):
        found[order[place]] = embedded.features
        if staged and due <= len(found) < len(names) and embedder.computed:
            write()
            due = max(len(found) + MIN_STAGE, STAGE_GROWTH * len(found))
    if not found:
        raise InputError(f"{source} has no readable picture. Name a study or a folder of pictures.")
    write()
    return EmbeddingsFile(target, len(found), embedder.computed, of_study, backbone.name)


def _stimuli(folder: Path) -> dict[str, Path]:
    with open_study(folder) as study:
        task_of(study).require_class_votes()
    listed = read_items(folder)
    return dict(zip(listed["item"], existing_files(listed["file"], folder / ITEMS), strict=True))


def _write(
    items: NDArray[np.object_],
    features: NDArray[np.float32],
    path: Path,
    in_study: bool,
    network: str,
) -> None:
    table = pd.DataFrame(features).add_prefix("e")
    table.insert(0, "item", items)
    if in_study:
        table.attrs[NETWORK] = network
    with output_file(path, study_input=in_study) as draft:
        if path.suffix.lower() == ".csv":
            write_table(table, draft)
        else:
            table.to_parquet(draft, index=False)
