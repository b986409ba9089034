"""Runs the refitting process beside a server. This module loads no analysis."""

import logging
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event, Thread

from covote.study.folder import Study

POLL_SECONDS, RESTART_SECONDS = 0.2, 10

log = logging.getLogger(__name__)


@contextmanager
def refitting(study: Study) -> Iterator[None]:
    """A balanced study needs no such process, and gets none."""
    if not study.settings.design.adaptive:
        yield
        return
    command = [sys.executable, "-m", "covote.adaptive", str(study.folder.resolve())]
    done, owner = Event(), os.getpid()
    keeper = Thread(target=_keep_running, args=(command, done), daemon=True)
    keeper.start()
    try:
        yield
    finally:
        if os.getpid() == owner:  # A server's forked workers also leave through here.
            done.set()
            keeper.join()


def _keep_running(command: list[str], done: Event) -> None:
    while not done.is_set():
        with subprocess.Popen(command, stdin=subprocess.PIPE) as process:
            while process.poll() is None and not done.wait(POLL_SECONDS):
                pass
            process.kill()
        if not done.is_set():
            log.error("The refitting process ended. Trials go on, and it will be started again.")
            done.wait(RESTART_SECONDS)
