"""Runs a stand-in's pages and API on this machine."""

import logging
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from flask import Flask
from werkzeug.serving import make_server

from covote.core.listening import listen

ANY_PORT = "http://127.0.0.1:0"
STYLES = Path(__file__).parents[1] / "webapp" / "static"


@contextmanager
def serving(app: Flask, url: str = ANY_PORT) -> Iterator[str]:
    address = urlsplit(url)
    host, port = str(address.hostname), 80 if address.port is None else address.port
    listener, bound = listen(host, port, "Set another `endpoint` under [recruit].")
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    with listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        server: Any = make_server(host, port, app, threaded=True, fd=listener.fileno())
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    try:
        yield url if port else bound
    finally:
        server.shutdown()
