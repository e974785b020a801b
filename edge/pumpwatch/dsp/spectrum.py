"""Spectra of one window, and the levels and lines read from them."""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from pumpwatch.window import FULL_BAND_HZ, RATE_HZ, WINDOW_SAMPLES, Floats, Indices, Samples

Lines = NDArray[np.complexfloating[Any, Any]]

BIN_HZ = RATE_HZ / WINDOW_SAMPLES
FREQUENCIES_HZ = np.fft.rfftfreq(WINDOW_SAMPLES, 1 / RATE_HZ)
TINY = 1e-30  # keeps logarithms and ratios of silence finite
FFT_ROWS = 4
"""numpy transforms so many rows of float32 at once, if they are already padded to their length."""


def decibels(power: Floats) -> Floats:
    return np.asarray(10 * np.log10(power + TINY))


@cache
def taper(length: int, share: float) -> Floats:
    """A Tukey window of unit mean square whose cosine ends take `share` of it; 1 gives Hann."""
    from_end = np.minimum(np.arange(length), length - np.arange(length)) / length
    shape = np.sin(np.pi * np.minimum(from_end / share, 0.5)) ** 2
    return np.asarray(shape / np.sqrt(np.mean(shape**2)))


def centred(samples: Floats) -> Floats:
    """In float64, less their mean. A flat signal becomes exactly zero."""
    shifted = samples - np.float64(samples[0])
    shifted -= shifted.sum() / shifted.size
    return shifted


def squared(lines: Lines) -> Floats:
    """The power of complex values."""
    return lines.real**2 + lines.imag**2


def transforms(samples: Floats, *tapered: float) -> Lines:
    """[taper, frequency]: the Fourier transform of `centred` samples, under each `taper`."""
    return np.fft.rfft(samples * _tapers(samples.size, tapered))


@cache
def _tapers(length: int, shares: tuple[float, ...]) -> Floats:
    return np.array([taper(length, share) if share else np.ones(length) for share in shares])


def power_spectrum(samples: Floats, *, tapered: float = 1.0) -> Floats:
    """Power in each of `FREQUENCIES_HZ`, in unit squared; the bins sum to the variance."""
    return power_of(transforms(centred(samples), tapered)[0])


def power_of(transform: Lines) -> Floats:
    """`power_spectrum`, from one of `transforms`."""
    return squared(transform) * (2 / WINDOW_SAMPLES**2)


def amplitudes(power: Floats, *, bandwidth_hz: float) -> tuple[Floats, Floats]:
    """Frequencies within the band, and the peak amplitude of a tone there, from a Hann spectrum."""
    within = bandwidth_hz >= FREQUENCIES_HZ
    return FREQUENCIES_HZ[within], np.sqrt(3 * power[within])  # its top bin holds two thirds


def untapered(samples: Floats) -> Lines:
    """The window's Fourier transform about its mean."""
    return np.fft.rfft(centred(samples))


def band_limit(samples: Floats, *, bandwidth_hz: float) -> Samples:
    """The window without its mean and without anything above `bandwidth_hz`."""
    return band_of(untapered(samples), bandwidth_hz=bandwidth_hz)


def band_of(transform: Lines, *, bandwidth_hz: float) -> Samples:
    """`band_limit`, from the `untapered` transform."""
    within = transform[: int(bandwidth_hz / BIN_HZ) + 1]
    return np.fft.irfft(within, 2 * (transform.size - 1)).astype(np.float32)


def _band_knots_hz() -> Floats:
    """From 10 Hz in steps of 20 Hz or 2%, whichever is more: fine enough to part resonances."""
    knots = [10.0]
    while (step := max(20.0, 0.02 * knots[-1])) + knots[-1] <= FULL_BAND_HZ:
        knots.append(knots[-1] + step)
    return np.array(knots)


BAND_KNOTS_HZ = _band_knots_hz()
"""Band i rises from knot i, peaks at knot i + 1 and ends at knot i + 2."""
_PLACE = np.interp(FREQUENCIES_HZ, BAND_KNOTS_HZ, np.arange(BAND_KNOTS_HZ.size))
_FIRST_BINS = _PLACE.searchsorted(np.arange(BAND_KNOTS_HZ.size))  # from each knot on
_UPPER_SHARE, _LOWER_SHARE = _PLACE % 1, 1 - _PLACE % 1


def band_powers(power: Floats) -> Floats:
    """Power in overlapping triangular bands, so that a drifting tone moves smoothly among them."""
    upper = np.add.reduceat(power * _UPPER_SHARE, _FIRST_BINS)
    lower = np.add.reduceat(power * _LOWER_SHARE, _FIRST_BINS)
    return np.asarray(upper[:-2] + lower[1:-1])


def tone_power(power: Floats, *, low_hz: float, high_hz: float) -> float:
    """Power of the strongest tone between two frequencies, from a Hann spectrum."""
    first = max(round(low_hz / BIN_HZ), 2)
    peak = first + int(power[first : max(round(high_hz / BIN_HZ), first) + 1].argmax())
    return float(power[peak - 2 : peak + 3].sum())


def prominence(power: Floats, *, span: int = 64) -> Floats:
    """Each bin over its `noise_floor`."""
    return power / (noise_floor(power, span=span) + TINY)


def noise_floor(power: Floats, *, span: int = 64) -> Floats:
    """At each bin, the median of about `span` bins around it, along the last axis."""
    rows, bins = power.shape[:-1], power.shape[-1]
    blocks = power[..., : bins - bins % span].reshape(*rows, -1, span).copy()
    blocks.partition(span // 2)
    neighbours, ramps = _interpolation(bins // span, span, power.dtype)
    floors = blocks[..., span // 2].take(neighbours, axis=-1).reshape(-1, 2) @ ramps
    return np.asarray(floors.reshape(*rows, -1)[..., span // 2 : span // 2 + bins])


@cache
def _interpolation(blocks: int, span: int, dtype: DTypeLike) -> tuple[Indices, Floats]:
    """Each two neighbouring blocks, and their weights from one's middle to the other's."""
    neighbours = np.add.outer(np.arange(blocks + 2), (-1, 0)).clip(0, blocks - 1)
    rising = np.arange(span) / span
    return neighbours, np.array([1 - rising, rising], dtype)
