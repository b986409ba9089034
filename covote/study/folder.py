"""An open study: its folder, settings and database."""

import hmac
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

from covote.core.errors import InputError
from covote.study.database import Database, get_fact
from covote.study.database.storage import open_database
from covote.study.launch import Launch, read_launch
from covote.study.settings import Settings, load_settings
from covote.study.stored_stimuli import StoredStimuli, item_digests

TEXTS = ("consent", "instructions", "debrief")
LOCALE = "locale"  # the folder of the study's own gettext catalogues
JOBS = "dashboard"  # the folder of what the dashboard has had made
FEATURES = "features"  # and of what a network made of the pictures


@dataclass
class Study:
    folder: Path
    database: Database

    @cached_property
    def settings(self) -> Settings:
        return load_settings(self.folder / "study.toml")

    @cached_property
    def stimuli(self) -> Path:
        return self.folder / "stimuli"

    @cached_property
    def stored_stimuli(self) -> StoredStimuli:
        return StoredStimuli(self.stimuli, partial(item_digests, self.database))

    @property
    def scores(self) -> Path:
        return self.folder / "scores"

    @cached_property
    def secret(self) -> str:
        """Proves to the server that a request comes from whoever holds this folder."""
        return self._fact("secret")

    @cached_property
    def worker_key(self) -> str:
        """Keys the hashes of worker ids. A copy inherits it, and so recognises the same people."""
        return self._fact("worker_key")

    def hash_worker(self, worker_id: str) -> str:
        return hmac.new(self.worker_key.encode(), worker_id.encode(), "sha256").hexdigest()

    def sign(self, text: str) -> str:
        """Hex digits that only the holder of this study can work out."""
        return hmac.new(self.secret.encode(), text.encode(), "sha256").hexdigest()

    def launch(self) -> Launch | None:
        with self.database.read() as connection:
            return read_launch(connection)

    @property
    def simulated(self) -> bool:
        """Whether it was launched with pretend money."""
        launch = self.launch()
        return launch is not None and launch.simulated

    def _fact(self, name: str) -> str:
        with self.database.read() as connection:
            return get_fact(connection, name)


@contextmanager
def open_study(folder: Path) -> Iterator[Study]:
    if not (folder / "study.db").is_file():
        problem = "has no study.db" if folder.is_dir() else "is not a folder"
        beside = Path(f"{folder}-study")  # where `covote label` puts that of a folder of pictures
        remedy = (
            f"Did you mean {beside}?"
            if (beside / "study.db").is_file()
            else "`covote init` makes one."
        )
        raise InputError(f"{folder} {problem}, so it is not a study. {remedy}")
    with open_database(folder, load_settings(folder / "study.toml").server.database) as database:
        yield Study(folder, database)
