"""Asks the study's service whether it sent an entrant."""

import logging
import time
from functools import cached_property

from covote.core.errors import InputError
from covote.recruiters import recruiter_of
from covote.recruiting.interface import Recruiter
from covote.recruiting.postings import Postings
from covote.study.folder import Study
from covote.webapp.rates import Rate

# While the service is down, each call would tie up one of the server's threads.
REST_SECONDS = 15

log = logging.getLogger(__name__)


class Confirmer:
    def __init__(self, study: Study) -> None:
        self._study = study
        self._warnings = Rate(1, 600)
        self._rests_until = 0.0

    def confirm(self, worker_id: str, submission_id: str | None) -> bool | None:
        """None if the service cannot be asked."""
        if time.monotonic() < self._rests_until or self._study.launch() is None:
            return None
        try:
            postings = Postings(self._study, self._recruiter, time.time)
            return postings.confirms_entry(worker_id, submission_id)
        except InputError as error:
            self._rests_until = time.monotonic() + REST_SECONDS
            if self._warnings.allows(""):
                log.warning("Entrants are let in unconfirmed, to be settled later: %s", error)
            return None

    @cached_property
    def _recruiter(self) -> Recruiter:
        return recruiter_of(self._study)
