"""The peaks of a spectrum that stand clear of its noise."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pumpwatch.dsp.spectrum import decibels
from pumpwatch.window import Floats

# Tapers, and the gaps between a converter's transfers, put side lobes around every strong peak.
# They all lie under a line that starts this far below the peak and falls away this slowly.
_SKIRT_DB, _SKIRT_DB_PER_HZ = 14.0, 0.4
_AROUND = np.arange(3)[:, None]


@dataclass(frozen=True, eq=False)
class Peaks:
    """In order of frequency."""

    hz: Floats
    excess_db: Floats
    """How far each stands above what noise reaches."""
    rms: Floats
    """[peak, spectrum]: of each above the floor, in each of the spectra that were searched."""

    def only(self, chosen: NDArray[Any]) -> "Peaks":
        at = chosen.nonzero()[0] if chosen.dtype == bool else chosen
        return Peaks(self.hz[at], self.excess_db[at], self.rms.T.take(at, axis=1).T)

    def nearest(self, hz: Floats) -> NDArray[np.intp]:
        """The index of the peak nearest to each of `hz`. There must be at least one peak."""
        return self._midpoints_hz.searchsorted(hz)

    @cached_property
    def _midpoints_hz(self) -> Floats:
        return (self.hz[1:] + self.hz[:-1]) / 2

    def apart_hz(self, hz: Floats) -> Floats:
        """The distance from each of `hz` to the nearest peak."""
        if not self.hz.size:
            return np.full(np.shape(hz), np.inf)
        return np.asarray(np.abs(self.hz[self.nearest(hz)] - hz))


def noise_ceiling_db(spectra: float) -> float:
    """How far above its median a mean of so many noise spectra gets at three deviations.

    The cube root of a gamma variable is nearly normal (Wilson and Hilferty).
    """
    return float(30 * np.log10(1 + spectra**-0.5 / (1 - 1 / (9 * spectra))))


def find_peaks(power: Floats, floor: Floats, *, bin_hz: float, above_db: float) -> Peaks:
    """Where any of the spectra `power`, [spectrum, bin], peaks `above_db` over its `floor`.

    Each peak is placed by the parabola through its top. Side lobes are left out.
    """
    ratios = (power / floor).max(axis=0)
    (at,) = (ratios[1:-1] > 10 ** (above_db / 10)).nonzero()
    near = ratios.take(at + _AROUND)
    (tops,) = ((near[1] > near[0]) & (near[1] >= near[2])).nonzero()
    at = at[tops] + 1
    left, top, right = decibels(near.take(tops, axis=1).astype(np.float64))
    hz = (at + 0.5 * (left - right) / (left - 2 * top + right - 1e-12)) * bin_hz
    slope = _SKIRT_DB_PER_HZ * hz
    from_left = np.maximum.accumulate(top + slope) - slope
    from_right = np.maximum.accumulate((top - slope)[::-1])[::-1] + slope
    (own,) = (top > np.maximum(from_left, from_right) - _SKIRT_DB).nonzero()
    at = at[own]
    rms = np.sqrt(np.maximum(power.take(at, axis=1) - floor.take(at, axis=1), 0)).T
    return Peaks(hz[own], top[own] - above_db, rms)
