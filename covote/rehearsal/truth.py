"""What simulated participants take each item's true class to be."""

import logging
import random
from collections.abc import Callable
from pathlib import Path
from typing import Any

from covote.core.errors import InputError, counted
from covote.rehearsal.behaviour import Item
from covote.study.design import stored_items
from covote.study.files import manifest
from covote.study.files.rounds import read_rounds
from covote.study.folder import Study
from covote.study.tasks.filtering import AGREE, DISAGREE

log = logging.getLogger(__name__)


def items_with_truth(study: Study, truth_file: Path | None, seed: int) -> dict[str, Item]:
    """From `truth_file`, by item, image or file name; then from gold; then made up."""
    return TRUTHS[study.settings.design.task](study, truth_file, seed)


def _classes(study: Study, truth_file: Path | None, seed: int) -> dict[str, Item]:
    classes = study.settings.design.classes
    with study.database.read() as connection:
        listed = stored_items(connection)
    truth = listed["name"].map(manifest.study_gold(study.folder, classes, list(listed["name"])))
    if truth_file:
        by_name = _read_truth(truth_file, classes)
        found = listed["name"].map(by_name).astype(object).fillna(listed["image"].map(by_name))
        if found.isna().all():
            raise _names_nothing(study, truth_file)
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


class Questions(dict[str, Item]):
    """A filtering study's, each with the right answer. Rounds that open later are read then."""

    def __init__(self, study: Study, truth_file: Path | None, seed: int) -> None:
        self._study, self._seed, self._truth = study, seed, dict[str, str]()
        if truth_file:
            self._truth = _read_truth(truth_file, study.settings.design.classes)
            if not manifest.read_items(study.folder)["item"].isin(self._truth).any():
                raise _names_nothing(study, truth_file)
        else:
            log.warning(
                "Each proposal is made up to be right as often as the classifier expects. "
                "`covote rehearse --truth` gives the real classes."
            )

    def __missing__(self, name: str) -> Item:
        found = {
            row["item"]: Item(row["item"], "", row["gold"] or self._answer(row))
            for test_run in (False, True)
            for row in read_rounds(self._study, test_run).to_dict("records")
        }
        self.update(found)
        return found[name]

    def _answer(self, row: dict[Any, str]) -> str:
        if row["image"] in self._truth:
            return AGREE if self._truth[row["image"]] == row["proposal"] else DISAGREE
        luck = random.Random(f"{self._seed} {row['image']} {row['proposal']}").random()
        return AGREE if luck < float(row["probability"]) else DISAGREE


TRUTHS: dict[str, Callable[[Study, Path | None, int], dict[str, Item]]] = {
    "classification": _classes,
    "filtering": Questions,
}


def _read_truth(path: Path, classes: list[str]) -> dict[str, str]:
    given = manifest.read_gold(path, classes).to_numpy()
    return {Path(name).stem: label for name, label in given} | dict(given)


def _names_nothing(study: Study, path: Path) -> InputError:
    return InputError(
        f"{path} names no item or image of this study. {study.folder / manifest.ITEMS} lists them."
    )
