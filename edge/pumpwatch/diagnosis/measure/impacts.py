"""The impacts in the signal that may be a bearing's, and the parts whose rates they fit."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pumpwatch.diagnosis.machine import DEFECTS, SPEED_RANGE, BearingOrders, Machine
from pumpwatch.diagnosis.measure.combs import THREE_LINES_HZ, Comb, find_combs, is_synchronous
from pumpwatch.diagnosis.measure.noise import on_mains
from pumpwatch.diagnosis.measure.orders import OrderSpectra
from pumpwatch.diagnosis.measure.records import RECORD_WINDOWS
from pumpwatch.diagnosis.measure.speed import ANY_PUMP_HZ, Speed

# From the outer race of seven balls to just short of a four-pole motor's ripple on a drive.
_ORDERS = (2.4, 11.5)
_FIT = 0.018  # slip and the contact angle under load move a rate by up to this share
_ROUGHLY = (0.993, 1.007)  # of a speed that was measured from faint lines
_SIDEBAND = 0.004  # of its rate: how exactly a comb lies whole turns from another
_MODULATED = 0.25  # the least RMS of an inner race's sidebands, as a share of its line's
_CAGE_ORDERS = (0.35, 0.47)  # of any bearing; looseness and rubs show at a third and a half
_CAGE_DB = 4.0  # over the noise, which surges such as those of cavitation raise at low rates
_CAGE_FIT = 0.015  # of its rate
_CAGE_LINE = 0.03  # the least RMS of a line that shows the cage
# Where the sizes of `Impacts` begin to point to a bearing; detectors/bearing.py gives the sources.
FAINT_DEPTH, CAGED_DEPTH = 0.3, 0.2
FAINT_IMPULSIVENESS, PAST_CAVITATION = 2.5, 5.0


class Part(NamedTuple):
    bearing: BearingOrders
    defect: str


@dataclass(frozen=True)
class Impacts:
    speed: Speed
    """That at which the rates were measured, up to two seconds ago."""
    combs: Sequence[Comb] = ()
    """All that are not surely synchronous with the shaft, deepest first."""
    suspects: Sequence[Comb] = ()
    """Those of them whose rate some bearing could have."""
    doubtful: Sequence[Comb] = ()
    """Those that would be suspects, but seem to keep time with the shaft."""
    fits: Sequence[tuple[Comb, Part]] = ()
    """The parts of the given bearings that they fit, deepest first."""
    impulsiveness: float = 1.0
    """The unevenness of the envelope that no regular impacts explain; 1 for noise."""
    cage_depth: float = 0.0
    """How much the envelope swells and fades at the rate of a bearing's cage."""
    settled: bool = False
    """They rest on a whole record, and not on the first window or two alone."""

    @property
    def depth(self) -> float:
        """Of the deepest impacts that may be a bearing's."""
        named = (comb.depth for comb, _ in self.fits)
        return max(
            [*named, *(c.impact_depth for c in (*self.suspects, *self.doubtful))], default=0.0
        )

    def depth_of(self, defect: str) -> float:
        return max((comb.depth for comb, part in self.fits if part.defect == defect), default=0.0)


def find_impacts(spectra: OrderSpectra, speed: Speed, machine: Machine) -> Impacts:
    """Parts are fitted only at a speed that can be trusted."""
    combs = find_combs(spectra, speed.hz if speed.exact else 0.0)
    unexplained = [comb for comb in combs if not _is_vanes_or_hum(comb, spectra, speed, machine)]
    low_hz = high_hz = speed.hz
    if speed.source is None:
        low_hz, high_hz = np.divide(machine.rpm_range, 60) if machine.rpm_range else ANY_PUMP_HZ
    low_hz, high_hz = _ORDERS[0] * low_hz, min(_ORDERS[1] * high_hz, THREE_LINES_HZ)
    suspects = [comb for comb in unexplained if low_hz < comb.hz < high_hz]
    # At a speed from faint lines, a whole order may be the vanes' or, by chance, a race's.
    doubtful = [c for c in suspects if speed.hz and is_synchronous(np.array(c.hz / speed.hz))]
    suspects = [comb for comb in suspects if comb not in doubtful]
    trusted = speed.source and not (speed.disagrees and machine.rpm)
    bearings = machine.bearings if trusted else ()
    fits = [
        (comb, Part(bearing, defect))
        for comb in unexplained
        for bearing in bearings
        for defect, order in zip(DEFECTS, bearing.defects, strict=True)
        if abs(comb.hz / (order * speed.hz) - 1) < _FIT and not _is_harmonic(comb, combs)
    ]
    races = [comb for comb, part in fits if part.defect != "ball"]
    fits = [
        (comb, part)
        for comb, part in fits
        if part.defect != "ball" or _is_ball(comb, part.bearing, races, spectra, speed.hz)
    ]
    # Until a whole record is held, regular impacts are too blurred to be taken out of it.
    settled = spectra.windows >= RECORD_WINDOWS
    impulsiveness = spectra.impulsiveness if settled else 1.0
    return Impacts(
        speed,
        combs,
        suspects,
        doubtful,
        fits,
        impulsiveness,
        _cage_depth(spectra, speed, bearings),
        settled,
    )


def are_sidebands(first: Comb, second: Comb, shaft_hz: float) -> bool:
    """Whether two combs lie whole turns apart, as those of impacts that swell once a turn do."""
    turns = round((first.hz - second.hz) / shaft_hz)
    return turns != 0 and abs(first.hz - second.hz - turns * shaft_hz) < _SIDEBAND * first.hz


def _cage_depth(spectra: OrderSpectra, speed: Speed, bearings: Sequence[BearingOrders]) -> float:
    """The RMS of the envelope's line at a given bearing's cage rate, or else at any bearing's."""
    if speed.source is None:
        return 0.0
    pulses, orders = spectra.pulses, spectra.pulses.hz / speed.hz
    spans, least_db = [_CAGE_ORDERS], _CAGE_DB
    if bearings:  # so few places are tried that a fainter line will do
        spans = [(bearing.cage * (1 - _FIT), bearing.cage * (1 + _FIT)) for bearing in bearings]
        least_db /= 2
    near = (at for first, last in orders.searchsorted(spans).tolist() for at in range(first, last))
    lines = (float(pulses.rms[at].max()) for at in near if pulses.excess_db[at] > least_db)
    return max(lines, default=0.0)


def _is_vanes_or_hum(comb: Comb, spectra: OrderSpectra, speed: Speed, machine: Machine) -> bool:
    """Whether the vanes, at a speed that is not known exactly, or the mains explain a comb."""
    if speed.source and machine.vanes and not speed.exact:
        low, high = SPEED_RANGE if speed.source == "nameplate" else _ROUGHLY
        order = comb.hz / speed.hz / machine.vanes
        if low < order / max(round(order), 1) < high:
            return True
    if not on_mains(np.array([comb.hz]), 2)[0]:
        return False
    # Hum is steady, and an inner race that happens to be on the mains swells once a turn.
    wanted, pulses = comb.hz + speed.hz * np.array([0, -1, 1]), spectra.pulses
    there = pulses.apart_hz(wanted) < spectra.resolution_hz / 2 + _SIDEBAND * comb.hz
    line, *sidebands = pulses.rms[pulses.nearest(wanted)].max(axis=1) * there
    return not (speed.hz and min(sidebands) > _MODULATED * line)


def _is_harmonic(comb: Comb, combs: Sequence[Comb]) -> bool:
    """Whether it is only every second, third or later line of a deeper comb."""
    ratios = (comb.hz / other.hz for other in combs if other.depth > comb.depth)
    return any(
        abs(ratio / multiple - 1) < _SIDEBAND / 2 for ratio in ratios for multiple in range(2, 7)
    )


def _is_ball(
    comb: Comb, bearing: BearingOrders, races: Sequence[Comb], spectra: OrderSpectra, hz: float
) -> bool:
    """Whether a comb at the ball's rate is the ball's, with the shaft at `hz`.

    With eight balls, a race's sideband and a four-pole motor's hum both fall on that rate. Only a
    ball's impacts swell and fade with the cage.
    """
    if any(are_sidebands(comb, race, hz) and 2 * race.depth > comb.depth for race in races):
        return False
    cage_hz, harmonics = bearing.cage * hz, np.arange(1, 4)
    wanted = np.append(harmonics * cage_hz, np.add.outer(harmonics * comb.hz, [-cage_hz, cage_hz]))
    lines = spectra.pulses.only(spectra.pulses.rms.max(axis=1) > _CAGE_LINE)
    shown = lines.apart_hz(wanted) < spectra.resolution_hz / 2 + _CAGE_FIT * cage_hz
    return int(shown.sum()) >= 2
