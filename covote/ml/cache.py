"""What a network made of each picture, kept so that no picture is run through it twice."""

import os
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray
from platformdirs import user_cache_path

from covote.core.errors import InputError

CACHE_VARIABLE = "COVOTE_CACHE"
LOCK_WAIT_SECONDS = 60
_TABLE = """CREATE TABLE IF NOT EXISTS pictures
    (key TEXT PRIMARY KEY, features BLOB NOT NULL, fingerprint BLOB NOT NULL, maps BLOB)"""


@dataclass(frozen=True)
class Embedded:
    features: NDArray[np.float32]
    fingerprint: bytes
    maps: NDArray[np.float16] | None = None  # (feature, row, column); `get` leaves them on disk


@dataclass(frozen=True)
class EmbeddingCache:
    """Any number of processes and threads may use one at once."""

    folder: Path

    @classmethod
    def of_user(cls) -> Self:
        return cls(Path(os.getenv(CACHE_VARIABLE) or user_cache_path("covote", appauthor=False)))

    def get(self, keys: Sequence[str], with_maps: bool) -> dict[str, Embedded]:
        query = "SELECT key, features, fingerprint FROM pictures WHERE key = ?"
        query += " AND maps IS NOT NULL" * with_maps
        with self._connected() as database:
            rows = [row for key in keys for row in database.execute(query, [key])]
        return {key: Embedded(np.frombuffer(values, "<f4"), mark) for key, values, mark in rows}

    def maps(self, key: str) -> NDArray[np.float16]:
        with self._connected() as database:
            (stored,) = database.execute(
                "SELECT maps FROM pictures WHERE key = ?", [key]
            ).fetchone()
        return np.asarray(np.load(BytesIO(stored)))

    def put(self, found: Mapping[str, Embedded]) -> None:
        rows = [
            (key, one.features.astype("<f4").tobytes(), one.fingerprint, _packed(one.maps))
            for key, one in found.items()
        ]
        with self._connected() as database:
            database.executemany("REPLACE INTO pictures VALUES (?, ?, ?, ?)", rows)

    @contextmanager
    def _connected(self) -> Iterator[sqlite3.Connection]:
        path = self.folder / "embeddings.sqlite"
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            with closing(sqlite3.connect(path, LOCK_WAIT_SECONDS)) as database, database:
                database.execute(_TABLE)
                yield database
        except (OSError, sqlite3.Error) as error:
            raise InputError(
                f"The cache {path} cannot be used ({error}). Delete it, which loses only time, or "
                f"name a folder that you can write in with the variable {CACHE_VARIABLE}."
            ) from error


def _packed(maps: NDArray[np.float16] | None) -> bytes | None:
    if maps is None:
        return None
    np.save(packed := BytesIO(), maps)
    return packed.getvalue()
