"""Statistics of the waveform."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from pumpwatch.dsp.spectrum import taper
from pumpwatch.window import Floats


class TimeStatistics(NamedTuple):
    rms: float
    peak: float
    crest: float
    kurtosis: float
    """3 for Gaussian noise and 1.5 for a tone; impacts raise it."""


def time_statistics(samples: Floats) -> TimeStatistics:
    """Taken about the offset; all zero for a flat signal."""
    # A plain mean would mistake a slow tone's unfinished cycle for an offset.
    centred = samples - np.float64(samples[0])
    centred -= centred @ _mean_weights(samples.size)
    variance = float(centred @ centred) / centred.size
    if variance == 0:
        return TimeStatistics(0.0, 0.0, 0.0, 0.0)
    squares = centred**2 / variance
    rms, crest = variance**0.5, float(squares.max()) ** 0.5
    return TimeStatistics(rms, rms * crest, crest, float(squares @ squares) / squares.size)


@lru_cache(maxsize=2)
def _mean_weights(count: int) -> Floats:
    return np.asarray(taper(count, 1.0) / taper(count, 1.0).sum())
