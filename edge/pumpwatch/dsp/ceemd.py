"""Complementary ensemble empirical mode decomposition (CEEMD), with adaptive noise.

Mode k is the mean, over the trials, of the first mode of the residue plus noise. The noise is
white for the first mode and that white noise's own mode k - 1 afterwards, in +/- pairs, at
`NOISE_SHARE` of the residue's deviation. The numbers of trials, sifts and modes are fixed, so the
cost of a window is bounded and the result repeats.
"""

import hashlib
import math
from functools import lru_cache

import numpy as np

from pumpwatch.dsp._lanes import LANES, empty
from pumpwatch.dsp._sift import decompose, scratch, sift
from pumpwatch.dsp.spectrum import centred
from pumpwatch.window import Floats, Samples

NOISE_SHARE = 0.2  # the TfEn paper's Nstd


def ceemd(
    samples: Floats, *, trials: int = 8, sifts: int = 5, modes: int = 10
) -> tuple[Samples, Samples]:
    """Return the modes [modes, n], fastest first, and the residue [n]. They sum to `samples`.

    Modes are zero once only a trend is left. `trials` is even, and runs eight at a time.
    """
    if samples.ndim != 1 or not 3 <= len(samples) <= 2**24:  # float32 counts exactly up to there
        raise ValueError(f"CEEMD takes one row of 3 to 2**24 samples, not {samples.shape}.")
    if trials < 2 or trials % 2 or sifts < 1 or modes < 1:
        raise ValueError("CEEMD needs an even number of trials, and at least one sift and mode.")
    if not np.isfinite(samples).all():
        raise ValueError("CEEMD needs finite samples.")
    trials, sifts = int(trials), int(sifts)  # a numpy integer would be compiled for anew
    varying = centred(samples)
    peak = np.abs(varying).max()

    found = np.zeros((modes, len(samples)), np.float32)
    if peak > 0:
        residue = (varying / peak).astype(np.float32)
        bank, signals = _noise_bank(len(samples), trials, sifts, modes), empty(len(samples), LANES)
        decompose(residue, bank, trials, sifts, found, signals, *scratch(len(samples)))
        found *= np.float32(peak)
    return found, (samples - found.sum(axis=0)).astype(np.float32)


@lru_cache(maxsize=2)
def _noise_bank(count: int, trials: int, sifts: int, modes: int) -> Samples:
    """[mode, group of trials, sample, trial]: the noise, decomposed once, in a few milliseconds."""
    bank = empty(modes, math.ceil(trials / LANES), count, LANES)
    room = scratch(count)
    for group in range(bank.shape[1]):
        rest = np.repeat(_white_noise(group, count), 2, axis=1)
        bank[0, group] = rest
        for mode in bank[1:, group]:
            mode[:] = rest
            sift(mode, sifts, *room)
            rest -= mode
    for noise in bank:
        deviation = noise.std(axis=1, keepdims=True, dtype=np.float64).astype(np.float32)
        noise *= NOISE_SHARE / np.where(deviation > 0, deviation, 1)
    bank[..., 1::2] *= -1
    return bank


def _white_noise(group: int, count: int) -> Samples:
    """[count, pairs], near Gaussian as a sum of twelve uniform draws.

    They come from a standard hash, because numpy does not promise to keep its random streams.
    """
    stream = hashlib.shake_128(b"pumpwatch noise %d" % group).digest(count * LANES // 2 * 12)
    draws = np.frombuffer(stream, np.uint8).reshape(count, LANES // 2, 12)
    noise: Samples = (draws.sum(axis=2) - 12 * 127.5).astype(np.float32)
    return noise
