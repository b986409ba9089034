"""How a team's study grows while it runs. A server follows each change."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import tomlkit
from pydantic import ValidationError

from covote.core.errors import InputError
from covote.core.files import read_text, whole_file
from covote.core.spelling import class_key, folded
from covote.core.tables import read_table, write_table
from covote.study.database.schema import trials
from covote.study.design import append_items, listed_items, revise_design, stored_design
from covote.study.files import manifest
from covote.study.files.examples import example_folders
from covote.study.files.scores import score_files
from covote.study.folder import Study
from covote.study.participants.members import member_keys, team_of
from covote.study.renaming import known_class, note_renaming
from covote.study.settings import Settings, explain


def add_members(study: Study, names: Sequence[str]) -> None:
    """Those who are members already are passed over."""
    known = set(map(folded, team_of(study).members))
    with _editing(study) as document:
        document["team"]["members"].extend(name for name in names if folded(name) not in known)
    member_keys(study)


def take_in_items(study: Study) -> int:
    """Store the rows that `items.csv` has gained, and return their number."""
    team_of(study)
    listed = listed_items(study)
    with study.database.write() as connection:
        return append_items(connection, listed)


def add_class(study: Study, name: str) -> None:
    team_of(study)
    with study.database.write() as connection:
        with _editing(study) as document:
            document["design"]["classes"].append(name.strip())
        design = stored_design(connection)
        classes = [*design.classes, name.strip()]
        revise_design(connection, design.model_copy(update={"classes": classes}))


def rename_class(study: Study, old: str, new: str) -> None:
    """In the settings, the votes and every file. If it is cut short, a second call completes it."""
    team_of(study)
    with study.database.exclusive_lock("gold"), study.database.write() as connection:
        design = stored_design(connection)
        old, new = known_class(old, design.classes), new.strip()
        with _editing(study) as document:
            listed = document["design"]["classes"]
            if old in listed:
                listed[listed.index(old)] = new
            if old in (shown := document.get("class_names", {})):
                shown[new] = shown.pop(old)
        _rename_in_files(study, old, new)
        connection.execute(trials.update().where(trials.c.label == old).values(label=new))
        note_renaming(connection, old, new)
        classes = [new if name == old else name for name in design.classes]
        revise_design(connection, design.model_copy(update={"classes": classes}))


@contextmanager
def _editing(study: Study) -> Iterator[Any]:
    """`study.toml`, which is written back with its comments if the result is valid."""
    path = study.folder / "study.toml"
    document = tomlkit.parse(read_text(path))
    yield document
    try:
        settings = Settings.model_validate(document.unwrap())
    except ValidationError as error:
        raise InputError(f"{path} is unchanged: {' '.join(explain(error))}") from None
    with whole_file(path) as draft:
        draft.write_text(tomlkit.dumps(document), encoding="utf-8")
    study.settings = settings


def _rename_in_files(study: Study, old: str, new: str) -> None:
    def renamed(name: str) -> str:
        return new if class_key(name) == class_key(old) else name

    tables: list[Path] = [manifest.GOLD, manifest.PRACTICE, manifest.LEFT_OUT]
    for path in (study.folder / name for name in tables):
        if path.exists() and "label" in (table := read_table(path, [], ["label"])):
            write_table(table.assign(label=table["label"].map(renamed)), path)
    for path in score_files(study.scores):
        table = read_table(path, [])
        if class_key(old) in map(class_key, table.columns):
            write_table(table.rename(columns=renamed), path)
    if folder := example_folders(study.folder, [old]).get(old):
        folder.rename(folder.with_name(new.replace("/", " ").replace("\\", " ").lstrip(".")))
