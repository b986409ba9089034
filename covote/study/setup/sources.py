"""Turns the folders and lists given to `init` into candidate pictures."""

import logging
import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path

from covote.core.authorship import RECORD
from covote.core.errors import InputError, counted, some, suggestion
from covote.core.spelling import class_key, folded
from covote.core.tables import read_table
from covote.imaging.categories import IMAGENET_INDICES
from covote.imaging.finding import files_under, visible_entries
from covote.study.files import manifest
from covote.study.files.origins import printable
from covote.study.settings.task import check_classes

NO_CLASS_FOLDER = "in no class folder"

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class SourcePicture:
    """An image. A ready-made one has a file for each condition, and `path` is the first."""

    name: str
    path: Path
    label: str = ""
    ready_made: dict[str, Path] = field(default_factory=dict)


def class_folders(folder: Path) -> dict[str, list[Path]]:
    """The files under each subfolder, by its name."""
    entries = visible_entries(folder)
    found = {entry.name.strip(): files_under(entry) for entry in entries if entry.is_dir()}
    if not found:
        raise InputError(
            f"{folder} has no folders. Put each class's pictures in a folder named after the class."
        )
    if len(found) < sum(entry.is_dir() for entry in entries):
        raise InputError(f"{folder} has folders whose names differ only in spaces. Merge them.")
    if loose := [entry.name for entry in entries if not entry.is_dir()]:
        log.warning("Skipped %s in no class folder: %s", counted(len(loose), "file"), some(loose))
    return found


def loose_files(folder: Path) -> list[SourcePicture]:
    """Those that lie beside the class folders."""
    return [SourcePicture(one.stem, one) for one in visible_entries(folder) if not one.is_dir()]


def check_new_classes(classes: list[str], origin: object) -> None:
    """Stricter than for a stored study, which must open whatever its classes are."""
    try:
        check_classes(classes)
    except InputError as error:
        raise InputError(f"{origin}: {error}") from None
    first: dict[str, str] = {}
    for name in classes:
        if (twin := first.setdefault(class_key(name), name)) != name:
            raise InputError(
                f"{origin}: the classes {twin!r} and {name!r} would be read as one in a table. "
                "Rename or drop one."
            )


def in_display_order(classes: list[str]) -> list[str]:
    """The paper's order for its own categories; otherwise alphabetical, with 2 before 10."""
    paper = list(IMAGENET_INDICES)
    if all(folded(name) in paper for name in classes):
        return sorted(classes, key=lambda name: paper.index(folded(name)))
    return sorted(classes, key=lambda name: re.sub(r"\d+", lambda n: n[0].zfill(20), name.lower()))


def labelled_sources(
    root: Path, found: dict[str, list[Path]], classes: list[str]
) -> list[SourcePicture]:
    spelled = {class_key(name): name for name in classes}
    for name in found:
        if class_key(name) not in spelled:
            hint = suggestion(name, classes) or f" The classes are {some(classes, 20)}."
            raise InputError(f"The folder {root / name} is not a class of this study.{hint}")
    return [
        SourcePicture(file.stem, file, spelled[class_key(name)])
        for name, files in found.items()
        for file in files
    ]


def unlabelled_sources(folder: Path, gold: Path | None, classes: list[str]) -> list[SourcePicture]:
    """`gold` may name a picture by its path in the folder or its file name, suffix or not."""
    files = _users_own(folder, files_under(folder))
    if not files:
        raise InputError(f"{folder} is empty. Name a folder of pictures.")
    known_as: dict[str, set[Path]] = defaultdict(set)
    for file in files:
        inside = file.relative_to(folder)
        for alias in (inside, inside.with_suffix(""), Path(file.name), Path(file.stem)):
            known_as[folded(alias.as_posix())].add(file)
    labels: dict[Path, str] = {}
    for row, item, label in manifest.read_gold(gold, classes).itertuples() if gold else ():
        matches = known_as.get(folded(item.replace("\\", "/")), set())
        if not matches:
            hint = suggestion(item, (file.name for file in files)) or " Give its file name."
            raise InputError(f"{gold}, row {row}: {folder} has no picture {item!r}.{hint}")
        if len(matches) > 1:
            raise InputError(
                f"{gold}, row {row}: {item!r} could be {some(sorted(matches))}. "
                f"Give its path inside {folder}."
            )
        if labels.setdefault(next(iter(matches)), label) != label:
            raise InputError(f"{gold}, row {row}: an earlier row gives {item!r} another label.")
    return [SourcePicture(file.stem, file, labels.get(file, "")) for file in files]


def _users_own(folder: Path, files: list[Path]) -> list[Path]:
    """A study or a dataset that was put among the pictures holds only copies of them."""
    marks = (file.parent for file in files if file.name in ("study.db", "labels.csv"))
    ours = {one for one in marks if (one / "study.db").exists() or _is_dataset(one)}
    ours.discard(folder)
    return [file for file in files if ours.isdisjoint(file.parents)] if ours else files


def _is_dataset(folder: Path) -> bool:
    """Other results have no `classes.csv`, and may lie beside the user's own pictures."""
    return (folder / RECORD).exists() and (folder / "classes.csv").exists()


def ready_made_sources(
    listing: Path, classes: list[str] | None
) -> tuple[list[SourcePicture], list[str]]:
    """The images of a `--stimuli` list, and the classes: those given, or else its labels."""
    table = read_table(listing, ["file"], ["image", "condition", "label"])
    manifest.refuse_blanks(table, ["file"], listing)
    files = manifest.existing_files(table["file"], listing)
    table = table.reindex(columns=["file", "image", "condition", "label"], fill_value="")
    table["image"] = table["image"].where(table["image"] != "", [file.stem for file in files])
    manifest.refuse_uncrossed(table, listing)
    manifest.refuse_repeats(table, ["file"], listing)
    if classes is None:
        spellings = {class_key(one): one for one in reversed(table["label"].tolist()) if one}
        if len(spellings) < 2:
            raise InputError(f"{listing} names fewer than two classes. Give them with --classes.")
        classes = in_display_order(list(spellings.values()))
    table["label"] = manifest.as_classes(table["label"], classes, listing)
    images: dict[str, SourcePicture] = {}
    for (row, _, name, condition, label), file in zip(table.itertuples(), files, strict=True):
        image = images.setdefault(name, SourcePicture(name, file, label))
        if label and image.label not in ("", label):
            raise InputError(
                f"{listing}, row {row}: the image {name!r} is {label!r} here and "
                f"{image.label!r} in an earlier row. Give it one label."
            )
        image.ready_made[condition] = file
        images[name] = replace(image, label=image.label or label)
    return list(images.values()), classes


def with_distinct_names(
    sources: list[SourcePicture], earlier: Iterable[str] = ()
) -> list[SourcePicture]:
    """Name an image after its file; where two share a name, after its folder too."""
    taken = set(map(folded, earlier))
    uses = Counter([*taken, *(folded(source.name.strip()) for source in sources)])
    named = []
    for source in sources:
        name = source.name.strip() or "picture"
        if uses[folded(name)] > 1:
            name = f"{source.path.parent.name}_{name}".strip()
        named.append(replace(source, name=unused_name(printable(name), taken)))
    return named


def unused_name(name: str, taken: set[str]) -> str:
    """Number the name if it is in `taken`, and add it there. Some disks ignore letter case."""
    unique, number = name, 1
    while folded(unique) in taken:
        number += 1
        unique = f"{name}-{number}"
    taken.add(folded(unique))
    return unique
