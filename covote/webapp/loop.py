"""A loop for Waitress that attends only to busy connections.

Its own asks every open connection what it wants on each turn, which takes longer than a request
once a thousand participants keep one open.
"""

import selectors
import time
from typing import Any

from waitress import wasyncore
from waitress.channel import HTTPChannel

SWEEP_SECONDS = 1


class Channel(HTTPChannel):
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

    def __setitem__(self, descriptor: int, channel: Any) -> None:
        super().__setitem__(descriptor, channel)
        self._busy.add(descriptor)

    def __delitem__(self, descriptor: int) -> None:
        super().__delitem__(descriptor)
        self._watch(descriptor, 0)

    def run(self) -> None:
        """Until none is left."""
        sweep_at = 0.0
        with self._selector:
            while self:
                if (now := time.monotonic()) > sweep_at:  # finds those that have timed out
                    self._busy, sweep_at = set(self), now + SWEEP_SECONDS
                self._busy = set(filter(self._attend, self._busy & self.keys()))
                for key, events in self._selector.select(SWEEP_SECONDS):
                    self._busy.add(key.fd)
                    if events & selectors.EVENT_READ and key.fd in self:
                        wasyncore.read(self[key.fd])
                    if events & selectors.EVENT_WRITE and key.fd in self:
                        wasyncore.write(self[key.fd])

    def _attend(self, descriptor: int) -> bool:
        """Watch for what it wants now, and return whether that can change with no event."""
        channel = self[descriptor]
        in_use = channel.accepting or bool(getattr(channel, "requests", None))
        events = selectors.EVENT_READ if channel.readable() else 0
        events |= selectors.EVENT_WRITE if channel.writable() else 0
        self._watch(descriptor, events)
        return in_use or events != selectors.EVENT_READ

    def _watch(self, descriptor: int, events: int) -> None:
        if (before := self._events.get(descriptor, 0)) != events:
            if before:
                self._selector.unregister(descriptor)
            if events:
                self._selector.register(descriptor, events)
            self._events[descriptor] = events
