"""What a sensor's cable and converter give with no vibration: mains hum and white noise."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pumpwatch.dsp.spectrum import BIN_HZ, FREQUENCIES_HZ, TINY
from pumpwatch.dsp.velocity import velocity_mm_s
from pumpwatch.window import Floats

_MAINS_HZ = np.array([50.0, 60.0])
_MAINS_DRIFT_HZ = 0.2  # a grid stays within this, and a loaded two-pole motor slips by more
_MAINS_USUAL = 0.001  # the share of its frequency that a grid keeps to nearly all the time
_HARMONICS = np.arange(1, 21)
# [mains frequency, harmonic, bin]: the main lobe of a Hann window around each line of hum.
_HUM_BINS = np.add.outer(np.rint(np.outer(_MAINS_HZ, _HARMONICS) / BIN_HZ), range(-2, 3)).astype(
    int
)
_HUM_SHARE = 0.5  # of the power; with less, the lines are only part of something else
# A tone that stands 60 dB over everything else was made up to try pumpwatch: pick-up comes with
# harmonics and with the converter's noise.
_TEST_TONE_SHARE = 1 - 1e-6
# So is a lone tone as large as a good pump's, or else it is a two-pole motor's shaft.
_LONE_SHARE, _LONE_MM_S = 0.98, 2.0
_WHITE_BANDS = 8
_WHITE_RATIO = 2.0  # strongest band over weakest; a machine's resonances make far more of it


@dataclass(frozen=True)
class Remainder:
    """What is left of a signal without its mains hum; all of it, unless hum is most of it."""

    hum: bool
    rms: float
    velocity_mm_s: float | None
    white: bool

    @classmethod
    def of(cls, power: Floats, unit: str | None, bandwidth_hz: float) -> "Remainder":
        rest = _without_hum(power, unit)
        left = power if rest is None else rest
        velocity = velocity_mm_s(left) if unit == "g" else None
        rms = float(np.sqrt(left.sum()))
        return cls(rest is not None, rms, velocity, _is_white(left, bandwidth_hz))


def on_mains(hz: Floats, multiple: int = 1) -> NDArray[np.bool_]:
    """Which frequencies are harmonics of `multiple` times either mains frequency."""
    steps = multiple * _MAINS_HZ[:, None]
    apart_hz = np.minimum(*np.abs(hz - np.maximum(np.rint(hz / steps), 1) * steps))
    return np.asarray(apart_hz < _MAINS_DRIFT_HZ / 2 + _MAINS_USUAL * hz)


def _without_hum(power: Floats, unit: str | None) -> Floats | None:
    """A power spectrum with its mains lines set to zero, or None unless they are most of it."""
    total = float(power.sum())
    for mains_hz, bins in zip(_MAINS_HZ, _HUM_BINS, strict=True):
        lobes = power[bins].astype(np.float64)
        if lobes.sum() <= _HUM_SHARE * total:
            continue
        lines = lobes.sum(axis=1)
        centres_hz = (lobes * FREQUENCIES_HZ[bins]).sum(axis=1) / (lines + TINY)
        on_mains = np.abs(centres_hz / _HARMONICS - mains_hz) < _MAINS_DRIFT_HZ
        if unit == "g" and lines[0] > _LONE_SHARE * total and velocity_mm_s(power) > _LONE_MM_S:
            return None
        if lines[on_mains].sum() > _HUM_SHARE * total and lines.max() < _TEST_TONE_SHARE * total:
            rest = power.copy()
            rest[bins[on_mains]] = 0
            return rest
    return None


def _is_white(power: Floats, bandwidth_hz: float) -> bool:
    """Whether a power spectrum is level over the whole band, as a converter's own noise is."""
    width = int(bandwidth_hz / BIN_HZ) // _WHITE_BANDS
    bands = power[: width * _WHITE_BANDS].reshape(_WHITE_BANDS, width).sum(axis=1)
    return bool(bands.max() < _WHITE_RATIO * bands.min())
