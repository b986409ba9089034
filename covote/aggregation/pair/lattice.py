"""Quasi-random draws for the kernel: a rank-1 lattice under many random shifts."""

from functools import cache
from math import isqrt

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from covote.aggregation.pair.simd import inlined

DRAWS = 32
"""Points in the lattice, and so draws in a block."""

OFFSETS = 64
"""Shifts smaller than the lattice's spacing. Larger ones are rotations of its points."""


def _generators() -> list[int]:
    """Order the odd multipliers so that each pairs evenly with those before it."""
    steps = np.arange(DRAWS)

    def unevenness(multiplier: int) -> NDArray[np.float64]:
        point = steps * multiplier % DRAWS / DRAWS
        return np.asarray(2 * np.pi**2 * (point**2 - point + 1 / 6))

    chosen, left = [1], list(range(3, DRAWS // 2, 2))
    product = 1 + unevenness(1)
    while left:
        best = min(left, key=lambda multiplier: round(float(product @ unevenness(multiplier)), 9))
        left.remove(best)
        chosen.append(best)
        product = product * (1 + unevenness(best) / len(chosen) ** 2)
    return chosen


GENERATORS = _generators()

ROTATIONS = np.array([pow(multiplier, -1, DRAWS) for multiplier in GENERATORS], np.uint32)
"""How far to rotate each dimension's points to shift them by one spacing."""

_PRIMES = [n for n in range(2, 720) if all(n % k for k in range(2, isqrt(n) + 1))]
STRIDES = np.array([isqrt(prime << 64) % 2**32 for prime in _PRIMES], np.uint32)
"""A cell's blocks are shifted by roots of primes, so that they fill each other's gaps."""


@cache
def tables() -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """Uniform and normal coordinates, flat in the order (dimension, offset, point).

    The best dimensions come first. The points come twice over, so that any rotation is one
    contiguous slice.
    """
    places = np.outer(GENERATORS, np.arange(2 * DRAWS)) % DRAWS
    offsets = (np.arange(OFFSETS) + 0.5) / OFFSETS
    uniform = np.ravel(places[:, None, :] + offsets[:, None]) / DRAWS
    normal = ndtri(uniform)
    return uniform.astype(np.float32), (normal / normal.std()).astype(np.float32)


@inlined
def place(phase: np.uint32, block: int, slot: np.uint32) -> np.uint64:
    """Where in the tables a coordinate's points start, given its random phase in a cell."""
    u64 = np.uint64
    turned = np.uint32(u64(phase) + u64(block) * u64(STRIDES[u64(slot) % u64(STRIDES.size)]))
    shift = u64(turned) * u64(DRAWS * OFFSETS) >> u64(32)
    dimension = u64(slot) % u64(ROTATIONS.size)
    rotation = shift // u64(OFFSETS) * u64(ROTATIONS[dimension]) % u64(DRAWS)
    return u64((dimension * u64(OFFSETS) + shift % u64(OFFSETS)) * u64(2 * DRAWS) + rotation)
