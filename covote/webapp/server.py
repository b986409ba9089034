"""Runs the application under Waitress."""

import logging
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Thread
from typing import Any

from flask import Flask
from waitress import wasyncore
from waitress.channel import HTTPChannel
from waitress.server import create_server

from covote.core.errors import InputError
from covote.study.folder import Study
from covote.study.participation import Participation
from covote.webapp.app import MAX_BODY_BYTES, create_app

THREADS = 8  # most of them wait for a shared commit
MAX_CONNECTIONS = 500
KEPT_CONNECTIONS = 32
BACKLOG = 4096
IDLE_SECONDS = 20


def listen(host: str, port: int) -> tuple[socket.socket, str]:
    """A listening socket, and the address at which this machine reaches it."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise InputError(
            f"Cannot listen on {host} port {port}: {error.strerror}. "
            "Choose another --host or --port."
        ) from None
    shown = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    shown = f"[{shown}]" if ":" in shown else shown
    return listener, f"http://{shown}:{listener.getsockname()[1]}"


class Channel(HTTPChannel):
    """Keeps Waitress's loop short, which visits every connection on each turn."""

    def service(self) -> None:
        channel: Any = self  # Waitress's stubs mistype both
        if len(channel.server.active_channels) > KEPT_CONNECTIONS:
            channel.requests[0].headers["CONNECTION"] = "close"
        super().service()

    def writable(self) -> bool:
        # A thread sends its own reply. Offered the socket meanwhile, the loop would only spin.
        if self.requests and self.total_outbufs_len <= self.adj.outbuf_high_watermark:
            return False
        return bool(super().writable())


def waitress_server(app: Flask, listener: socket.socket, channels: dict[int, Any]) -> Any:
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # a short queue is normal
    server: Any = create_server(
        app,
        map=channels,
        sockets=[listener],
        threads=THREADS,
        connection_limit=MAX_CONNECTIONS,
        max_request_body_size=MAX_BODY_BYTES,
        backlog=BACKLOG,
        channel_timeout=IDLE_SECONDS,
        cleanup_interval=IDLE_SECONDS // 4,
        asyncore_use_poll=True,
        clear_untrusted_proxy_headers=False,  # the study's own setting decides
        ident="covote",
    )
    server.channel_class = Channel
    # Behind a long queue, new connections wait in the kernel, where they cost the loop nothing.
    accepting, queue = server.readable, server.task_dispatcher.queue
    server.readable = lambda: accepting() and len(queue) < THREADS
    return server


class Server:
    """Listens from the moment that it is made. Port 0 picks a free one."""

    def __init__(self, study: Study, host: str = "127.0.0.1", port: int = 0) -> None:
        self.participation = Participation(study)
        app = create_app(self.participation)
        listener, self.url = listen(host, port)
        self._channels: dict[int, Any] = {}
        self._waitress = waitress_server(app, listener, self._channels)

    def run(self) -> None:
        """Serve until Ctrl-C."""
        self._waitress.run()

    @contextmanager
    def in_background(self) -> Iterator[str]:
        """Serve from a thread, and yield the address."""
        thread = Thread(target=self.run, daemon=True)
        thread.start()
        try:
            yield self.url
        finally:
            self._waitress.task_dispatcher.shutdown()
            # The loop ends when it has no channels, and only its own thread may close them.
            self._waitress.trigger.pull_trigger(lambda: wasyncore.close_all(self._channels))
            thread.join()
