"""The levels whose rise means that a pump is worse: narrow bands, broad bands and tones.

A band's level is the mean, in dB, of the fine bands in it. One tone that moves with the speed then
changes it little, while a resonance or flow noise that grows changes it fully.
"""

import numpy as np

from pumpwatch.diagnosis.measure.features import columns_of
from pumpwatch.dsp.spectrum import BAND_KNOTS_HZ
from pumpwatch.window import Floats

_BANDS, _TONES = columns_of("band"), columns_of("tone")
_NARROW_BANDS, _BROAD_BANDS = 6, 24  # 120 and 480 Hz, or above 1 kHz 13% and 60% of the frequency
_HEADROOM = 2.5  # deviations above the mean, which hold nearly all healthy windows
_USUAL_BAND_DB, _USUAL_TONE_DB, _PRIOR_WINDOWS = 0.3, 0.5, 2  # the deviation where data are few


def _overlapping(width: int, step: int) -> list[range]:
    firsts = np.linspace(0, _BANDS.size - width, (_BANDS.size - width) // step + 1).round()
    return [range(first, first + width) for first in map(int, firsts)]


_NARROW = _overlapping(_NARROW_BANDS, _NARROW_BANDS // 2)
_RUNS = _NARROW + _overlapping(_BROAD_BANDS, _BROAD_BANDS // 4)
NARROW, BROAD, TONES = slice(len(_NARROW)), slice(len(_NARROW), len(_RUNS)), slice(len(_RUNS), None)
EDGES_HZ = np.array([BAND_KNOTS_HZ[[run.start, run.stop + 1]] for run in _RUNS])
"""[band, 2]: where each narrow and broad band begins and ends."""
_COLUMNS = np.concatenate([*(_BANDS[run] for run in _RUNS), _TONES])
_COUNTS = np.array([*map(len, _RUNS), *[1] * _TONES.size])
_FIRSTS = _COUNTS.cumsum() - _COUNTS
LEVELS = _COUNTS.size
_USUAL_DB = np.where(np.arange(LEVELS) < TONES.start, _USUAL_BAND_DB, _USUAL_TONE_DB)


def levels_of(rows: Floats) -> Floats:
    """[..., level] in dB from [..., feature]; NaN where any of a level's features is missing."""
    sums = np.add.reduceat(rows.take(_COLUMNS, axis=-1), _FIRSTS, axis=-1, dtype=np.float64)
    return np.asarray(sums / _COUNTS)


def headroom_of(rows: Floats) -> Floats:
    """For each level, how many dB above their mean these windows reach."""
    squares = np.nan_to_num(levels_of(rows).var(axis=0)) * len(rows)
    variance = (squares + _PRIOR_WINDOWS * _USUAL_DB**2) / (len(rows) - 1 + _PRIOR_WINDOWS)
    return np.asarray(_HEADROOM * np.sqrt(variance))


def headroom_from(scales: Floats) -> Floats:
    """The same, estimated from each feature's scale, which is all that format 1 kept."""
    return np.fmax(levels_of(scales), _HEADROOM * _USUAL_DB)
