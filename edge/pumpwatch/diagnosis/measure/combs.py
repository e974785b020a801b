"""Combs in the envelope spectrum: impacts that repeat at a rate of their own. Needs no geometry."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pumpwatch.diagnosis.measure.orders import OrderSpectra
from pumpwatch.dsp.envelope import ENVELOPE_BINS, EQUALISED
from pumpwatch.window import Floats

LOWEST_HZ = 10.0
HIGHEST_HZ = ENVELOPE_BINS / 2
# It takes three lines to make a comb, as two fit by chance too easily. A faster one has only two
# in the spectrum, and so counts only where a given bearing expects it.
THREE_LINES_HZ = ENVELOPE_BINS / 3
_HARMONICS = np.arange(1.0, 6)
_LEAST_EVIDENCE_DB = 10.0  # of its lines together, over what noise reaches
_LEAST_DEPTH = 0.15  # sound bearings show as much
_MOST_COMBS = 12
_SLIP = 0.0015  # the share by which a line strays from its place as the cage's speed wanders
_SAME = 0.004  # rates closer than this are one comb
_LOCKED, _LOCKED_SHARE = 0.3, 0.0005  # of the resolution and of its Hz: a line on a shaft harmonic
_FIRST_LINE = 3.0  # times the next largest, at most; more is two tones beating, and not impacts
_NARROWEST = 2.3  # times the depth in the wide, equalised band: impacts ring all that they strike


@dataclass(frozen=True)
class Comb:
    hz: float
    depth: float
    """Modulation depth: the sum of its five lines' RMS over the squared envelope's mean."""
    own_depth: float
    """The same of the lines that no deeper comb explains."""
    impact_depth: float
    """`own_depth`, cut down where only a narrow band holds it, as when tones beat."""


def is_synchronous(orders: Floats, within: float = _SLIP) -> NDArray[np.bool_]:
    """Which multiples of shaft speed are whole, as those of the vanes and the coupling are."""
    return np.asarray(np.abs(orders - np.rint(orders)) < within * orders)


def find_combs(
    spectra: OrderSpectra, shaft_hz: float = 0.0, least_depth: float = _LEAST_DEPTH
) -> list[Comb]:
    """Deepest first. Lines at multiples of `shaft_hz`, if that is given, are left out."""
    pulses = free = spectra.pulses
    resolution_hz = spectra.resolution_hz
    if shaft_hz:
        apart_hz = np.abs(pulses.hz - np.rint(pulses.hz / shaft_hz) * shaft_hz)
        free = pulses.only(apart_hz > _LOCKED * resolution_hz + _LOCKED_SHARE * pulses.hz)
    if free.hz.size < 2:
        return []
    tried = (free.hz / _HARMONICS[:3, None]).ravel()
    tried = tried[(tried > LOWEST_HZ) & (tried < HIGHEST_HZ)]
    # The first line may have merged with a neighbour, such as the shaft's third harmonic.
    tried = tried[pulses.apart_hz(tried) < resolution_hz + _SLIP * tried]
    wanted = _HARMONICS[:, None] * tried
    at = free.nearest(wanted)
    matched = np.abs(free.hz[at] - wanted) < resolution_hz / 2 + _SLIP * wanted
    excess_db = free.excess_db[at] * matched
    enough = matched[1:].sum(axis=0) > (tried < THREE_LINES_HZ)
    (whole,) = (enough & (excess_db.sum(axis=0) > _LEAST_EVIDENCE_DB)).nonzero()
    if not whole.size:
        return []
    at, matched, excess_db = (each.take(whole, axis=1) for each in (at, matched, excess_db))
    rates_hz = _HARMONICS @ (excess_db * free.hz[at]) / (_HARMONICS**2 @ excess_db)
    rms = free.rms.T.take(at, axis=1) * matched  # [carrier, harmonic, comb]
    merged = np.minimum(pulses.rms.T.take(pulses.nearest(rates_hz), axis=1), rms[:, 1])
    first = np.minimum(rms[:, 0], _FIRST_LINE * rms[:, 1:].max(axis=1))
    rms[:, 0] = np.where(matched[0], first, merged)
    left = rms.sum(axis=1).max(axis=0)
    if shaft_hz:
        left[is_synchronous(rates_hz / shaft_hz, _SLIP * max(resolution_hz, 1))] = 0

    combs: list[Comb] = []
    unclaimed, reach_hz = np.ones(free.hz.size, bool), resolution_hz / 2 + _SLIP * free.hz
    while left[best := int(left.argmax())] > least_depth and len(combs) < _MOST_COMBS:
        hz, own = float(rates_hz[best]), (rms[..., best] @ unclaimed[at[:, best]]).tolist()
        impact_depth = min(max(own), _NARROWEST * own[EQUALISED])
        combs.append(Comb(hz, float(left[best]), max(own), impact_depth))
        left[np.abs(rates_hz - hz) < _SAME * hz] = 0
        unclaimed &= np.abs(free.hz - np.rint(free.hz / hz) * hz) > reach_hz
    return combs
