"""The settings that may change while a study runs, as people really met them."""

import math
from collections.abc import Collection
from typing import Self

from pydantic import BaseModel, TypeAdapter
from sqlalchemy import Connection

from covote.study.database import get_fact, set_fact
from covote.study.settings import Settings
from covote.study.settings.task import Check


class Served(BaseModel):
    check: Check
    language: str

    @classmethod
    def by(cls, settings: Settings) -> Self:
        return cls(check=settings.check, language=settings.language)


_HISTORY = TypeAdapter(list[tuple[float, Served]])  # each with the time from which it held


def note_serving(connection: Connection, settings: Settings, now: float) -> None:
    history, served = _read(connection), Served.by(settings)
    if not history or history[-1][1] != served:
        set_fact(connection, "served", _HISTORY.dump_json([*history, (now, served)]).decode())


def served_at(connection: Connection, settings: Settings, times: Collection[float]) -> list[Served]:
    """What held at any of these times, in order. The first record stands for all before it."""
    history = _read(connection) or [(0, Served.by(settings))]
    changes = [since for since, _ in history[1:]]
    spans = zip(history, [-math.inf, *changes], [*changes, math.inf], strict=True)
    return [one for (_, one), start, end in spans if any(start <= time < end for time in times)]


def _read(connection: Connection) -> list[tuple[float, Served]]:
    return _HISTORY.validate_json(get_fact(connection, "served") or "[]")
