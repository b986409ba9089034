"""Brings pictures with more than 8 bits a value, such as a microscope's, down to 8."""

from collections.abc import Sequence
from functools import reduce
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from covote.imaging.decoding import UnreadablePictureError, decode, is_deep
from covote.imaging.finding import is_lossy
from covote.imaging.preparation import ValueRanges
from covote.imaging.threads import ahead


def value_ranges(paths: Sequence[Path]) -> ValueRanges:
    """One range for all pictures of a type, so that a dim one stays dimmer than a bright one."""
    found: ValueRanges = {}
    for kind, low, high in filter(None, ahead(_in_use, (p for p in paths if not is_lossy(p)))):
        lowest, highest = found.get(kind, (low, high))
        found[kind] = min(low, lowest), max(high, highest)
    return {kind: _rounded(low, high) for kind, (low, high) in found.items() if low < high}


def as_bytes(values: NDArray[Any], ranges: ValueRanges) -> NDArray[np.uint8]:
    """Without a range, integers are taken as 16 bits and fractions as 0 to 1. NaN is black."""
    if values.dtype == np.uint8:
        return values
    low, high = ranges.get(values.dtype.name, (0, 1 if values.dtype.kind == "f" else 2**16 - 1))
    scaled = values.astype(np.result_type(values, np.float32))
    scaled.clip(low, high, out=scaled)
    scaled -= low
    scaled *= 256 / (high - low)
    return np.asarray(np.nan_to_num(scaled.clip(max=255, out=scaled), copy=False), np.uint8)


def _in_use(path: Path) -> tuple[str, float, float] | None:
    try:
        values = decode(path).values if is_deep(path) else None
    except UnreadablePictureError:
        return None  # whoever loads it reports that
    if values is None or values.dtype == np.uint8:
        return None
    # A value counts where a block of four pixels reaches it, which a sensor's hot pixel does not.
    block = values[1:, 1:], values[1:, :-1], values[:-1, 1:], values[:-1, :-1]
    of_blocks = reduce(np.maximum, block), reduce(np.minimum, block)
    for darkest, brightest in (of_blocks, (values, values)):
        darkest, brightest = darkest[np.isfinite(darkest)], brightest[np.isfinite(brightest)]
        if darkest.size and brightest.size and darkest.min() < brightest.max():
            break
    if not darkest.size:
        return None
    return values.dtype.name, float(darkest.min()), float(brightest.max())


def _rounded(low: float, high: float) -> tuple[float, float]:
    """The whole depth, such as 0 to 4095, if half of it is in use: tones then stay true."""
    top = float(2 ** int(np.ceil(max(high, 1))).bit_length() - 1)
    return (0, top) if low >= 0 and high - low >= top / 2 else (low, high)
