"""Where the work runs: the device, its precision, and the other processes of a `torchrun`."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain
from typing import Any, TypeVar

import torch
from torch import distributed

from covote.core.errors import InputError

T = TypeVar("T")


def choose_device(wanted: str = "auto") -> torch.device:
    """The device asked for; for `auto`, the first there is of CUDA, MPS and the CPU."""
    present = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available()}
    if distributed.is_torchelastic_launched():
        present["mps"] = False  # torch has no backend that joins processes on MPS
    usable = [kind for kind, there in present.items() if there] + ["cpu"]
    kind = usable[0] if wanted == "auto" else wanted
    if kind not in usable:
        raise InputError(f"torch cannot use {wanted!r} here. Give --device {' or '.join(usable)}.")
    if kind != "cuda":
        return torch.device(kind)
    number = int(os.environ.get("LOCAL_RANK", 0))
    if number >= torch.cuda.device_count():
        raise InputError("There are more processes than GPUs. Lower torchrun's --nproc-per-node.")
    torch.cuda.set_device(number)
    return torch.device(kind, number)


def training_precision(device: torch.device) -> torch.dtype:
    """Sixteen bits only where the hardware has them: emulated, they are slower than 32."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
        return torch.bfloat16 if native else torch.float16
    if device.type == "cpu" and torch.cpu.get_capabilities().get("avx512_bf16"):
        return torch.bfloat16
    return torch.float32


def memory_format(device: torch.device) -> torch.memory_format:
    """Channels-last suits the convolutions of cuDNN and oneDNN."""
    return torch.contiguous_format if device.type == "mps" else torch.channels_last


@contextmanager
def memory_advice() -> Iterator[None]:
    """Turn a full GPU into a message."""
    try:
        yield
    except torch.OutOfMemoryError:
        raise InputError("The GPU ran out of memory. Give a smaller --batch-size.") from None


@dataclass(frozen=True)
class Process:
    """One of the processes that train together, or the only one."""

    device: torch.device
    precision: torch.dtype = torch.float32
    rank: int = 0
    count: int = 1

    @property
    def leads(self) -> bool:
        """Only this one writes files and shows progress."""
        return self.rank == 0

    def autocast(self) -> torch.autocast:
        mixed = self.precision != torch.float32
        return torch.autocast(self.device.type, self.precision if mixed else None, enabled=mixed)

    def share(self, whole: list[T]) -> list[T]:
        """This process's part. `gather` puts the parts together again, in order."""
        size = len(whole)
        return whole[size * self.rank // self.count : size * (self.rank + 1) // self.count]

    def gather(self, part: list[T]) -> list[T]:
        if self.count == 1:
            return part
        parts: list[Any] = [None] * self.count
        distributed.all_gather_object(parts, part)
        return list(chain.from_iterable(parts))

    def total(self, values: torch.Tensor) -> torch.Tensor:
        """Sum over the processes, in place."""
        if self.count > 1:
            distributed.all_reduce(values)
        return values

    def wait_for_all(self) -> None:
        if self.count > 1:
            distributed.barrier()


@contextmanager
def join_processes(wanted: str = "auto", mixed_precision: bool = True) -> Iterator[Process]:
    """Yield this process, joined to the others if `torchrun` started it."""
    device = choose_device(wanted)
    precision = training_precision(device) if mixed_precision else torch.float32
    if not distributed.is_torchelastic_launched():
        yield Process(device, precision)
        return
    distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
    try:
        yield Process(device, precision, distributed.get_rank(), distributed.get_world_size())
    finally:
        distributed.destroy_process_group()
