"""Vibration velocity from acceleration."""

import math

import numpy as np

from pumpwatch.dsp.spectrum import BIN_HZ, FREQUENCIES_HZ
from pumpwatch.window import Floats

G_MM_S2 = 9806.65
_IN_BAND = slice(round(10 / BIN_HZ), round(1000 / BIN_HZ) + 1)  # the band of ISO 10816-7
_WEIGHTS = (G_MM_S2 / (2 * np.pi * FREQUENCIES_HZ[_IN_BAND])) ** 2


def velocity_mm_s(power_g2: Floats) -> float:
    """Velocity RMS from 10 to 1,000 Hz, by dividing a `power_spectrum` in g by frequency."""
    return math.sqrt(power_g2[_IN_BAND] @ _WEIGHTS)
