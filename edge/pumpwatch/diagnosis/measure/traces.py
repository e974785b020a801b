"""What one window gives to the averaged spectra: its waveform and envelopes, and their peaks."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pumpwatch.dsp.envelope import ENVELOPE_BINS, ENVELOPE_POINTS
from pumpwatch.dsp.peaks import Peaks, find_peaks
from pumpwatch.dsp.spectrum import BIN_HZ, TINY, noise_floor, taper
from pumpwatch.window import WINDOW_S, Floats, Samples

TRACE_HZ = ENVELOPE_POINTS / WINDOW_S
_PLAIN_BINS = round(ENVELOPE_BINS / BIN_HZ)
_CLEAR_DB = 10.0  # noise passes this in one bin of a thousand
_MOST_PEAKS = 24
_TONE_DB, _TONE_BELOW_HZ, _MOST_TONES = 10.0, 400, 3  # a phase that is good to a few degrees
# Blanks 10 ms at each end, where an envelope holds the window's own edges.
_MASK = np.minimum(taper(ENVELOPE_POINTS, 0.04) / taper(ENVELOPE_POINTS, 0.04).max(), 1) ** 2
_MASK = _MASK.astype(np.float32)
_MASK_POWER = _MASK @ _MASK
_MEANS = np.array([_MASK / _MASK.sum(), np.ones_like(_MASK) / ENVELOPE_POINTS])[:, None]
_SILENT = 1e-4  # of an envelope's usual mean; below it the band holds only rounding
_ROUNDING = 1e-10  # a bin's share of the power, far below any sensor's noise
_TIMES_S = (np.arange(ENVELOPE_POINTS, dtype=np.float32) - ENVELOPE_POINTS / 2) / TRACE_HZ
_HANN = taper(ENVELOPE_POINTS, 1.0).astype(np.float32)


@dataclass(frozen=True, eq=False)
class Traces:
    start_s: float
    rows: Samples
    """At `TRACE_HZ`: the waveform, then each squared envelope over its mean, less 1."""
    tones: Peaks
    """The clearest peaks of this window's spectrum, and below of its envelope spectra."""
    pulses: Peaks
    power: float
    """The waveform's, in the window's unit squared."""
    variances: Floats
    """Of each envelope: 1 for noise, 0 for a tone, and more for impacts."""
    phases: Sequence[tuple[float, float]]
    """The frequency of each of a few strong tones, and its phase at the middle of the window."""

    @classmethod
    def of(
        cls, start_s: float, samples: Floats, power: Floats, envelopes: Samples, ratios: Floats
    ) -> "Traces":
        """From a centred window, its spectrum, its envelopes and their spectra's prominence."""
        rows = np.empty((1 + len(envelopes), ENVELOPE_POINTS), np.float32)
        rows[0] = (samples[::2] + samples[1::2]) / 2
        means, plain_means = np.vecdot(_MEANS, envelopes)[..., None]
        # Where the edges hold most of a band's power, the rest is their echo, and is kept small.
        scales = np.maximum(means, plain_means) + _SILENT
        rows[1:] = (envelopes - means) * (1 / scales) * _MASK
        low = power[None, :_PLAIN_BINS]
        floor = noise_floor(low, span=32) + _ROUNDING * low.sum() + TINY
        tones = find_peaks(low, floor, bin_hz=BIN_HZ, above_db=_CLEAR_DB)
        pulses = find_peaks(ratios, np.ones_like(ratios), bin_hz=1.0, above_db=_CLEAR_DB + 1)
        variances = np.vecdot(rows[1:], rows[1:]) / _MASK_POWER
        total = float(power.sum()) + TINY
        phases = _phases(rows[0], tones)
        return cls(start_s, rows, clearest(tones), clearest(pulses), total, variances, phases)

    def continuity(self, earlier: "Traces") -> float | None:
        """From 1, if the tones run on from `earlier` in phase, to 0 on average if they do not.

        None if the two share no tone that is strong enough to tell.
        """
        apart_s = self.start_s - earlier.start_s
        agreements = [
            math.cos(phase - earlier_phase - math.pi * (hz + earlier_hz) * apart_s)
            for hz, phase in self.phases
            for earlier_hz, earlier_phase in earlier.phases
            if abs(hz - earlier_hz) < BIN_HZ
        ]
        return sum(agreements) / len(agreements) if agreements else None


def _phases(waveform: Samples, tones: Peaks) -> list[tuple[float, float]]:
    strong = tones.only((tones.excess_db > _TONE_DB) & (tones.hz < _TONE_BELOW_HZ))
    hz = clearest(strong, _MOST_TONES).hz
    angles = (-2 * np.pi * hz).astype(np.float32)[:, None] * _TIMES_S
    tapered = waveform * _HANN
    phases = np.arctan2(np.vecdot(np.sin(angles), tapered), np.vecdot(np.cos(angles), tapered))
    return list(zip(hz.tolist(), phases.tolist(), strict=True))


def clearest(peaks: Peaks, most: int = _MOST_PEAKS) -> Peaks:
    if peaks.hz.size <= most:
        return peaks
    chosen = (-peaks.excess_db).argsort()[:most]
    chosen.sort()
    return peaks.only(chosen)
