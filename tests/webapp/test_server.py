"""The server, with connections that are idle, slow or many."""

import socket
import time
from contextlib import ExitStack, closing
from http.client import HTTPConnection
from urllib.parse import urlsplit

import httpx
import pytest

from tests.studies import start

POST_HEADER = b"POST /api/enter HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9000\r\n\r\n"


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


def test_a_large_picture_reaches_a_reader_who_holds_nobody_up(server, tmp_path, monkeypatch):
    token = start(server.participation, "ann")
    (path := tmp_path / "large.png").write_bytes(picture := b"pixels" * 3_000_000)
    monkeypatch.setattr(server.participation, "trial_picture", lambda *_: path)
    with connect(server) as slow, connect(server) as other:
        slow.request("GET", "/api/trials/0", headers={"Authorization": f"Bearer {token}"})
        waiting = slow.getresponse()
        other.request("GET", "/healthz")
        assert other.getresponse().status == 200
        assert waiting.read() == picture


@pytest.mark.parametrize("opening", [b"GET / HTTP/1.1\r\nX-Slow: ", POST_HEADER])
def test_clients_that_trickle_hold_no_thread_and_are_closed(served, monkeypatch, opening):
    monkeypatch.setattr("covote.webapp.server.IDLE_SECONDS", 2)
    server = served()
    address = "127.0.0.1", urlsplit(server.url).port
    with ExitStack() as stack:
        slow = [stack.enter_context(socket.create_connection(address, 60)) for _ in range(100)]
        for one in slow:
            one.sendall(opening)
        assert httpx.get(f"{server.url}/healthz", trust_env=False, timeout=60).is_success
        with pytest.raises(ConnectionError):  # noqa: PT012
            for _ in range(600):
                slow[-1].sendall(b"x")
                time.sleep(0.1)
