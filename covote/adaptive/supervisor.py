"""Runs the refitting process beside a server. This module loads no analysis."""

import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Event, Thread

from filelock import FileLock
from threadpoolctl import threadpool_limits

from covote.core.processes import Child
from covote.study.folder import Study, open_study

POLL_SECONDS, RESTART_SECONDS = 0.2, 10
NICENESS = 5

log = logging.getLogger(__name__)


@contextmanager
def refitting(study: Study) -> Iterator[None]:
    """A balanced study needs no such process, and gets none."""
    if not study.settings.design.adaptive:
        yield
        return
    done = Event()
    keeper = Thread(target=_keep_running, args=(study.folder.resolve(), done), daemon=True)
    keeper.start()
    try:
        yield
    finally:
        done.set()
        keeper.join()


def _keep_running(folder: Path, done: Event) -> None:
    while not done.is_set():
        with Child(_refit, folder) as child:
            while not (done.is_set() or child.has_ended(within=POLL_SECONDS)):
                pass
        if not done.is_set():
            log.error("The refitting process ended. Trials go on, and it will be started again.")
            done.wait(RESTART_SECONDS)


def _refit(folder: Path) -> None:
    if sys.platform != "win32":
        os.nice(NICENESS)
    # A second server of this study waits here, and takes over when the first one ends.
    with FileLock(folder / ".refitting.lock"):
        from covote.adaptive.loop import Loop

        with open_study(folder) as study, threadpool_limits(1):
            Loop(study).run()
