"""The server's loop, with connections that are idle, slow or many."""

import socket
import time
from contextlib import ExitStack, closing
from http.client import HTTPConnection
from urllib.parse import urlsplit

import httpx
import pytest

from covote.webapp.server import Server
from tests.studies import start


def connect(server):
    return closing(HTTPConnection(urlsplit(server.url).netloc, timeout=60))


def test_many_connections_stay_open_and_are_each_served(server):
    with ExitStack() as stack:
        connections = [stack.enter_context(connect(server)) for _ in range(200)]
        for _ in range(2):
            for connection in connections:
                connection.request("GET", "/healthz")
            assert all(b"ok" in connection.getresponse().read() for connection in connections)
        assert all(connection.sock for connection in connections)


def test_a_silent_connection_is_closed(served, monkeypatch):
    monkeypatch.setattr("covote.webapp.server.IDLE_SECONDS", 1)
    with socket.create_connection(("127.0.0.1", urlsplit(served().url).port), 60) as silent:
        assert silent.recv(1) == b""


def test_a_large_picture_reaches_a_reader_who_holds_nobody_up(server):
    token = start(server.participation, "ann")
    server.participation.trial_picture(token, 0).write_bytes(picture := b"pixels" * 3_000_000)
    with connect(server) as slow, connect(server) as other:
        slow.request("GET", "/api/trials/0", headers={"Authorization": f"Bearer {token}"})
        waiting = slow.getresponse()
        other.request("GET", "/healthz")
        assert other.getresponse().status == 200
        assert waiting.read() == picture


def test_stopping_survives_a_loop_that_wakes_early(study):
    server = Server(study)
    trigger = server._waitress.trigger
    pull = trigger._physical_pull

    def pull_late():
        pull()  # as a request's thread does when it ends
        time.sleep(0.2)
        pull()

    with server.in_background() as url:
        trigger._physical_pull = pull_late
    with pytest.raises(httpx.ConnectError):
        httpx.get(f"{url}/healthz", trust_env=False)
