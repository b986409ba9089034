"""A loop for Waitress that attends only to busy connections.

Its own asks every open connection what it wants on each turn, which takes longer than a request
once a thousand participants keep one open.
"""

import selectors
import time
from collections import deque
from typing import Any

from waitress import wasyncore
from waitress.channel import HTTPChannel

SWEEP_SECONDS = 1
READ, WRITE = selectors.EVENT_READ, selectors.EVENT_WRITE


class Channel(HTTPChannel):
    taken_up = False  # by a thread; until then a request only waits, and needs no attention

    def service(self) -> None:
        self.taken_up = True
        channel: Any = self
        channel._map.taken_up.append(channel._fileno)
        super().service()

    def writable(self) -> bool:
        # A thread sends its own reply. Offered the socket meanwhile, the loop would only spin.
        if self.requests and self.total_outbufs_len <= self.adj.outbuf_high_watermark:
            return False
        return bool(super().writable())


class Channels(dict[int, Any]):
    """Waitress's sockets by descriptor. It adds and removes them in the loop's thread alone."""

    def __init__(self) -> None:
        self._selector = selectors.DefaultSelector()
        self._events: dict[int, int] = {}
        self._busy: set[int] = set()
        self.taken_up: deque[int] = deque()
        self.stopping = False

    def __setitem__(self, descriptor: int, channel: Any) -> None:
        super().__setitem__(descriptor, channel)
        self._busy.add(descriptor)

    def __delitem__(self, descriptor: int) -> None:
        super().__delitem__(descriptor)
        self._watch(descriptor, 0)

    def run(self) -> None:
        sweep_at = 0.0
        while not self.stopping:
            if (now := time.monotonic()) > sweep_at:  # finds those that have timed out
                self._busy, sweep_at = set(self), now + SWEEP_SECONDS
            while self.taken_up:
                self._busy.add(self.taken_up.popleft())
            self._busy = set(filter(self._attend, self._busy & self.keys()))
            for key, events in self._selector.select(SWEEP_SECONDS):
                self._busy.add(key.fd)
                if events & READ and key.fd in self:
                    wasyncore.read(self[key.fd])
                if events & WRITE and key.fd in self:
                    wasyncore.write(self[key.fd])

    def close(self) -> None:
        """Once `run` has returned."""
        wasyncore.close_all(self)
        self._selector.close()

    def _attend(self, descriptor: int) -> bool:
        """Watch for what it wants now, and return whether that can change with no event."""
        channel = self[descriptor]
        has_request = bool(getattr(channel, "requests", None))
        if not has_request:
            channel.taken_up = False
        events = READ if channel.readable() else 0
        events |= WRITE if channel.writable() else 0
        self._watch(descriptor, events)
        return bool(channel.taken_up if has_request else channel.accepting or events != READ)

    def _watch(self, descriptor: int, events: int) -> None:
        if (before := self._events.get(descriptor, 0)) != events:
            if before:
                self._selector.unregister(descriptor)
            if events:
                self._selector.register(descriptor, events)
            self._events[descriptor] = events
