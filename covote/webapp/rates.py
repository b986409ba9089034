"""Limits on how often a caller may do something. They are counted in memory, by each process."""

import ipaddress
import threading
from itertools import count

from cachetools import TTLCache
from flask import request

MAX_CALLERS = 20_000


class Rate:
    """At most `most` times in the `seconds` that follow a caller's first."""

    def __init__(self, most: int, seconds: float) -> None:
        self._most = most
        self._tallies: TTLCache[int, count[int]] = TTLCache(MAX_CALLERS, seconds)
        self._lock = threading.Lock()

    def allows(self, caller: str) -> bool:
        with self._lock:
            return next(self._tallies.setdefault(hash(caller), count())) < self._most


def caller_address() -> str:
    """One IPv6 customer has a whole /64, so that counts as one address."""
    try:
        address = ipaddress.ip_address(request.remote_addr or "")
    except ValueError:
        return ""
    if isinstance(address, ipaddress.IPv4Address):
        return str(address)
    return str(address.ipv4_mapped or int(address) >> 64)
