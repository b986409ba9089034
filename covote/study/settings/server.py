"""The settings of where and how the study is served."""

from pathlib import Path
from typing import Annotated

import tomlkit
from pydantic import AfterValidator, Field
from sqlalchemy import make_url
from sqlalchemy.exc import ArgumentError

from covote.core.files import read_text
from covote.study.settings.section import Section

EXAMPLE = "postgresql://covote@db.example.org/my_study"


def _postgres_url(text: str) -> str:
    try:
        url = make_url(text)
    except (ArgumentError, ValueError):
        raise ValueError(f"`database` is not an address like {EXAMPLE}.") from None
    if url.drivername not in ("postgresql", "postgres") or not url.database:
        raise ValueError(f"`database` must name a PostgreSQL database, like {EXAMPLE}.")
    if url.password or "password" in url.query:
        raise ValueError("`database` holds a password. Put that in PGPASSWORD or ~/.pgpass.")
    return text


class ServerSettings(Section):
    database: Annotated[str, AfterValidator(_postgres_url)] | None = None
    proxies: int = Field(default=0, ge=0, le=5)
    entries_per_hour: int = Field(default=300, ge=1)


def copy_without_database(source: Path, target: Path) -> None:
    """A copy of a study has its own `study.db`, and must not open the first one's data."""
    document = tomlkit.parse(read_text(source))
    document.get("server", {}).pop("database", None)
    target.write_text(tomlkit.dumps(document), encoding="utf-8")
