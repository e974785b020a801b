"""Envelope spectra: how fast the loudness of a high band pulses, which is what impacts do."""

import numpy as np

from pumpwatch.dsp.spectrum import (
    BIN_HZ,
    FFT_ROWS,
    TINY,
    Lines,
    centred,
    squared,
    taper,
    transforms,
)
from pumpwatch.window import Floats, Samples

ENVELOPE_BINS = 1280
"""Bins of 1 Hz from 0 Hz: the window is padded to twice its length, to place peaks finely."""
ENVELOPE_POINTS = 2560  # holds the widest band; its square folds little back into those bins

# Carrier bands as shares of the bandwidth. Nobody knows beforehand which resonance the impacts
# ring, so there are two plain bands and a wide one that is equalised to weigh all alike.
_CARRIERS = ((0.11, 0.5, False), (0.5, 1.0, False), (0.11, 1.0, True))
CARRIERS, CARRIERS_FROM = len(_CARRIERS), _CARRIERS[0][0]
EQUALISED = [equalised for *_, equalised in _CARRIERS].index(True)
EDGES = 0.02  # tapered, or the step from a strong tone's end to its start would pass for an impact
_SMOOTHED = 16  # bins to each side, 66 Hz in all: flattens resonances and tones, keeps sidebands
_NO_POWER = np.zeros(_SMOOTHED + 1)
_TAPER = taper(ENVELOPE_POINTS, 0.25).astype(np.float32)
# Floors, far below any sensor's noise, that keep the rounding of a pure tone from making lines:
# a bin's share of the power, and an envelope spectrum that would be about 0.2 for noise.
_SILENT, _UNMODULATED = 1e-8, 1e-4


def carrier_power(power: Floats, *, bandwidth_hz: float) -> float:
    """Of a `power_spectrum`, in the band in which impacts are looked for."""
    return float(power[int(CARRIERS_FROM * bandwidth_hz / BIN_HZ) :].sum())


def squared_envelopes(transform: Lines, *, bandwidth_hz: float) -> Samples:
    """The power in each carrier band from moment to moment, [CARRIERS, ENVELOPE_POINTS].

    `transform` is the window's, with a taper of `EDGES`. The scale is arbitrary. The first and last
    few milliseconds hold the window's own edges.
    """
    powers = squared(transform)
    sums = np.concatenate([_NO_POWER, powers, _NO_POWER]).cumsum()
    smoothed = (sums[2 * _SMOOTHED + 1 : -1] - sums[: -2 * _SMOOTHED - 2]) / (2 * _SMOOTHED + 1)
    silence = _SILENT * sums[-1] + TINY
    analytic = np.zeros((FFT_ROWS, ENVELOPE_POINTS), np.complex64)
    for row, (low, high, equalised) in zip(analytic, _CARRIERS, strict=False):
        band = slice(int(low * bandwidth_hz / BIN_HZ), int(high * bandwidth_hz / BIN_HZ))
        bins = band.stop - band.start
        floor = smoothed[band] if equalised else powers[band].sum() / bins
        row[:bins] = transform[band] * (1 / np.sqrt(floor + silence))
    # Only with a `norm` does numpy keep the transforms in float32.
    return np.asarray(squared(np.fft.ifft(analytic, norm="ortho")[:CARRIERS]), np.float32)


def envelope_spectra(samples: Floats, *, bandwidth_hz: float) -> Samples:
    """Power spectra of the squared envelope, shaped [CARRIERS, ENVELOPE_BINS].

    Each has a mean of 1, so that windows can be averaged without one burst ruling the rest.
    """
    (transform,) = transforms(centred(samples), EDGES)
    return spectra_of_envelopes(squared_envelopes(transform, bandwidth_hz=bandwidth_hz))


def spectra_of_envelopes(envelopes: Samples) -> Samples:
    """`envelope_spectra`, from the result of `squared_envelopes`."""
    padded = np.zeros((FFT_ROWS, 2 * ENVELOPE_POINTS), np.float32)
    means = envelopes.sum(axis=1, keepdims=True) / ENVELOPE_POINTS
    padded[:CARRIERS, :ENVELOPE_POINTS] = (envelopes - means) * _TAPER
    spectra = squared(np.fft.rfft(padded, norm="ortho")[:CARRIERS, :ENVELOPE_BINS]) + _UNMODULATED
    return np.asarray(spectra * (ENVELOPE_BINS / spectra.sum(axis=1, keepdims=True)), np.float32)
