"""Reads a study's gold, and changes `gold.csv` so that nobody has to edit it."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import pandas as pd

from covote.aggregation.reading import Table
from covote.core.errors import InputError
from covote.core.tables import read_table, write_table
from covote.study.database import StorageError
from covote.study.design import stored_design
from covote.study.files.manifest import GOLD
from covote.study.folder import Study
from covote.study.tasks import task_of
from covote.study.tasks.interface import Task


class GoldLabel(NamedTuple):
    label: str
    chosen: bool  # if not, its item is one of a random sample


def gold_or_fault(task: Task, items: list[str]) -> tuple[dict[str, str], str]:
    """For work that must go on while `gold.csv` has a typo: watching a study, and exporting it.

    Return the gold and "", or no gold at all and the reason, which the caller must show.
    """
    try:
        return task.gold(items), ""
    except StorageError:
        raise
    except InputError as error:
        return {}, str(error)


def read_gold_labels(study: Study, items: list[str]) -> dict[str, GoldLabel]:
    with study.database.read() as connection:
        design = stored_design(connection)
    labels, rows = task_of(study, design).gold(items), _rows(study)
    marks = Table(rows, str(study.folder / GOLD)).yes_or_no("chosen", blank=False)
    chosen = set(rows["item"][marks])
    return {item: GoldLabel(label, item in chosen) for item, label in labels.items()}


def with_chosen(task: Task, gold: pd.DataFrame) -> pd.DataFrame:
    """Add the column `chosen` as `gold.csv` has it, unless that marks nothing."""
    if task.gold_note:
        return gold
    marks = _rows(task.study).query("chosen != ''").drop_duplicates("item")
    return gold.merge(marks[["item", "chosen"]], how="left") if len(marks) else gold


@contextmanager
def changing_gold(study: Study, items: list[str]) -> Iterator[dict[str, GoldLabel]]:
    """Yield the gold to change. Other rows, and any columns of the user's own, stay as they are."""
    with study.database.exclusive_lock("gold"):
        before = read_gold_labels(study, items)
        yield (after := dict(before))
        changed = {item: one for item, one in after.items() if one != before.get(item)}
        rows = _rows(study)
        rows = rows[~rows["item"].isin(before.keys() - after.keys())]
        listed = set(rows["item"])
        new = pd.DataFrame({"item": [item for item in changed if item not in listed]}, dtype=str)
        rows = pd.concat([rows, new], ignore_index=True).fillna("")
        ours = rows["item"].isin(changed)
        rows.loc[ours, "label"] = [changed[item].label for item in rows["item"][ours]]
        rows.loc[ours, "chosen"] = [str(int(changed[item].chosen)) for item in rows["item"][ours]]
        if after != before:
            write_table(rows, study.folder / GOLD)


def _rows(study: Study) -> pd.DataFrame:
    if not (path := study.folder / GOLD).exists():
        return pd.DataFrame(columns=["item", "label", "chosen"], dtype=str)
    rows = read_table(path, ["item", "label"], ["chosen"])
    return rows if "chosen" in rows else rows.assign(chosen="")
