"""Makes a filtering study's folder. Its questions come later, a round at a time."""

import json
import logging
import secrets
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from covote.core.errors import InputError, counted, some
from covote.core.files import new_folder
from covote.filtering.check import write_check
from covote.filtering.methods.dataset import UNKNOWN
from covote.filtering.pictures import Gathered, find_sources, gather
from covote.filtering.record import IN_CHECK
from covote.filtering.sheets import MIN_TILE
from covote.ml.backbone import Backbone
from covote.ml.defaults import BACKBONE
from covote.study.allocation.balance import BalancePlan
from covote.study.settings.filter import FilterSettings
from covote.study.settings.pay import fair_pay
from covote.study.setup.create import start_database, write_starters
from covote.study.setup.inspection import Inspector, vet
from covote.study.setup.stimuli import staging, write_left_out, write_listings, write_stimuli

STARTERS = Path(__file__).with_name("starters")
TRIALS = 50
SECONDS_A_TRIAL = 12

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class FilteringRecipe:
    """The arguments of `covote filter init`."""

    images: Path
    unlabelled: Path
    method: str = "evidence"
    model: str = BACKBONE
    check: bool = True
    trials: int | None = None
    seed: int = 0
    crop: bool = False
    allow_blank: bool = False


def create_study(folder: Path, recipe: FilteringRecipe) -> Gathered:
    with new_folder(folder) as draft:
        backbone = Backbone(recipe.model, "cpu")
        gathered = _write_pictures(draft, recipe)
        pool = int((gathered.labels == UNKNOWN).sum())
        trials = recipe.trials or min(TRIALS, pool)
        if trials > pool:
            raise InputError(
                f"Nobody is asked about a picture twice, and the pool has {pool:,}. "
                f"Give --trials {pool} or fewer."
            )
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
            pay=fair_pay(trials, SECONDS_A_TRIAL),
        )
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


def _write_pictures(folder: Path, recipe: FilteringRecipe) -> Gathered:
    found, classes = find_sources(recipe.images, recipe.unlabelled)
    reader = replace(Inspector.suited_to(found, recipe.crop), square_side=MIN_TILE)
    with staging(reader, folder) as inspector:
        gathered = gather(found, classes, inspector, recipe.images, recipe.unlabelled)
        vet(gathered.images, recipe.allow_blank)
        table = write_stimuli(folder, gathered.images, inspector, [], recipe.seed)
    in_check = np.zeros(len(table), int)
    if recipe.check:
        files = [folder / "stimuli" / file for file in table["file"]]
        rng = np.random.default_rng(recipe.seed)
        in_check[write_check(folder, files, gathered.labels, rng)] = 1
    write_listings(folder, table.assign(**{IN_CHECK: in_check}), gathered.images, reader)
    write_left_out(folder, gathered.left_out, gathered.images)
    return gathered
