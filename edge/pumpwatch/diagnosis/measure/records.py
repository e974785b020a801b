"""The spectra of a record: up to two seconds of windows, joined and resampled by shaft angle."""

import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from pumpwatch.diagnosis.measure.traces import TRACE_HZ, Traces
from pumpwatch.dsp.envelope import ENVELOPE_BINS, ENVELOPE_POINTS
from pumpwatch.dsp.spectrum import Lines, squared
from pumpwatch.window import Samples

RECORD_WINDOWS = 4  # at 600 rpm that parts an eight-ball bearing's lines from the shaft's
FINE_HZ = 0.25
FINE_BINS = round(ENVELOPE_BINS / FINE_HZ)
_POINTS = round(TRACE_HZ / FINE_HZ)
_STEPS = np.arange(_POINTS, dtype=np.float64)
_ONE_POINT_LATER = np.exp(-2j * np.pi * _STEPS[:FINE_BINS] / _POINTS).astype(np.complex64)
# The waveform's strong tones need Hann's low side lobes; envelopes gain more from a narrow peak.
_TAPERED = np.array([[1.0], [0.5]], np.float32)


def record_spectra(windows: Sequence[Traces], log_speeds: Sequence[float]) -> Samples:
    """Power spectra [1 + CARRIERS, FINE_BINS], in which a line's peak is its mean square.

    `log_speeds` are the logarithms of the windows' speeds over a reference speed. Frequencies are
    those that the reference speed would give, even if the speed ramps through the record. The
    gaps between windows stay empty.
    """
    firsts = [round((one.start_s - windows[0].start_s) * TRACE_HZ) for one in windows]
    length = firsts[-1] + ENVELOPE_POINTS
    joined = np.zeros((len(windows[0].rows), length + 1), np.float32)
    for first, one in zip(firsts, windows, strict=True):
        joined[:, first : first + ENVELOPE_POINTS] = one.rows

    middle, speeds = sum(firsts) / len(firsts), [math.exp(each) for each in log_speeds]
    centres, speed = np.subtract(firsts, middle), sum(speeds) / len(speeds)
    ramp = float(centres @ speeds) / (float(centres @ centres) or 1) / speed**3
    count = min(int(length * speed), _POINTS)
    angles = _STEPS[:count] - length * speed / 2
    places = (length / 2 + angles * (1 / speed - ramp / 2 * angles)).clip(0, length - 1)
    before = places.astype(np.intp)
    rows, later = joined.take(before, axis=1), joined.take(before + 1, axis=1)
    later -= rows
    later *= (places - before).astype(np.float32)
    rows += later

    tapers = _tapers(count) * (length / (len(windows) * ENVELOPE_POINTS))  # more, for any gaps
    rows[0] *= tapers[0]
    rows[1:] *= tapers[1]
    # The even and the odd points apart, since a transform of them all would outgrow the cache.
    lines = _transform(rows[:, 1::2])
    lines *= _ONE_POINT_LATER
    lines += _transform(rows[:, ::2])
    return np.asarray(squared(lines), np.float32)


def _transform(rows: Samples) -> Lines:
    padded = np.zeros((len(rows), _POINTS // 2), np.float32)
    padded[:, : rows.shape[1]] = rows
    return np.fft.rfft(padded, norm="ortho")[:, :FINE_BINS]


@lru_cache(maxsize=8)
def _tapers(count: int) -> Samples:
    """For the waveform, and for the envelopes."""
    from_end = 0.5 - np.abs(_STEPS[:count].astype(np.float32) / (count - 1) - 0.5)
    tapers = np.sin(np.pi * np.minimum(from_end / _TAPERED, 0.5)) ** 2
    tapers *= _POINTS**0.5 / tapers.sum(axis=1, keepdims=True)
    return np.asarray(tapers, np.float32)
