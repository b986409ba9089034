"""Single-precision exp and log in plain arithmetic, good to a few parts in a million.

Numba calls the C library for these one number at a time, which stops a loop from being
vectorised. Written out, they take eight or sixteen numbers at once.
"""

from collections.abc import Callable
from typing import TypeVar, cast

import numpy as np
from numba import njit

f32 = np.float32
i32 = np.int32
LOG2_E = f32(np.log2(np.e))
Function = TypeVar("Function", bound=Callable[..., object])


def compiled(function: Function) -> Function:
    return cast(
        Function, njit(function, cache=True, fastmath=True, error_model="numpy", nogil=True)
    )


def inlined(function: Function) -> Function:
    return cast(Function, njit(function, fastmath=True, error_model="numpy", forceinline=True))


@inlined
def exp2(x: f32) -> f32:
    """2 to the x, for x between -120 and 120."""
    twos = np.floor(x)
    r = x - twos
    # The quartic with the least relative error among those that are exact at 0 and 1.
    series = f32(0.241380442) + r * (f32(0.052031479) + r * f32(0.013556111))
    series = f32(1) + r * (f32(0.693031968) + r * series)
    return i32(f32(series).view(i32) + (i32(twos) << 23)).view(f32)


@inlined
def exp(x: f32) -> f32:
    """e to the x, with x held between -80 and 80."""
    return exp2(min(max(x, f32(-80)), f32(80)) * LOG2_E)


@inlined
def log(x: f32) -> f32:
    """The natural logarithm of a positive, normal number."""
    bits = f32(x).view(i32)
    twos = i32(bits - 0x3F3504F3) >> 23  # Leaves a mantissa between √½ and √2.
    mantissa = i32(bits - (twos << 23)).view(f32)
    r = (mantissa - f32(1)) / (mantissa + f32(1))
    square = r * r
    series = f32(2) + square * (f32(2 / 3) + square * (f32(2 / 5) + square * f32(2 / 7)))
    return f32(r * series + f32(i32(twos)) * f32(0.693147181))
