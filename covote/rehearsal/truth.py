"""What simulated participants take each item's true class to be."""

import logging
import random
from pathlib import Path

from covote.core.errors import InputError, counted
from covote.rehearsal.behaviour import Item
from covote.study import manifest
from covote.study.design import stored_items
from covote.study.folder import Study

log = logging.getLogger(__name__)


def items_with_truth(study: Study, truth_file: Path | None, seed: int) -> dict[str, Item]:
    """From `truth_file`, by item, image or file name; then from gold; then made up."""
    classes = study.settings.design.classes
    with study.database.read() as connection:
        listed = stored_items(connection)
    truth = listed["name"].map(manifest.study_gold(study.folder, classes, list(listed["name"])))
    if truth_file:
        given = manifest.read_gold(truth_file, classes)
        by_name = {Path(name).stem: label for name, label in given.to_numpy()}
        by_name |= dict(given.to_numpy())
        found = listed["name"].map(by_name).astype(object).fillna(listed["image"].map(by_name))
        if found.isna().all():
            raise InputError(
                f"{truth_file} names no item or image of this study. "
                f"{study.folder / manifest.ITEMS} lists them."
            )
        truth = found.fillna(truth)
    if unknown := int(truth.isna().sum()):
        log.warning(
            "%s of no known class got a made-up one. --truth gives the real ones.",
            counted(unknown, "item"),
        )
    made_up = listed["image"].map(lambda image: random.Random(f"{seed} {image}").choice(classes))
    rows = zip(
        listed["name"], listed["condition"], truth.astype(object).fillna(made_up), strict=True
    )
    return {name: Item(name, condition, label) for name, condition, label in rows}
