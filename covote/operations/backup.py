"""A consistent copy of a running study. It is a study itself, on SQLite."""

import shutil
import time
from contextlib import closing
from pathlib import Path

from covote.core.errors import InputError
from covote.core.files import new_folder
from covote.study.database import set_fact
from covote.study.database.sqlite import SQLite
from covote.study.database.upgrade import BACKUPS
from covote.study.folder import FEATURES, JOBS, Study
from covote.study.settings.server import copy_without_database

LOGS = ("study.db-wal", "study.db-journal")
LEFT_OUT = (BACKUPS, FEATURES, JOBS, "study.toml", "study.db", "study.db-shm", *LOGS)


def write_backup(study: Study, target: Path) -> None:
    if target.resolve().is_relative_to(study.folder.resolve()):
        raise InputError(f"{target} is inside the study. Put the backup somewhere else.")
    with new_folder(target) as draft:
        draft.chmod(0o700)
        for path in study.folder.iterdir():
            if path.name not in LEFT_OUT and not path.name.startswith("."):
                (shutil.copytree if path.is_dir() else shutil.copy2)(path, draft / path.name)
        copy_without_database(study.folder / "study.toml", draft / "study.toml")
        study.database.copy_to(draft / "study.db")
        with closing(SQLite(draft / "study.db")) as copy, copy.write() as connection:
            set_fact(connection, "backup", str(time.time()))  # so that `pay` can tell
        for path in draft.iterdir():  # they keep this if they move to a folder that exists
            path.chmod(path.stat().st_mode & 0o700)
        # Copied over a study, these empty the logs that SQLite would else replay into the backup.
        for name in LOGS:
            (draft / name).touch(0o600)
