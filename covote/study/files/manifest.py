"""The tables in a study's folder that list its pictures and their true classes."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd
from pydantic import ValidationError

from covote.core.errors import InputError, some, suggestion
from covote.core.spelling import class_key
from covote.core.tables import read_table
from covote.imaging.preparation import Preparation

ITEMS = Path("stimuli", "items.csv")
PRACTICE = Path("stimuli", "practice.csv")
FINGERPRINTS = Path("stimuli", "fingerprints.csv")
PREPARATION = Path("stimuli", "preparation.json")
LEFT_OUT = Path("stimuli", "left-out.csv")
GOLD = Path("gold.csv")


@dataclass(frozen=True)
class PracticePicture:
    path: Path
    label: str


def read_items(folder: Path) -> pd.DataFrame:
    """Columns item, image, condition and file, with the file relative to `stimuli/`."""
    path = folder / ITEMS
    table = read_table(path, ["item", "image", "condition", "file"])
    refuse_blanks(table, ["item", "image", "file"], path)
    refuse_repeats(table, ["item"], path)
    refuse_uncrossed(table, path)
    return table


def read_practice(folder: Path, classes: list[str]) -> list[PracticePicture]:
    path = folder / PRACTICE
    if not path.exists():
        return []
    table = read_table(path, ["file", "label"])
    refuse_blanks(table, ["file", "label"], path)
    files = existing_files(table["file"], path)
    return list(map(PracticePicture, files, as_classes(table["label"], classes, path)))


def read_fingerprints(folder: Path) -> pd.DataFrame:
    """Columns image, digest and thumbnail, both in hex, of each picture before any noise."""
    return read_table(folder / FINGERPRINTS, ["image", "digest", "thumbnail"])


def read_preparation(folder: Path) -> Preparation:
    """A study that recorded none has central squares."""
    path = folder / PREPARATION
    if not path.exists():
        return Preparation(crop=True)
    try:
        return Preparation.model_validate_json(path.read_bytes())
    except ValidationError:
        raise InputError(f"{path} is damaged. Restore it.") from None


def read_gold(path: Path, classes: list[str]) -> pd.DataFrame:
    """Columns item and label, a row for each item whose label is filled in."""
    table = read_table(path, ["item", "label"])[["item", "label"]]
    if len(table) and (table["label"] == "").all():
        raise InputError(f"{path} lists items but no label. Fill some in, or delete the rows.")
    table = table[table["label"] != ""]
    refuse_blanks(table, ["item"], path)
    table = table.assign(label=as_classes(table["label"], classes, path)).drop_duplicates()
    refuse_repeats(table, ["item"], path)
    return table


def study_gold(folder: Path, classes: list[str], items: list[str]) -> dict[str, str]:
    """The true class of each item that has one. The researcher may add to `gold.csv`."""
    path = folder / GOLD
    if not path.exists():
        return {}
    gold = read_gold(path, classes)
    for row, item in gold["item"][gold["item"].isin(set(gold["item"]) - set(items))].items():
        raise InputError(
            f"{path}, row {row}: the study has no item {item!r}.{suggestion(item, items)} "
            f"{folder / ITEMS} lists them."
        )
    return dict(zip(gold["item"], gold["label"], strict=True))


def as_classes(labels: "pd.Series[str]", classes: list[str], path: Path) -> "pd.Series[str]":
    """Spell each label as its class is spelled. Blanks stay blank."""
    exact, alike = {"", *classes}, {class_key(name): name for name in classes}
    spellings = {one: one if one in exact else alike.get(class_key(one)) for one in set(labels)}
    spelled = labels.map(spellings)
    for row, label in labels[spelled.isna()].items():
        hint = suggestion(label, classes) or f" The classes are {some(classes, 20)}."
        raise InputError(f"{path}, row {row}: {label!r} is not a class of this study.{hint}")
    return spelled


def existing_files(names: "pd.Series[str]", path: Path) -> list[Path]:
    """The files that a table names, relative to that table."""
    files = [path.parent / name.replace("\\", "/") for name in names]
    for row, file in zip(names.index, files, strict=True):
        if not file.is_file():
            raise InputError(f"{path}, row {row}: {file} is missing. Restore it or mend the row.")
    return files


def refuse_blanks(table: pd.DataFrame, columns: list[str], path: Path) -> None:
    for column in columns:
        for row in table.index[table[column] == ""]:
            raise InputError(f"{path}, row {row}: the {column} is blank. Fill it in.")


def refuse_repeats(table: pd.DataFrame, key: list[str], path: Path) -> None:
    for row, values in table.loc[table.duplicated(key), key].iterrows():
        first = table.index[(table[key] == values).all(axis=1)][0]
        what = " and ".join(f"{name} {value!r}" for name, value in values.items() if value)
        raise InputError(f"{path}, rows {first} and {row}: both give {what}. Keep one of them.")


def refuse_uncrossed(table: pd.DataFrame, path: Path) -> None:
    """Balance needs every image under every condition."""
    if table.empty:
        raise InputError(f"{path} lists no pictures. Add a row for each.")
    refuse_repeats(table, ["image", "condition"], path)
    conditions = set(table["condition"])
    sizes = table.groupby("image", sort=False)["condition"].transform("size")
    for row, image in table["image"][sizes < len(conditions)].items():
        lacking = conditions - set(table["condition"][table["image"] == image])
        raise InputError(
            f"{path}, row {row}: the image {image!r} has no picture for condition "
            f"{some(map(repr, sorted(lacking)))}. Give every image under every condition."
        )
