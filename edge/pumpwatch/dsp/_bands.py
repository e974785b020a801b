"""Band energies of many short frames, sixteen at a time.

Around numpy's FFT, framing and squaring cost more than the transform. This goes from samples to
band sums inside the cache, three times as fast, and without the GIL.
"""

from typing import Any

from pumpwatch.dsp._compiled import kernel, part
from pumpwatch.dsp._lanes import LANES, gather, load, spread, store

BATCH = 2 * LANES  # real frames: half as the real and half as the imaginary part of complex ones


@kernel
def band_energies(
    signals: Any, starts: Any, taper: Any, order: Any, twiddles: Any, work: Any, bands: Any
) -> None:
    """Fill `bands[signal, band, frame]` with the energy in equal bands below the Nyquist bin.

    `starts` fill whole batches, `order` holds the bit-reversed indices, `twiddles` the first half
    of the roots of unity, and `work` is [frame length, BATCH] scratch.
    """
    size, batches, count = len(taper), len(starts) // BATCH, bands.shape[1]
    width = size // 2 // count
    for signal in range(len(signals)):
        for batch in range(batches):
            _frame(signals[signal], starts[batch * BATCH :], taper, order, work)
            _transform(work, twiddles)
            for band in range(count):
                first = second = spread(0)
                for bin_ in range(band * width, (band + 1) * width):
                    # Real frames have symmetric spectra, which is what tells the two apart.
                    mirror = -bin_ & (size - 1)
                    a, b = load(work, 2 * bin_), load(work, 2 * bin_ + 1)
                    c, d = load(work, 2 * mirror), load(work, 2 * mirror + 1)
                    first = first + ((a + c) * (a + c) + (b - d) * (b - d))
                    second = second + ((a - c) * (a - c) + (b + d) * (b + d))
                row = 2 * ((signal * count + band) * batches + batch)
                store(bands, row, first / 4)
                store(bands, row + 1, second / 4)


@part
def _frame(signal: Any, starts: Any, taper: Any, order: Any, work: Any) -> None:
    """Put a batch of tapered frames into the columns of `work`, in bit-reversed order."""
    for half in range(2):
        at = starts[half * LANES :]
        places = at[0], at[1], at[2], at[3], at[4], at[5], at[6], at[7]
        for index in range(len(taper)):
            store(work, 2 * order[index] + half, gather(signal, places, index) * taper[index])


@part
def _transform(work: Any, twiddles: Any) -> None:
    """Radix-2 FFT in place, from bit-reversed order; real and imaginary rows alternate.

    The stages go in pairs, which halves the loads and stores, after a first that needs no twiddle.
    """
    size, quarter = len(work), 2
    for row in range(0, 2 * size, 4):
        for place in range(row, row + 2):
            a, b = load(work, place), load(work, place + 2)
            store(work, place, a + b)
            store(work, place + 2, a - b)
    while quarter < size:
        stride, gap = size // (4 * quarter), 2 * quarter
        for step in range(quarter):
            inner, outer = twiddles[2 * step * stride], twiddles[step * stride]
            for row in range(2 * step, 2 * size, 4 * gap):
                a, b = _butterfly(_pair(work, row), _pair(work, row + gap), inner)
                c, d = _butterfly(_pair(work, row + 2 * gap), _pair(work, row + 3 * gap), inner)
                a, c = _butterfly(a, c, outer)
                b, d = _butterfly(b, d, twiddles[(step + quarter) * stride])
                _keep(work, row, a)
                _keep(work, row + gap, b)
                _keep(work, row + 2 * gap, c)
                _keep(work, row + 3 * gap, d)
        quarter *= 4


@part
def _butterfly(low: Any, high: Any, twiddle: Any) -> Any:
    real = high[0] * twiddle.real - high[1] * twiddle.imag
    imaginary = high[0] * twiddle.imag + high[1] * twiddle.real
    return (low[0] + real, low[1] + imaginary), (low[0] - real, low[1] - imaginary)


@part
def _pair(work: Any, row: int) -> Any:
    return load(work, row), load(work, row + 1)


@part
def _keep(work: Any, row: int, pair: Any) -> None:
    store(work, row, pair[0])
    store(work, row + 1, pair[1])
