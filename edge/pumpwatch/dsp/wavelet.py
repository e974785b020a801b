"""Wavelet packet energies: three levels of db10."""

from functools import cache, lru_cache

import numpy as np
import pywt

from pumpwatch.dsp.spectrum import centred
from pumpwatch.window import Floats, Indices, Samples

_LEVELS, _PACKETS = 3, 8
_REACH = 9  # a coefficient's 134 taps lie within so many coefficients to each side
_SPAN = (2 * _REACH + 1) * _PACKETS


def packet_energies(samples: Floats) -> Samples:
    """Each of eight equal bands' share of the energy about the mean, lowest band first.

    The shares sum to 1, or are all 0 for a flat signal. The periodic transform is orthogonal, so
    a packet's coefficients have the energy of the signal they would reconstruct.
    """
    varying = centred(samples)
    scaled = (varying / (np.abs(varying).max() or 1.0)).astype(np.float32)
    wrapped, shape = scaled[_wrapped(scaled.size)], (scaled.size // _PACKETS, _SPAN)
    spans = np.ndarray(shape, np.float32, wrapped, strides=(4 * _PACKETS, 4))
    packets = _filter_bank() @ spans.copy().T  # only a contiguous array is multiplied quickly
    energies = np.vecdot(packets, packets)
    shares: Samples = (energies / (energies.sum() or 1.0)).astype(np.float32)
    return shares


@lru_cache(maxsize=2)
def _wrapped(count: int) -> Indices:
    """The samples that the filters reach, in a signal that repeats."""
    return np.arange(-_REACH * _PACKETS, count + _REACH * _PACKETS) % count


@cache
def _filter_bank() -> Samples:
    """[packet, tap]: all three levels as one filter a packet."""
    impulses = np.eye(_SPAN)
    tree = pywt.WaveletPacket(impulses, "db10", mode="periodization", maxlevel=_LEVELS)
    taps = [node.data[:, _REACH] for node in tree.get_level(_LEVELS, order="freq")]
    return np.array(taps, np.float32)
