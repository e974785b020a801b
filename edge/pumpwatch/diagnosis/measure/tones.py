"""The tones that a pump makes: at shaft speed, at twice that, and as its vanes pass."""

from typing import NamedTuple

import numpy as np

from pumpwatch.diagnosis.machine import SPEED_RANGE
from pumpwatch.dsp.spectrum import tone_power
from pumpwatch.window import Floats


class Tones(NamedTuple):
    """A value for each; None where the speed or the number of vanes is not known."""

    shaft: float | None = None
    twice_shaft: float | None = None
    vane_pass: float | None = None


def tones_hz(rpm: float | None, vanes: int | None) -> Tones:
    if rpm is None:
        return Tones()
    hz = rpm / 60
    return Tones(hz, 2 * hz, hz * vanes if vanes else None)


def tone_powers(power: Floats, rpm: float | None, vanes: int | None, bandwidth_hz: float) -> Floats:
    """The power of each tone in a Hann spectrum; NaN if it is not known or beyond the band."""
    low, high = SPEED_RANGE
    return np.array(
        [
            tone_power(power, low_hz=low * hz, high_hz=high * hz)
            if hz and high * hz < bandwidth_hz
            else np.nan
            for hz in tones_hz(rpm, vanes)
        ]
    )
