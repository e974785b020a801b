"""The one sift, for eight signals in lockstep: each is a lane of a [samples, LANES] array.

A sift subtracts the mean of two cubic splines, one through the maxima and one through the minima.
Solving a spline is a chain of dependent divisions, so the speed comes from solving eight at once.

A *knot* is a sample at which any lane has an extremum; `levels` holds its value in those lanes and
`_NONE` in the others, which just keep their state. Maxima and minima alternate, so one pass serves
both splines: state 0 is the spline that the lane's next extremum belongs to, state 1 is the other,
and each extremum swaps them.
"""

import math
from typing import Any

import numpy as np

from pumpwatch.dsp._compiled import kernel, part
from pumpwatch.dsp._lanes import LANES, any_lane, empty, load, spread, store, where

_NONE = -(2.0**100)  # far below any level, as signals are scaled to about 1


def scratch(count: int) -> tuple[Any, Any, Any]:
    """Room to sift `count` samples: the knots' times, their levels, and four rows for each."""
    knots = count + 2  # every inner sample, and two beyond each end
    rows = empty(5 * knots, LANES)
    return np.empty(knots, np.intp), rows[:knots], rows[knots:]


@kernel
def decompose(
    residue: Any,
    bank: Any,
    trials: int,
    sifts: int,
    modes: Any,
    signals: Any,
    times: Any,
    levels: Any,
    spans: Any,
) -> None:
    """Move the ensemble's modes, one by one, from `residue` to `modes`, which start as zeros.

    It is one call so that other threads get the GIL for all of it.
    """
    for index in range(len(modes)):
        for group in range(bank.shape[1]):
            _add_noise(residue, bank[index, group], trials - group * LANES, signals)
            sift(signals, sifts, times, levels, spans)
            for time in range(len(residue)):
                total = np.float32(0)
                for lane in range(LANES):
                    total += signals[time, lane]
                modes[index, time] += total / np.float32(trials)
        for time in range(len(residue)):
            residue[time] -= modes[index, time]


@kernel
def sift(signals: Any, sifts: int, times: Any, levels: Any, spans: Any) -> None:
    """Replace each lane by its first mode, or by zeros if it is only a trend."""
    for _ in range(sifts):
        knots = _find_extrema(signals, times, levels)
        _close_ends(signals, times, levels, knots)
        m0, m1 = _eliminate(times, levels, knots, spans)
        _subtract_mean(signals, times, levels, knots, spans, m0, m1)


@part
def _add_noise(residue: Any, noise: Any, used: int, signals: Any) -> None:
    """Make trials in the first `used` lanes: the residue, plus noise scaled by its deviation."""
    total = squares = 0.0
    for time in range(len(residue)):
        value = np.float64(residue[time])
        total += value
        squares += value * value
    mean = total / len(residue)
    deviation = math.sqrt(abs(squares / len(residue) - mean * mean))
    for time in range(len(residue)):
        store(signals, time, residue[time] + deviation * load(noise, time))
    for lane in range(used, LANES):
        for time in range(len(residue)):
            signals[time, lane] = 0


@part
def _find_extrema(signals: Any, times: Any, levels: Any) -> int:
    """List the knots, leaving room for two at each end, and return their number."""
    knot = 2
    here = load(signals, 1)
    rose = here > load(signals, 0)
    for time in range(1, len(signals) - 1):
        ahead = load(signals, time + 1)
        rises = ahead > here
        turns = rose ^ rises
        # Always written and seldom kept: a branch here could not be predicted.
        times[np.uintp(knot)] = time
        store(levels, knot, where(turns, here, _NONE))
        knot += any_lane(turns)
        here, rose = ahead, rises
    return knot + 2


@part
def _close_ends(signals: Any, times: Any, levels: Any, knots: int) -> None:
    """Give both splines a knot just beyond each end.

    It repeats the nearest extremum of its kind, unless the end sample reaches further.
    """
    count = len(signals)
    times[0], times[1], times[knots - 2], times[knots - 1] = -2, -1, count, count + 1
    for lane in range(LANES):
        for side in range(2):
            end, outer, inward = (count - 1, knots - 1, -1) if side else (0, 0, 1)
            found, knot = 0, outer + 2 * inward
            while found < 3 and 2 <= knot < knots - 2:
                if levels[knot, lane] > _NONE:
                    if found < 2:
                        levels[outer + found * inward, lane] = levels[knot, lane]
                    found += 1
                knot += inward
            nearest, second = levels[outer, lane], levels[outer + inward, lane]
            if found < 3:  # a trend, which holds no mode
                for time in range(count):
                    signals[time, lane] = 0
                for knot in range(knots):
                    levels[knot, lane] = _NONE if 2 <= knot < knots - 2 else 0.0
            elif abs(signals[end, lane] - nearest) > abs(second - nearest):
                levels[outer + inward, lane] = signals[end, lane]


@part
def _eliminate(times: Any, levels: Any, knots: int, spans: Any) -> Any:
    """The forward half of the Thomas algorithm, for splines that are level at both ends.

    With m a sixth of the second derivative, it leaves `m_before = d - c * m` for the span that
    ends at each knot, and returns m at the last two. p and q carry a span into the next equation.
    """
    p0 = q0 = p1 = q1 = spread(0)
    t0, y0, t1, y1 = spread(times[0]), load(levels, 0), spread(times[1]), load(levels, 1)
    for knot in range(2, knots):
        t, y = spread(times[np.uintp(knot)]), load(levels, knot)
        width = t - t0
        slope = (y - y0) / width
        pivot = width + width + p0
        c, d = width / pivot, (slope - q0) / pivot
        store(spans, 4 * knot, width)
        store(spans, 4 * knot + 1, slope)
        store(spans, 4 * knot + 2, c)
        store(spans, 4 * knot + 3, d)
        turns = y > _NONE
        t0, t1 = where(turns, t1, t0), where(turns, t, t1)
        y0, y1 = where(turns, y1, y0), where(turns, y, y1)
        p0, p1 = where(turns, p1, p0), where(turns, width * (2 - c), p1)
        q0, q1 = where(turns, q1, q0), where(turns, slope + width * d, q1)
    return (0 - q1) / p1, (0 - q0) / p0


@part
def _subtract_mean(
    signals: Any, times: Any, levels: Any, knots: int, spans: Any, m0: Any, m1: Any
) -> None:
    """The backward half, which subtracts the splines as it goes.

    Each is the cubic `a + b u + c u² + d u³`, where u or v is the time since its span's last knot.
    """
    u = a0 = b0 = c0 = d0 = v = a1 = b1 = c1 = d1 = spread(0)
    time = times[knots - 1]
    for knot in range(knots - 1, 1, -1):
        y, width, slope = load(levels, knot), load(spans, 4 * knot), load(spans, 4 * knot + 1)
        m_before = load(spans, 4 * knot + 3) - load(spans, 4 * knot + 2) * m0
        turns = y > _NONE
        u, v = where(turns, v, u), where(turns, 0, v)
        a0, a1 = where(turns, a1, a0), where(turns, y, a1)
        b0, b1 = where(turns, b1, b0), where(turns, slope + width * (m0 + m0 + m_before), b1)
        c0, c1 = where(turns, c1, c0), where(turns, 3 * m0, c1)
        d0, d1 = where(turns, d1, d0), where(turns, (m0 - m_before) / width, d1)
        m0, m1 = where(turns, m1, m0), where(turns, m_before, m1)
        stop = times[np.uintp(knot - 1)]
        while time > stop:
            if time < len(signals):
                both = (a0 + u * (b0 + u * (c0 + u * d0))) + (a1 + v * (b1 + v * (c1 + v * d1)))
                store(signals, time, load(signals, time) - 0.5 * both)
            time, u, v = time - 1, u - 1, v - 1
