"""Makes a filtering study's folder. Its questions come later, a round at a time."""

import json
import logging
import secrets
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

from covote.core.errors import InputError, counted, some
from covote.core.files import new_folder
from covote.core.money import in_units
from covote.core.progress import progress
from covote.core.tables import write_table
from covote.filtering.check import write_check
from covote.filtering.methods.dataset import UNKNOWN
from covote.filtering.pictures import Gathered, gather
from covote.filtering.record import IN_CHECK
from covote.filtering.sheets import TILE
from covote.imaging.loading import load_square
from covote.ml.backbone import Backbone
from covote.study.allocation.balance import BalancePlan
from covote.study.files import manifest
from covote.study.settings.filter import FilterSettings
from covote.study.setup.create import start_database, write_starters
from covote.study.setup.stimuli import write_fingerprints

STARTERS = Path(__file__).with_name("starters")
TRIALS = 50
SECONDS_A_TRIAL, CENTS_A_MINUTE = 12, 25

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class FilteringRecipe:
    """The arguments of `covote filter init`."""

    images: Path
    unlabelled: Path
    method: str = "paper"
    model: str = "resnet18"
    check: bool = True
    trials: int | None = None
    seed: int = 0


def create_study(folder: Path, recipe: FilteringRecipe) -> Gathered:
    with new_folder(folder) as draft:
        gathered = gather(recipe.images, recipe.unlabelled)
        pool = int((gathered.labels == UNKNOWN).sum())
        trials = recipe.trials or min(TRIALS, pool)
        if trials > pool:
            raise InputError(
                f"Nobody is asked about a picture twice, and the pool has {pool:,}. "
                f"Give --trials {pool} or fewer."
            )
        backbone = Backbone(recipe.model, "cpu")
        if not backbone.has_maps:
            log.warning("%s gives no explanations, so the study shows none.", backbone.name)
        _warn_of_scarcity(gathered)
        model = Path(recipe.model)
        write_starters(
            draft,
            STARTERS,
            recipe=recipe,
            plan=BalancePlan(len(gathered.images), 1, trials, 1),
            classes=json.dumps(gathered.classes, ensure_ascii=False),
            model=json.dumps(
                str(model.resolve()) if model.exists() else backbone.name, ensure_ascii=False
            ),
            explains=backbone.has_maps,
            seconds=SECONDS_A_TRIAL,
            pay=in_units(CENTS_A_MINUTE * round(2 + trials * SECONDS_A_TRIAL / 60)),
        )
        _write_pictures(draft, gathered, recipe)
        start_database(draft, {"worker_key": secrets.token_hex(32)}, set())
    return gathered


def _warn_of_scarcity(gathered: Gathered) -> None:
    examples, classes = FilterSettings().examples, gathered.classes
    sizes = np.bincount(gathered.labels[gathered.labels != UNKNOWN])
    if few := [f"{name} ({n})" for name, n in zip(classes, sizes, strict=True) if n < examples]:
        log.warning("Group A will have fewer than %d examples of %s.", examples, some(few))
    if len(classes) <= examples:
        log.warning(
            "With %s, group B will show a class more than once. The top probability is never "
            "below 1/%d, so the paper's method needs a `threshold` above that to leave any out.",
            counted(len(classes), "class", "classes"),
            len(classes),
        )


def _write_pictures(folder: Path, gathered: Gathered, recipe: FilteringRecipe) -> None:
    sources = [image.source for image in gathered.images]
    table = pd.DataFrame({"item": [source.name for source in sources]})
    table = table.assign(image=table["item"], condition="")
    table["file"] = [f"pictures/{number}.jpg" for number in range(1, len(sources) + 1)]
    files = [folder / "stimuli" / file for file in table["file"]]
    files[0].parent.mkdir(parents=True)

    def write(source: Path, target: Path) -> None:
        Image.fromarray(load_square(source, TILE)).save(target, quality=95)

    with ThreadPoolExecutor() as threads:
        written = threads.map(write, [source.path for source in sources], files)
        list(progress(written, "Making stimuli", len(files)))
    rng = np.random.default_rng(recipe.seed)
    in_check = np.zeros(len(files), int)
    if recipe.check:
        in_check[write_check(folder, files, gathered.labels, rng)] = 1
    table[IN_CHECK] = in_check
    write_table(table, folder / manifest.ITEMS)
    gold = pd.DataFrame([(one.name, one.label) for one in sources if one.label])
    write_table(gold.set_axis(["item", "label"], axis=1), folder / manifest.GOLD)
    write_fingerprints(folder, gathered.images)
