"""Masks, which end the afterimage of a briefly shown picture."""

import numpy as np
from numpy.typing import NDArray

SIDE = 256
CONTRAST = 0.25  # the standard deviation of the grey, as a share of its range


def pink_noise(seed: int) -> NDArray[np.uint8]:
    """Grey noise whose amplitude falls as 1/f, as that of natural scenes does."""
    frequency = np.hypot(np.fft.fftfreq(SIDE)[:, None], np.fft.rfftfreq(SIDE))
    frequency[0, 0] = np.inf
    white = np.fft.rfft2(np.random.default_rng(seed).normal(size=(SIDE, SIDE)))
    noise = np.fft.irfft2(white / frequency)
    return np.asarray(255 * (0.5 + CONTRAST * noise / noise.std()).clip(0, 1), np.uint8)
