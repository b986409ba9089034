"""Decoding in threads, with a bound on the memory that it takes."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from os import cpu_count
from typing import TypeVar

MAX_THREADS = 8
T = TypeVar("T")
Loaded = TypeVar("Loaded")


def ahead(load: Callable[[T], Loaded], jobs: Iterable[T]) -> Iterator[Loaded]:
    """Like `map`, in order, but in threads and with only a few results waiting at a time."""
    threads = min(cpu_count() or 1, MAX_THREADS)
    waiting: deque[Future[Loaded]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        for job in jobs:
            waiting.append(pool.submit(load, job))
            if len(waiting) > threads:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
