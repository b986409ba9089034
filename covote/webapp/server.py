"""Runs the application under Tornado's HTTP server.

It reads a whole request before it gives it a thread, and closes connections that dawdle, so slow
clients keep nobody out. An idle connection costs it nothing.
"""

import asyncio
import logging
import socket
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from threading import Thread

from flask import Flask
from tornado.httpserver import HTTPServer
from tornado.wsgi import WSGIContainer

from covote.adaptive.supervisor import refitting
from covote.core.listening import listen
from covote.core.processes import Child
from covote.study.folder import Study, open_study
from covote.study.participants.participation import Participation
from covote.webapp.app import MAX_BODY_BYTES, create_app

THREADS = 8  # most of them wait for a shared commit
MAX_OPEN_FILES = 10_000
IDLE_SECONDS = 20  # for the next request's header, and as long again for its body


class Server:
    """Listens from the moment that it is made. Port 0 picks a free one."""

    def __init__(
        self,
        study: Study,
        host: str = "127.0.0.1",
        port: int = 0,
        listener: socket.socket | None = None,
    ) -> None:
        self.participation = Participation(study)
        self._app = create_app(self.participation)
        self._listener, self.url = (listener, "") if listener else listen(host, port)
        self._loop, self._stopping = asyncio.new_event_loop(), asyncio.Event()

    def run(self) -> None:
        """Serve until Ctrl-C."""
        _allow_many_connections()
        logging.getLogger("tornado.access").disabled = True  # addresses hold workers' ids
        with suppress(KeyboardInterrupt), asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(serve_until(self._stopping, self._app, self._listener))

    @contextmanager
    def in_background(self) -> Iterator[str]:
        """Serve from a thread, and yield the address."""
        thread = Thread(target=self.run, daemon=True)
        thread.start()
        try:
            yield self.url
        finally:
            self._loop.call_soon_threadsafe(self._stopping.set)
            thread.join()

    @contextmanager
    def with_workers(self, count: int) -> Iterator[None]:
        """Have so many more processes take connections from the same socket."""
        folder = self.participation.study.folder
        with ExitStack() as stack:
            for _ in range(count):
                stack.enter_context(Child(_work, folder, self._listener))
            yield


async def serve_until(stopping: asyncio.Event, app: Flask, listener: socket.socket) -> None:
    with ThreadPoolExecutor(THREADS) as threads:
        server = HTTPServer(
            WSGIContainer(app, threads),
            max_body_size=MAX_BODY_BYTES,
            idle_connection_timeout=IDLE_SECONDS,
            body_timeout=IDLE_SECONDS,
        )
        listener.setblocking(False)
        server.add_socket(listener)
        try:
            await stopping.wait()
        finally:
            server.stop()
            await server.close_all_connections()


@contextmanager
def served_alongside(study: Study) -> Iterator[str]:
    """Yield the address. In one process, a busy client and its server would share a core."""
    create_app(Participation(study))  # so that a fault is named here
    listener, url = listen("127.0.0.1", 0)
    with listener, refitting(study), Child(_work, study.folder, listener):
        yield url


def _work(folder: Path, listener: socket.socket) -> None:
    with open_study(folder) as study:
        Server(study, listener=listener).run()


def _allow_many_connections() -> None:
    """A process may often open only 1,024 files, unless it asks for more."""
    if sys.platform != "win32":
        import resource

        allowed, ceiling = resource.getrlimit(resource.RLIMIT_NOFILE)
        if 0 < allowed < MAX_OPEN_FILES:
            wanted = min(MAX_OPEN_FILES, ceiling) if ceiling > 0 else MAX_OPEN_FILES
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, ceiling))
