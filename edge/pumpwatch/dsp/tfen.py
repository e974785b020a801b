"""Time-frequency entropy (TfEn): how evenly a signal's energy is spread over time and frequency.

By definition the squared short-time spectrum (Hamming frames of 512, hop 2) is summed in blocks of
64 bins by 4 frames, stepped by 32 and 2, and TfEn is -sum(q ln q) over the blocks' shares q of the
total. Frames that overlap so much change slowly, so the sum over time is a smooth integral, which
a thirtieth of the frames gives to about 0.001.

Three variants are not the paper's. The magnitude in place of its square gives the weak parts of a
spectrum more weight; it is less smooth, and so is computed to about 0.01. Narrower blocks tell a
tone from a band of noise. And `band_tfen` gives each band of the spectrum an entropy of its own.
"""

import math
from functools import lru_cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from pumpwatch.dsp._bands import BATCH, band_energies
from pumpwatch.dsp._lanes import empty
from pumpwatch.window import Floats, Indices, Samples

FRAME_SAMPLES = 512
HOP_SAMPLES = 64

_TAPER = np.hamming(FRAME_SAMPLES).astype(np.float32)
_BIT_REVERSED = np.arange(FRAME_SAMPLES, dtype=np.uint32).reshape([2] * 9).T.ravel()
_TWIDDLES = np.exp(-2j * np.pi * np.fft.rfftfreq(FRAME_SAMPLES)).astype(np.complex64)
_BINS = FRAME_SAMPLES // 2  # the Nyquist bin is beyond the last whole block
_BLOCK_BINS = (4, 8, 16, 32, 64, 128)
_DEFINED_HOP, _BLOCK_FRAMES, _BLOCK_STEP = 2, 4, 2
_GREGORY = (3 / 8, 7 / 6, 23 / 24)  # end weights that make the trapezoid rule exact for cubics
_ABRUPT = 1.0  # of the mean frame energy; found by trial on clicks and bursts near the ends
_ENDS = np.array([0, 1, 2, -4, -3, -2])  # the frames from which such a burst would jump


def tfen(signals: Floats, *, magnitude: bool = False, block_bins: int = 64) -> Samples:
    """TfEn in nats along the last axis, which needs at least 1,024 samples.

    It does not depend on scale, and is 0 for a signal that is all zeros. The defaults are the
    paper's. With `magnitude` the spectrum is not squared. Blocks step by half of `block_bins`.
    """
    if block_bins not in _BLOCK_BINS:
        raise ValueError(f"TfEn takes blocks of {_BLOCK_BINS} bins, not {block_bins}.")
    count = signals.shape[-1]
    if count < 2 * FRAME_SAMPLES:
        raise ValueError(f"TfEn needs at least {2 * FRAME_SAMPLES} samples, not {count}.")
    rows = signals.reshape(-1, count)
    peaks = np.abs(rows).max(axis=1, keepdims=True)
    silent = peaks == 0
    if not np.isfinite(peaks).all():
        raise ValueError("TfEn needs finite samples.")
    # Scaled, so that squares neither overflow nor vanish.
    scaled = np.ascontiguousarray(rows / (peaks + silent), np.float32)
    entropies = _integrated(scaled, HOP_SAMPLES, magnitude, block_bins)
    entropies[silent[:, 0]] = 0
    return entropies.astype(np.float32).reshape(signals.shape[:-1])


def band_tfen(signal: Floats, *, frame_samples: int, band_bins: int) -> Floats:
    """TfEn in nats of the magnitude within each band of so many bins, lowest band first.

    Frames step by a quarter, and each bin of each frame is a block. Shares are of the band's own
    total, so its level does not count. Short frames show impacts, and long ones tones.
    """
    frames = sliding_window_view(signal, frame_samples)[:: frame_samples // 4]
    magnitudes = np.abs(np.fft.rfft(frames * np.hamming(frame_samples)))[:, :-1] + 1e-30
    return _entropy(magnitudes.T.reshape(-1, band_bins, len(frames)), np.ones(len(frames)))


def energy_map(signal: Floats) -> Samples:
    """The squared short-time spectrum, [257 bins, a frame every `HOP_SAMPLES`], for figures."""
    frames = sliding_window_view(signal, FRAME_SAMPLES)[::HOP_SAMPLES]
    return np.square(np.abs(np.fft.rfft(frames * _TAPER)), dtype=np.float32).T


def _integrated(rows: Samples, hop: int, magnitude: bool, block_bins: int) -> Floats:
    """TfEn from a frame every `hop` samples, and from more for the rows that need them."""
    starts, weights = _frames(rows.shape[1], hop)
    energies = _band_sums(rows, starts, magnitude, block_bins)
    if hop <= _BLOCK_STEP * _DEFINED_HOP:
        frames = sliding_window_view(energies, _BLOCK_FRAMES, axis=2)
        return _entropy(frames[:, :, ::_BLOCK_STEP].sum(axis=-1), weights)

    entropies = _entropy(energies, weights)
    # Only a burst at an end, which few frames see, is too abrupt for the rule.
    totals = energies.sum(axis=1)
    jumps = np.abs(totals.take(_ENDS + 1, axis=1) - totals.take(_ENDS, axis=1)).max(axis=1)
    abrupt = jumps > _ABRUPT * totals.sum(axis=1) / starts.size
    if abrupt.any():
        entropies[abrupt] = _integrated(rows[abrupt], hop // 4, magnitude, block_bins)
    return entropies


@lru_cache(maxsize=8)
def _frames(count: int, hop: int) -> tuple[Indices, Floats]:
    """Where frames start, and their weights. For the definition's own, those of its blocks."""
    starts = np.arange(0, count - FRAME_SAMPLES + 1, _DEFINED_HOP)
    blocks = (len(starts) - _BLOCK_FRAMES) // _BLOCK_STEP + 1
    if hop <= _BLOCK_STEP * _DEFINED_HOP:
        return starts, np.ones(blocks)
    span = blocks * _BLOCK_STEP * _DEFINED_HOP
    steps = math.ceil(span / hop)
    # The first block is centred on a frame that starts at sample 3, and stands for 1 to 5. The
    # definition's own first and last frames lie just outside, and serve only to find a burst.
    grid = 1 + np.arange(steps + 1) * span // steps
    weights = np.ones(steps + 3)
    weights[:4] = weights[:-5:-1] = (0, *_GREGORY)
    return np.concatenate([[0], grid, [span + 2]]), weights * (blocks / steps)


def _band_sums(rows: Samples, starts: Indices, magnitude: bool, bins: int) -> Floats:
    """[rows, bands, frames]: energy or magnitude in bands of so many bins that overlap by half."""
    count = 2 * _BINS // bins  # of half bands; each two neighbours make a band
    frames = math.ceil(len(starts) / BATCH) * BATCH
    halves = np.empty((len(rows), _BINS if magnitude else count, frames), np.float32)
    work = empty(FRAME_SAMPLES, BATCH)
    padded = starts.take(np.arange(frames), mode="clip")
    band_energies(rows, padded, _TAPER, _BIT_REVERSED, _TWIDDLES, work, halves)
    halves = halves[..., : len(starts)]
    if magnitude:
        halves = np.sqrt(halves).reshape(len(rows), count, -1, len(starts)).sum(axis=2)
    return halves[:, 1:] + halves[:, :-1] + 1e-30  # keeps silence out of the logarithm


def _entropy(energies: Floats, weights: Floats) -> Floats:
    """Shannon entropy of each row's shares, with each frame counted `weights` times."""
    total = energies.sum(axis=1) @ weights
    return np.asarray(np.log(total) - (energies * np.log(energies)).sum(axis=1) @ weights / total)
