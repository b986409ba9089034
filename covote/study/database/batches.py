"""Small writes that arrive together share a commit, and so one wait for the disk."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeVar

from sqlalchemy import Connection

from covote.study.database import Database
from covote.study.refusals import RefusalError

Result = TypeVar("Result")
Work = tuple[Callable[[Connection], Any], Future[Any]]


class Batches:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._waiting: list[Work] = []
        self._is_writing = False
        self._change = threading.Condition()

    def write(self, work: Callable[[Connection], Result]) -> Result:
        """Return once it is committed. `work` may refuse, but only before it has written."""
        mine: Future[Result] = Future()
        with self._change:
            self._waiting.append((work, mine))
            self._change.wait_for(lambda: mine.done() or not self._is_writing)
            if mine.done():
                return mine.result()
            batch, self._waiting, self._is_writing = self._waiting, [], True
        try:
            self._commit(batch)
        except BaseException as error:
            for _, future in batch:
                future.set_exception(error)
        with self._change:
            self._is_writing = False
            self._change.notify_all()
        return mine.result()

    def _commit(self, batch: list[Work]) -> None:
        outcomes: list[tuple[Callable[[Any], None], Any]] = []
        with self._database.write() as connection:
            for work, future in batch:
                try:
                    outcomes.append((future.set_result, work(connection)))
                except RefusalError as refusal:
                    outcomes.append((future.set_exception, refusal))
        for report, outcome in outcomes:
            report(outcome)
