"""Opens the socket of a server."""

import socket

from covote.core.errors import InputError

BACKLOG = 4096  # a launch brings people in crowds


def listen(
    host: str, port: int, remedy: str = "Choose another --host or --port."
) -> tuple[socket.socket, str]:
    """A listening socket, and the address at which this machine reaches it. Port 0 is any."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=BACKLOG)
    except OSError as error:
        raise InputError(
            f"Cannot listen on {host} port {port}: {error.strerror}. {remedy}"
        ) from None
    shown = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    shown = f"[{shown}]" if ":" in shown else shown
    return listener, f"http://{shown}:{listener.getsockname()[1]}"
