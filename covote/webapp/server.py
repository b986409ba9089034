"""Runs the application under Waitress."""

import gc
import logging
import socket
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Thread
from typing import Any

from flask import Flask
from waitress.server import create_server

from covote.core.listening import listen
from covote.study.folder import Study
from covote.study.participants.participation import Participation
from covote.webapp.app import MAX_BODY_BYTES, create_app
from covote.webapp.loop import Channel, Channels

THREADS = 8  # most of them wait for a shared commit
MAX_CONNECTIONS = 4_000
SPARE_FILES = 128
BACKLOG = 4096
IDLE_SECONDS = 20


def _connection_limit() -> int:
    """Within what the system allows, which is often only 1,024 open files unless one asks."""
    if sys.platform == "win32":
        return 500  # its select() takes 512
    import resource

    allowed, ceiling = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = MAX_CONNECTIONS + SPARE_FILES
    if 0 < allowed < wanted:
        allowed = min(wanted, ceiling) if ceiling > 0 else wanted
        resource.setrlimit(resource.RLIMIT_NOFILE, (allowed, ceiling))
        return allowed - SPARE_FILES
    return MAX_CONNECTIONS


def waitress_server(app: Flask, listener: socket.socket, channels: Channels) -> Any:
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # a short queue is normal
    # A request gives up the interpreter many times, and the dashboard would keep it 5 ms each time.
    sys.setswitchinterval(0.002)
    server: Any = create_server(
        app,
        map=channels,
        sockets=[listener],
        threads=THREADS,
        connection_limit=_connection_limit(),
        max_request_body_size=MAX_BODY_BYTES,
        backlog=BACKLOG,
        channel_timeout=IDLE_SECONDS,
        cleanup_interval=IDLE_SECONDS // 4,
        clear_untrusted_proxy_headers=False,  # the study's own setting decides
        ident="covote",
    )
    server.channel_class = Channel
    return server


class Server:
    """Listens from the moment that it is made. Port 0 picks a free one."""

    def __init__(self, study: Study, host: str = "127.0.0.1", port: int = 0) -> None:
        self.participation = Participation(study)
        app = create_app(self.participation)
        listener, self.url = listen(host, port)
        self._channels = Channels()
        self._waitress = waitress_server(app, listener, self._channels)

    def run(self) -> None:
        """Serve until Ctrl-C."""
        gc.freeze()  # or each full collection stops every request to walk the loaded libraries
        try:
            self._channels.run()
        except KeyboardInterrupt:
            self._waitress.task_dispatcher.shutdown()

    @contextmanager
    def in_background(self) -> Iterator[str]:
        """Serve from a thread, and yield the address."""
        thread = Thread(target=self.run, daemon=True)
        thread.start()
        try:
            yield self.url
        finally:
            self._waitress.task_dispatcher.shutdown()
            self._channels.stopping = True
            self._waitress.trigger.pull_trigger()
            thread.join()
            self._channels.close()
