"""Picture files to batches on a device, decoded by threads a few batches ahead."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from os import cpu_count
from typing import TypeVar

import numpy as np
import torch

from covote.imaging.loading import Pixels
from covote.imaging.noise import add_phase_noise, luminance

BATCH = 16
_MAX_THREADS = 8
T = TypeVar("T")
Loaded = TypeVar("Loaded")


def in_batches(things: Sequence[T], size: int) -> Iterator[Sequence[T]]:
    return (things[first : first + size] for first in range(0, len(things), size))


def ahead(load: Callable[[T], Loaded], jobs: Iterable[T]) -> Iterator[Loaded]:
    """Like `map`, in order, but in threads and with only a few results waiting at a time."""
    threads = min(cpu_count() or 1, _MAX_THREADS)
    waiting: deque[Future[Loaded]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        for job in jobs:
            waiting.append(pool.submit(load, job))
            if len(waiting) > threads:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()


def as_batch(pictures: Sequence[Pixels], device: torch.device) -> torch.Tensor:
    """(picture, 3, height, width) in [0, 1]. Bytes travel to the device: a quarter of floats."""
    pixels = torch.from_numpy(np.stack(pictures))
    if device.type == "cuda":
        pixels = pixels.pin_memory().to(device, non_blocking=True)
    return pixels.to(device).permute(0, 3, 1, 2).float().div_(255)


def with_noise(batch: torch.Tensor, omega: int | None) -> torch.Tensor:
    """Grey and distorted as stimuli are, each picture by its own angles. None changes nothing."""
    if omega is None:
        return batch
    grey = luminance(*batch.unbind(dim=1))
    noisy: torch.Tensor = add_phase_noise(grey, omega, torch.rand_like(grey), torch)
    return noisy[:, None]
