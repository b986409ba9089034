"""The study's figures, shared by everyone who looks, so that looking cannot slow the study."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

from cachetools import TTLCache

from covote.monitoring.figures import Status
from covote.monitoring.monitor import Monitor
from covote.study.folder import Study

FRESH_SECONDS = 2


class Watch:
    def __init__(self, study: Study) -> None:
        self._monitors = {test_runs: Monitor(study, test_runs) for test_runs in (False, True)}
        self._latest: TTLCache[bool, tuple[float, Status]] = TTLCache(2, FRESH_SECONDS)
        # One thread, since the allocator keeps back memory for each that has held large arrays.
        self._thread = ThreadPoolExecutor(1)
        self._lock = threading.Lock()

    def status(self, test_runs: bool, not_before: float = 0) -> Status:
        with self._lock:
            latest = self._latest.get(test_runs)
            if latest is None or latest[0] < not_before:
                latest = time.time(), self._thread.submit(self._monitors[test_runs].status).result()
                self._latest[test_runs] = latest
            return latest[1]

    def forget(self) -> None:
        with self._lock:
            self._latest.clear()
