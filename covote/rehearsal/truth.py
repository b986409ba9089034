"""What simulated participants take each item's true class to be."""

import logging
import random
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from covote.core.errors import InputError, counted, some
from covote.core.spelling import folded
from covote.core.tables import read_table
from covote.rehearsal.behaviour import Item, Judge, Person
from covote.study.design import stored_items
from covote.study.files import manifest
from covote.study.files.origins import read_origins
from covote.study.files.rounds import read_rounds
from covote.study.folder import Study
from covote.study.tasks import task_of
from covote.study.tasks.filtering import AGREE, DISAGREE

log = logging.getLogger(__name__)


def items_with_truth(study: Study, truth_file: Path | None, seed: int) -> dict[str, Item]:
    """From `truth_file`, by item, image or file name; then from gold; then made up."""
    return SIMULATIONS[study.settings.design.task].items(study, truth_file, seed)


def _classes(study: Study, truth_file: Path | None, seed: int) -> dict[str, Item]:
    classes = study.settings.design.classes
    with study.database.read() as connection:
        listed = stored_items(connection)
    task = task_of(study)
    truth = listed["name"].map(task.gold(list(listed["name"])))
    if truth_file:
        truth = _given_classes(study, listed, truth_file, list(task.labels)).fillna(truth)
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
            listed = manifest.read_items(study.folder).rename(columns={"item": "name"})
            given = _given_classes(study, listed, truth_file, study.settings.design.classes)
            self._truth = dict(zip(listed["name"][given.notna()], given.dropna(), strict=True))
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


class SimulatedTask(NamedTuple):
    """What a task needs to be rehearsed."""

    items: Callable[[Study, Path | None, int], dict[str, Item]]
    person: type[Person]


SIMULATIONS = {
    "classification": SimulatedTask(_classes, Person),
    "filtering": SimulatedTask(Questions, Judge),
}


def _given_classes(study: Study, listed: pd.DataFrame, path: Path, classes: list[str]) -> pd.Series:
    """A name that is an item's or an image's comes before one that is the end of a path."""
    given, files = _read_truth(path, classes), read_origins(study.folder).files
    found = listed["name"].map(given).astype(object).fillna(listed["image"].map(given))
    sources = listed["name"].map(files).astype(object).fillna(listed["image"].map(files))
    by_file = _by_file(given, set(sources.dropna()), path)
    # Where a file's folder is known, its bare name could be another picture's.
    stems = {Path(name).stem: label for name, label in given.items()} if not by_file else {}
    for more in (sources.map(by_file), listed["name"].map(stems), listed["image"].map(stems)):
        found = found.fillna(more)
    if found.isna().all():
        raise _names_nothing(study, path)
    return found


def _by_file(given: dict[str, str], sources: set[str], path: Path) -> dict[str, str]:
    """A file is named by its whole path, or by as much of its end as tells it from the others."""
    endings = defaultdict(list)
    for source in sources:
        parts = _parts(source)
        for start in range(len(parts)):
            endings[parts[start:]].append(source)
    labels: dict[str, str] = {}
    for name, label in given.items():
        if len(named := endings.get(_parts(name), [])) > 1:
            raise InputError(f"{path}: {name!r} could be {some(named, 2)}. Give its folder too.")
        labels |= dict.fromkeys(named, label)
    return labels


def _parts(path: str) -> tuple[str, ...]:
    return tuple(part for part in folded(path).replace("\\", "/").split("/") if part.strip("."))


def _read_truth(path: Path, classes: list[str]) -> dict[str, str]:
    """The class by each name in the columns `item` and `file`."""
    table = read_table(path, ["label"], ["item", "file"])
    if not (columns := [name for name in ("file", "item") if name in table]):
        raise InputError(f"{path} needs a column `item` or `file` beside `label`. Add one.")
    table = table.assign(label=manifest.as_classes(table["label"], classes, path))
    given: dict[str, str] = {}
    for column in columns:
        rows = table.loc[(table["label"] != "") & (table[column] != ""), [column, "label"]]
        manifest.refuse_repeats(rows.drop_duplicates(), [column], path)
        given |= dict(rows.to_numpy())
    return given


def _names_nothing(study: Study, path: Path) -> InputError:
    return InputError(
        f"{path} names no item, image or file of this study. "
        f"{study.folder / manifest.ITEMS} lists them."
    )
