"""The former names of a team's classes, under which an open page may still send an answer."""

import json

from sqlalchemy import Connection

from covote.core.errors import InputError, some, suggestion
from covote.core.spelling import class_key
from covote.study.database import get_fact, set_fact


def former_names(connection: Connection) -> dict[str, str]:
    """Today's name, by an earlier one."""
    return dict(json.loads(get_fact(connection, "renamed") or "{}"))


def note_renaming(connection: Connection, old: str, new: str) -> None:
    names = {then: new if now == old else now for then, now in former_names(connection).items()}
    set_fact(connection, "renamed", json.dumps(names | {old: new}))


def known_class(typed: str, classes: list[str]) -> str:
    for name in classes:
        if class_key(name) == class_key(typed):
            return name
    hint = suggestion(typed, classes) or f" The classes are {some(classes, 20)}."
    raise InputError(f"{typed!r} is not a class of this study.{hint}")
