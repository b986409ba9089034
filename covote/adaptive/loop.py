"""Keeps an adaptive study's priorities fresh, and closes recruiting when its target is met."""

import logging
import time
from collections.abc import Callable
from contextlib import suppress

from covote.adaptive.refit import Refitter
from covote.core.errors import InputError
from covote.recruiters import recruiter_of
from covote.recruiting.postings import Postings
from covote.study.allocation.adaptive_state import read_adaptive_state, update_adaptive_state
from covote.study.folder import Study

POLL_SECONDS, RETRY_SECONDS = 0.25, 10
REST = 2  # times as long as the work took, so that the server keeps most of a core

log = logging.getLogger(__name__)


class Loop:
    def __init__(self, study: Study, clock: Callable[[], float] = time.time) -> None:
        self._study, self._clock = study, clock
        self._refitter = Refitter(study, clock)
        self._failures = {False: "", True: ""}

    def run(self) -> None:
        while True:
            began = time.process_time()
            worked = self.turn()
            rest = max(REST * (time.process_time() - began), POLL_SECONDS)
            time.sleep(rest if worked else max(rest, RETRY_SECONDS))

    def turn(self) -> bool:
        """Return whether all went well. Whatever fails is shown, and tried again."""
        for test_run in (False, True):
            failure, work = "", "Refitting failed, so trials follow the last priorities"
            try:
                self._refitter.refit(test_run)
                if not test_run:
                    work = "The target is met, but recruiting could not be closed"
                    self._close_recruiting()
            except Exception as error:
                known = isinstance(error, InputError | OSError)
                failure = f"{work}. {error if known else repr(error)}"
                if failure not in self._failures.values():
                    log.error("%s", failure, exc_info=not known)
            if failure or self._failures[test_run]:
                with suppress(InputError), self._study.database.write() as connection:
                    update_adaptive_state(connection, test_run, failure=failure)
            self._failures[test_run] = failure
        return not any(self._failures.values())

    def _close_recruiting(self) -> None:
        """Also when the launch says closed, since an earlier attempt may have been cut short."""
        with self._study.database.read() as connection:
            state = read_adaptive_state(connection, False)
        if state.met_target is not None and not state.closed and self._study.launch():
            with self._study.database.exclusive_lock("recruiting"):
                recruiter = recruiter_of(self._study, self._clock)
                Postings(self._study, recruiter, self._clock).stop(for_good=True)
            with self._study.database.write() as connection:
                update_adaptive_state(connection, False, closed=True)
