"""Holds the pictures of `practice.csv` to their digests, since people fail by their labels."""

import json
import os
from pathlib import Path

from sqlalchemy import select

from covote.core.errors import InputError, some
from covote.study.database import get_fact, set_fact
from covote.study.database.schema import participants
from covote.study.files.manifest import PRACTICE, PracticePicture
from covote.study.folder import Study
from covote.study.stored_stimuli import StoredStimuli, digest_of

_BEGUN = select(participants.c.id).where(
    ~participants.c.test_run, participants.c.consented_at.is_not(None)
)


class PracticePictures:
    """Once someone has consented, the list may change, but a name keeps its picture."""

    def __init__(self, study: Study, pool: list[PracticePicture]) -> None:
        self._names = {one.path: os.path.relpath(one.path, study.stimuli) for one in pool}
        digests = {name: digest_of(path) for path, name in self._names.items()}
        with study.database.write() as connection:
            has_begun = connection.scalar(_BEGUN.limit(1)) is not None
            before = json.loads(get_fact(connection, "practice") or "{}") if has_begun else {}
            if swapped := [name for name, new in digests.items() if before.get(name, new) != new]:
                raise InputError(
                    f"{study.folder / PRACTICE} lists {some(swapped)}, which people have met as "
                    "another picture. Put the first one back, or give the new one a new name."
                )
            set_fact(connection, "practice", json.dumps(before | digests))
        self._stored = StoredStimuli(study.stimuli, lambda: digests)

    def checked(self, picture: PracticePicture) -> Path:
        return self._stored.checked(self._names[picture.path])

    def fault(self) -> str:
        return self._stored.fault()
