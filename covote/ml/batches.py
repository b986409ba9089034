"""Pictures to batches on a device."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import TypeVar

import numpy as np
import torch

from covote.imaging.loading import Pixels
from covote.imaging.noise import add_phase_noise, luminance

BATCH = 16
T = TypeVar("T")


def in_batches(things: Sequence[T], size: int) -> Iterator[Sequence[T]]:
    return (things[first : first + size] for first in range(0, len(things), size))


def by_shape(pictures: Sequence[Pixels]) -> list[list[int]]:
    """The places of the pictures that can share a batch."""
    groups = defaultdict(list)
    for place, pixels in enumerate(pictures):
        groups[pixels.shape].append(place)
    return list(groups.values())


def as_batches(
    pictures: Sequence[Pixels], device: torch.device
) -> tuple[list[int], list[torch.Tensor]]:
    """The order in which the pictures come, and a batch for each shape."""
    groups = by_shape(pictures)
    batches = [as_batch([pictures[place] for place in group], device) for group in groups]
    return [place for group in groups for place in group], batches


def half_mirrored(pictures: Sequence[Pixels]) -> list[Pixels]:
    """Their order is random, so this half is too."""
    return [pixels if place % 2 else pixels[:, ::-1] for place, pixels in enumerate(pictures)]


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
