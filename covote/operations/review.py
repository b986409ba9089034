"""The researcher's own labels: corrections of pictures that they chose, and the blind check.

The check takes all pictures in one random order, corrected or not. So no correction decides which
pictures are in its sample, and none can raise the estimate but by teaching the model.
"""

import filecmp
import hashlib
import json
import shutil
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import select

from covote.core.errors import InputError, counted
from covote.imaging.finding import files_under
from covote.monitoring.labels import item_names
from covote.operations.class_folders import safe_names
from covote.study.database import get_fact, set_fact
from covote.study.database.schema import CANT_TELL, NONE_OF_THESE, items
from covote.study.design import stored_design, stored_items
from covote.study.files.examples import EXAMPLES, MAX_EXAMPLES, example_folders
from covote.study.folder import Study
from covote.study.gold import GoldLabel, changing_gold, read_gold_labels
from covote.study.renaming import former_names
from covote.study.tasks import task_of

PASSED = "blind check"  # a fact: the items so far, each with the chosen label that it had before


@dataclass(frozen=True)
class NextInCheck:
    item: str | None  # none once every picture has been checked
    item_id: int
    passed: int
    skipped: int  # of those, as the researcher could not tell
    added: int  # pictures that have come since, and belong among those passed


def set_labels(study: Study, labels: Mapping[str, str]) -> None:
    """Confirm or correct. A picture of the check's sample stays in it."""
    with changing_gold(study, list(_checked(study, labels))) as gold:
        for item, label in labels.items():
            gold[item] = GoldLabel(label, gold[item].chosen if item in gold else True)
    _drop_examples(study, labels)


def take_back(study: Study, wanted: Iterable[str]) -> int:
    """Return how many labels went. The check's cannot, or its sample would not be random."""
    with changing_gold(study, list(_item_ids(study))) as gold:
        going = {item for item in wanted if item in gold and gold[item].chosen}
        for item in going:
            del gold[item]
    _drop_examples(study, dict.fromkeys(going, ""))
    return len(going)


def make_examples(study: Study, labels: Mapping[str, str]) -> str:
    """Show these pictures to the team as examples of their labels. Return what was done."""
    classes = [label for label in possible_labels(study) if label != NONE_OF_THESE]
    folders, names = example_folders(study.folder, classes), safe_names(classes)
    with study.database.read() as connection:
        files = stored_items(connection).set_index("name")["file"]
    made, gold = 0, read_gold_labels(study, files.index.tolist())
    for label, name in zip(classes, names, strict=True):
        folder = folders.get(label, study.folder / EXAMPLES / name)
        for item in (item for item in labels if labels[item] == label and gold[item].chosen):
            folder.mkdir(parents=True, exist_ok=True)
            if len(files_under(folder)) < MAX_EXAMPLES:
                shutil.copyfile(study.stimuli / files[item], folder / Path(files[item]).name)
                made += 1
    done = f"Made {counted(made, 'example')} in {study.folder / EXAMPLES}."
    limits = f" A class has at most {MAX_EXAMPLES}, and none from the blind check."
    return done + limits * (made < len(labels))


def next_in_check(study: Study) -> NextInCheck:
    ids, passed = _item_ids(study), _passed(study)
    gold = read_gold_labels(study, list(ids))
    sample = {item for item, one in gold.items() if not one.chosen}
    seed = study.settings.design.seed

    def lot(item: str) -> bytes:
        return hashlib.sha256(f"blind {seed} {item}".encode()).digest()

    waiting = {item: lot(item) for item in ids if item not in sample and item not in passed}
    reached = max(map(lot, passed), default=b"")
    item = min(waiting, key=waiting.__getitem__, default=None)
    return NextInCheck(
        item,
        ids.get(item or "", 0),
        passed=len(passed),
        skipped=len(passed.keys() - sample),
        added=sum(one < reached for one in waiting.values()),
    )


def answer_check(study: Study, item: str, label: str) -> None:
    """Only the next picture can be answered, so that a second click does nothing."""
    ids = _checked(study, {} if label == CANT_TELL else {item: label})
    with study.database.exclusive_lock("check"):
        if next_in_check(study).item != item:
            return
        with changing_gold(study, list(ids)) as gold:
            before = gold[item].label if item in gold else ""
            if label != CANT_TELL:
                gold[item] = GoldLabel(label, chosen=False)
        _store(study, _passed(study) | {item: before})


def undo_check(study: Study, passed_so_far: int) -> None:
    """Take back the last answer, if there are still so many."""
    with study.database.exclusive_lock("check"):
        if not (passed := _passed(study)) or len(passed) != passed_so_far:
            return
        item, before = passed.popitem()
        with study.database.read() as connection:
            renamed = former_names(connection)
        _store(study, passed)
        with changing_gold(study, list(_item_ids(study))) as gold:
            gold.pop(item, None)
            if (before := renamed.get(before, before)) in possible_labels(study):
                gold[item] = GoldLabel(before, chosen=True)


def _drop_examples(study: Study, labels: Mapping[str, str]) -> None:
    """A picture that has lost a label is no example of it. Only a true copy of it is deleted."""
    with study.database.read() as connection:
        files = connection.execute(
            select(items.c.name, items.c.file).where(items.c.name.in_(labels))
        )
        stimuli = {item: study.stimuli / file for item, file in files}
    for label, folder in example_folders(study.folder, possible_labels(study)).items():
        for item, stimulus in stimuli.items():
            copy = folder / stimulus.name
            if labels[item] != label and copy.exists() and filecmp.cmp(copy, stimulus, False):
                copy.unlink()


def _checked(study: Study, labels: Mapping[str, str]) -> dict[str, int]:
    """The study's items, if it has these items and labels."""
    ids, answers = _item_ids(study), possible_labels(study)
    for item, label in labels.items():
        if item not in ids or label not in answers:
            lacking = f"class {label!r}" if item in ids else f"picture {item!r}"
            raise InputError(f"The study has no {lacking} now, so nothing was changed. Try again.")
    return ids


def possible_labels(study: Study) -> list[str]:
    with study.database.read() as connection:
        return list(task_of(study, stored_design(connection)).labels)


def _item_ids(study: Study) -> dict[str, int]:
    with study.database.read() as connection:
        names = item_names(study, connection)
    return dict(zip(names.tolist(), names.index.tolist(), strict=True))


def _passed(study: Study) -> dict[str, str]:
    with study.database.read() as connection:
        return dict(json.loads(get_fact(connection, PASSED) or "{}"))


def _store(study: Study, passed: dict[str, str]) -> None:
    with study.database.write() as connection:
        set_fact(connection, PASSED, json.dumps(passed))
