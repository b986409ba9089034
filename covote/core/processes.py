"""The one way to run work in another process. The child ends when its parent does."""

import multiprocessing
import os
import signal
from collections.abc import Callable
from multiprocessing.connection import Connection
from threading import Thread
from typing import Any, Generic, ParamSpec, Self, TypeVar

from covote.core.errors import InputError

INTERRUPTED = "This was interrupted. It is safe to run again."

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


class ChildEndedError(InputError):
    """It was killed, or met a fault that is not the user's and printed its traceback."""


class Child(Generic[Result]):
    """Starts at once, and is killed at the end of a `with` block. Arguments must pickle."""

    def __init__(
        self, work: Callable[Arguments, Result], *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> None:
        # A fork would inherit the parent's threads' locks and its database connections.
        context = multiprocessing.get_context("spawn")
        self._replies, theirs = context.Pipe(duplex=False)
        self._process = context.Process(target=_run, args=(theirs, work, args, kwargs))
        self._process.start()
        theirs.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._process.kill()
        self._process.join()
        self._replies.close()

    def has_ended(self, within: float = 0) -> bool:
        return self._replies.poll(within)

    def result(self) -> Result:
        """Wait for what the work returns. A fault that the user can mend is raised here."""
        try:
            reply: Result = self._replies.recv()
        except EOFError:
            raise ChildEndedError(INTERRUPTED) from None
        if isinstance(reply, Exception):
            raise reply
        return reply


def _run(replies: Connection, work: Callable[..., object], args: Any, kwargs: Any) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    Thread(target=_end_with_parent, daemon=True).start()
    try:
        replies.send(work(*args, **kwargs))
    except (InputError, OSError) as error:
        replies.send(error)


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(0)  # Every write is one transaction or one rename, so nothing is left half done.
