"""The refitting process of the study in the given folder. It ends when its input is closed."""

import os
import signal
import sys
from pathlib import Path
from threading import Thread

from filelock import FileLock

NICENESS = 5


def _end_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(0)  # Every write is one transaction, so nothing is left half done.


def main(folder: Path) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    Thread(target=_end_with_parent, daemon=True).start()
    if sys.platform != "win32":
        os.nice(NICENESS)
    # A second server of this study waits here, and takes over when the first one ends.
    with FileLock(folder / ".refitting.lock"):
        from threadpoolctl import threadpool_limits

        from covote.adaptive.loop import Loop
        from covote.study.folder import open_study

        with open_study(folder) as study, threadpool_limits(1):
            Loop(study).run()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
