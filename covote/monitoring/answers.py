"""Every participant's answers as arrays, kept up to date by reading only the new ones."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, select

from covote.study.allocation.responses import LEVELS
from covote.study.database.schema import CONFIDENCES, participants, trials
from covote.study.participant import Participant

NONE = -1
ANSWER = np.dtype([(name, np.int32) for name in ("item", "label", "confidence", "ms", "away_ms")])
IDS_A_QUERY = 500


class AnswerArrays:
    def __init__(self, length: int, answers: Sequence[str]) -> None:
        self._trials = length
        self._labels = {label: number for number, label in enumerate(answers)}
        self._confidences = {given: CONFIDENCES.index(level) for given, level in LEVELS.items()}
        self._rows: dict[int, NDArray[np.void]] = {}
        self._known: dict[int, int] = {}

    def of(self, connection: Connection, people: Sequence[Participant]) -> NDArray[np.void]:
        """A row for each person and a column for each trial, which is `NONE` until answered."""
        blank = np.full(self._trials, NONE, ANSWER)
        lacking: dict[int, int] = {}
        for person in people:
            known = self._known.get(person.id, 0)
            if person.answered < known:  # erased
                del self._rows[person.id], self._known[person.id]
            elif person.answered > known:
                if not known:
                    self._rows[person.id] = blank.copy()
                lacking[person.id] = person.answered - known
        ids = sorted(lacking, key=lacking.__getitem__)
        for start in range(0, len(ids), IDS_A_QUERY):
            batch = ids[start : start + IDS_A_QUERY]
            self._read(connection, batch, latest=lacking[batch[-1]])
        self._known |= {person.id: person.answered for person in people if person.id in lacking}
        rows = b"".join(self._rows.get(person.id, blank).data for person in people)
        return np.frombuffer(rows, ANSWER).reshape(len(people), self._trials)

    def _read(self, connection: Connection, ids: list[int], latest: int) -> None:
        answered = participants.c.answered
        columns = ("participant_id", "position", "item_id", "label", "confidence", "rating_ms")
        query = (
            select(*trials.c[columns], trials.c.away_ms)
            .join_from(participants, trials)
            .where(participants.c.id.in_(ids))
            .where(trials.c.position.between(answered - latest, answered - 1))
        )
        found: Iterable[Any] = connection.execute(query)
        for person, position, item, label, confidence, ms, away_ms in found:
            codes = self._labels.get(label, NONE), self._confidences.get(confidence, NONE)
            self._rows[person][position] = (item, *codes, ms or 0, away_ms or 0)
