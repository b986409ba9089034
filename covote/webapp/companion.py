"""A study's server in a second process, which ends when the first one does."""

import multiprocessing
import signal
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection
from pathlib import Path

from covote.core.errors import InputError


@contextmanager
def served_alongside(folder: Path) -> Iterator[str]:
    """Yield the address. In one process, a busy client and its server would share a core."""
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    server = context.Process(target=_serve, args=(folder, theirs), daemon=True)
    server.start()
    theirs.close()
    try:
        if isinstance(reply := ours.recv(), Exception):
            raise reply
        yield reply
    finally:
        ours.close()
        server.join()


def _serve(folder: Path, parent: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    from covote.study.folder import open_study
    from covote.webapp.server import Server

    with suppress(EOFError, ConnectionError):
        try:
            with open_study(folder) as study, Server(study).in_background() as url:
                parent.send(url)
                parent.recv()
        except (InputError, OSError) as error:
            parent.send(error)
