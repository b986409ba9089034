"""Phase noise in the form that ImageNet-16H used, for NumPy arrays and torch tensors alike.

Every frequency's phase turns by its own angle, uniform in ±ω, and the real part is kept. The
angles are not conjugate-symmetric, so the picture also loses some contrast. The symmetric form
keeps the contrast, and is far harder at the same ω.
"""

import math
from types import ModuleType
from typing import Any

import numpy as np

from covote.imaging.loading import Pixels

MAX_OMEGA = 180
LUMINANCE = (0.2125, 0.7154, 0.0721)


def luminance(red: Any, green: Any, blue: Any) -> Any:
    """Grey, with the weights of scikit-image's `rgb2gray`."""
    return LUMINANCE[0] * red + LUMINANCE[1] * green + LUMINANCE[2] * blue


def add_phase_noise(grey: Any, omega: float, uniform: Any, xp: ModuleType = np) -> Any:
    """Distort `grey`, shaped (..., height, width) with values in [0, 1], by ±`omega` degrees.

    `uniform` has the same shape and holds draws from [0, 1). `xp` is `numpy` or `torch`.
    """
    height, width = grey.shape[-2:]
    angles = (2 * uniform - 1) * math.radians(omega)
    angles[..., 0, 0] = 0  # mean brightness
    if height % 2 == 0:
        angles[..., height // 2, :] = 0  # the Nyquist frequencies
    if width % 2 == 0:
        angles[..., :, width // 2] = 0
    turned = xp.fft.fft2(grey) * (xp.cos(angles) + 1j * xp.sin(angles))
    return xp.clip(xp.fft.ifft2(turned).real, 0, 1)


def noisy_pixels(rgb: Pixels, omega: float, rng: np.random.Generator) -> Pixels:
    """An 8-bit grey picture from an 8-bit RGB one."""
    grey = luminance(*np.moveaxis(rgb / 255, -1, 0))
    noisy: Pixels = np.rint(255 * add_phase_noise(grey, omega, rng.random(grey.shape)))
    return noisy.astype(np.uint8)
