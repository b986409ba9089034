"""Starts a team's study or resumes it, and keeps its pictures, classes and members up to date."""

import logging
import os
import sys
from collections.abc import Sequence
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path

from covote.core.errors import InputError, counted, some
from covote.core.shell import quoted
from covote.core.spelling import class_key, folded
from covote.operations.embed import complete_embeddings
from covote.operations.networks import is_study
from covote.study.database import get_fact, set_fact
from covote.study.design import stored_design, sync_design
from covote.study.files import manifest
from covote.study.files.embeddings import embedded_items
from covote.study.files.origins import source_path
from covote.study.folder import Study, open_study
from covote.study.settings.team import Team
from covote.study.setup.adding import Added, add_pictures
from covote.study.setup.create import PICTURE_FOLDER, UNREAD, Recipe, create_study
from covote.study.team import add_class, add_members, rename_class

ALONE = ["me"]
FIRST_PICTURES = 16  # enough to begin with, and read in seconds however large they are
NICENESS = 5

log = logging.getLogger(__name__)


def start_or_resume(
    pictures: Path,
    folder: Path | None,
    classes: list[str] | None,
    team: list[str] | None,
    seed: int = 0,
) -> tuple[Path, list[str]]:
    """Return the study's folder, and what was done. `catch_up` completes a new one."""
    if is_study(pictures) and folder:
        raise InputError(f"{pictures} is a study already. Drop --study.")
    folder = pictures if is_study(pictures) else folder or _usual_folder(pictures)
    if not is_study(folder):
        if not classes:
            raise InputError(
                f"There is no study {folder} to resume. To start one, give the possible answers, "
                "such as --classes oak,ash."
            )
        recipe = Recipe(unlabelled=pictures, classes=classes, team=team or ALONE, seed=seed)
        create_study(folder, replace(recipe, at_first=FIRST_PICTURES))
        return folder, [f"Made the study {folder}. It takes in the pictures while you begin."]
    with open_study(folder) as study:
        _require_team(study)
        if folder != pictures and (own := _picture_folder(study)) != source_path(pictures):
            raise InputError(
                f"{folder} labels {own or 'other pictures'}. `covote label {quoted(folder)}` "
                f"resumes it, `covote add {quoted(folder)} {quoted(pictures)}` adds these "
                "pictures to it, and --study names another study for them."
            )
        sync_design(study)
        new_classes = _new_classes(study, classes or [])
        members = set(map(folded, _require_team(study).members))
        if newcomers := [name for name in team or [] if folded(name) not in members]:
            add_members(study, newcomers)
        change_classes(study, new_classes)
    news = [f"Added {some(added)}." for added in (new_classes, newcomers) if added]
    return folder, [" ".join([f"Resuming the study {folder}.", *news])]


def catch_up(folder: Path, model: str | None = None, device: str = "auto") -> None:
    """Take in and embed what the study's own folder of pictures holds. For a server's child."""
    if sys.platform != "win32":
        os.nice(NICENESS)
    try:
        with open_study(folder) as study:
            if added := read_own_folder(study, again=True):
                size = counted(len(manifest.read_items(folder)), "picture")
                log.warning(" ".join([f"The study has {size}.", *_left_out(study, added)]))
    except (InputError, OSError) as error:
        log.error("Not every picture was taken in. %s", error)
    log.warning(_embed(folder, model, device) or "Every picture is embedded.")


def read_own_folder(study: Study, again: bool = False) -> Added | None:
    """Take in the rest of the folder that the study began with. `again` looks for new files."""
    with study.database.read() as connection:
        is_unread = bool(get_fact(connection, UNREAD))
    pictures = _picture_folder(study)
    if not (is_unread or (again and pictures and Path(pictures).is_dir())):
        return None
    added = add_pictures(study, Path(pictures))
    with study.database.write() as connection:
        set_fact(connection, UNREAD, None)
    return added


def add_and_label(study: Study, pictures: Path, device: str = "auto") -> list[str]:
    """Return sentences on what became of the files."""
    from covote.adaptive.refit import Refitter
    from covote.monitoring.labels import DOUBTFUL_BELOW, read_labels

    _require_team(study)
    if is_study(pictures):
        raise InputError(f"{pictures} is a study. Name the folder that holds the new pictures.")
    sync_design(study)
    added = add_pictures(study, pictures)
    if not (added.new or added.known or added.duplicates):
        raise InputError(f"{pictures} has no picture that can be used. Add JPEG or PNG files.")
    known = f" {added.known:,} had been added before." if added.known else ""
    said = [f"Added {counted(len(added.new), 'picture')}.{known}", *_left_out(study, added)]
    if trouble := _embed(study.folder, None, device):
        return [*said, trouble]
    Refitter(study).refit(test_run=False)
    labels = read_labels(study, test_runs=False).pictures
    if len(stated := labels["probability"][labels["item"].isin(added.new)].dropna()):
        doubtful = int((stated < DOUBTFUL_BELOW).sum())
        said.append(f"They have labels, {doubtful:,} of them under {DOUBTFUL_BELOW:.0%} certain.")
    return said


def change_classes(
    study: Study, add: Sequence[str] = (), rename: tuple[str, str] | None = None
) -> list[str]:
    """Return the classes as they then are."""
    if add or rename:
        _require_team(study)
    if rename:
        rename_class(study, *(name.strip() for name in rename))
    for name in add:
        add_class(study, name.strip())
    with study.database.read() as connection:
        return stored_design(connection).classes


def _embed(folder: Path, model: str | None, device: str) -> str:
    """Return what went wrong and what follows from it, or else nothing."""
    if not (lack := complete_embeddings(folder, model, device)):
        return ""
    waiting = set(manifest.read_items(folder)["item"]) - set(embedded_items(folder))
    if not waiting:
        return f"The study keeps its earlier embeddings. {lack}"
    pictures = counted(len(waiting), "picture")
    return f"No network could look at {pictures}, which only answers can label. {lack}"


def _require_team(study: Study) -> Team:
    if study.settings.team is None:
        raise InputError(
            f"{study.folder} is not a team's study, so its pictures and classes are fixed, and "
            "`covote serve` runs it. `covote label DIR --classes ...` makes one for a team."
        )
    return study.settings.team


def _usual_folder(pictures: Path) -> Path:
    """Here, unless that is among the pictures."""
    whole = Path(source_path(pictures))
    name = f"{whole.name}-study"
    return whole.parent / name if Path.cwd().is_relative_to(pictures.resolve()) else Path(name)


def _picture_folder(study: Study) -> str:
    with study.database.read() as connection:
        return get_fact(connection, PICTURE_FOLDER)


def _new_classes(study: Study, typed: list[str]) -> list[str]:
    """Only a list with all the present classes adds some. Another may be a renaming, or a typo."""
    present = {class_key(name): name for name in study.settings.design.classes}
    new = [name for name in typed if class_key(name) not in present]
    if new and (missing := present.keys() - set(map(class_key, typed))):
        lacking = [name for key, name in present.items() if key in missing]
        [old] = get_close_matches(new[0], lacking, n=1, cutoff=0)
        raise InputError(
            f"--classes has {some(new)}, and lacks {some(lacking)}, which {study.folder} has. "
            "Leave out --classes to resume. To rename a class, run `covote classes "
            f"{quoted(study.folder)} --rename {quoted(old)} {quoted(new[0])}`. To start again, "
            "name a new folder with --study."
        )
    return new


def _left_out(study: Study, added: Added) -> list[str]:
    lines = []
    if added.duplicates:
        lines.append(f"{counted(added.duplicates, 'duplicate')} will share a twin's label.")
    if unreadable := sorted(one.source.path.name for one in added.unreadable):
        lines.append(
            f"Left out {counted(len(unreadable), 'unreadable file')} ({some(unreadable, 3)}); "
            f"{study.folder / manifest.LEFT_OUT} says why."
        )
    return lines
