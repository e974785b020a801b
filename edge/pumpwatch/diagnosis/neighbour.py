"""The impacts that the stopped pump felt, and what is left of a running window without them.

Depth is a share of a band's power, to which the running pump adds. So impacts are compared by
their strength: the depth times that power.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from pumpwatch.diagnosis.assessment import Remark
from pumpwatch.diagnosis.measure.combs import Comb
from pumpwatch.diagnosis.measure.features import columns_of
from pumpwatch.diagnosis.measure.impacts import (
    FAINT_DEPTH,
    FAINT_IMPULSIVENESS,
    Impacts,
    are_sidebands,
)
from pumpwatch.diagnosis.measure.measurement import Measurement
from pumpwatch.dsp.envelope import carrier_power
from pumpwatch.dsp.spectrum import BAND_KNOTS_HZ, TINY, band_powers, decibels
from pumpwatch.dsp.velocity import velocity_mm_s
from pumpwatch.window import Floats, Samples

_SAME_RATE = 0.01  # a motor's slip moves this much with its load
# 1.5 times the amplitude. The pump's noise outside the band that rings adds up to 1.9 by itself.
_STRONGER = 1.5**2
_LOW = BAND_KNOTS_HZ[2:] < 1000  # the bands of the shaft and the flow, to which impacts add little
_LOUDER_FROM = 0.75  # a quarter of those show a pump that adds little velocity
_HIDDEN = 1 / 3  # of a comb's depth; its sidebands line up by chance into combs of up to 0.3
_LEAST_LEFT = 1e-3  # of a band's power, so that its level stays finite
_BANDS = columns_of("band")
_ADVICE = "inspect the bearings of the machines nearby or, if none is running, this pump's"


@dataclass(frozen=True, eq=False)
class NeighbourImpacts:
    """Some seconds of what the stopped pump felt. Powers are in `unit` squared."""

    unit: str | None
    combs: Sequence[tuple[float, float]]
    """The rate in Hz and the strength of each, strongest first; none if all were faint."""
    irregular: float
    """The strength of the impacts that have no rate; 0 if they were faint."""
    bands: Floats
    """The spectrum, as `band_powers`."""
    velocity: float

    @classmethod
    def of(cls, latest: Measurement, power: Floats) -> "NeighbourImpacts":
        """`power` is the mean spectrum of the windows up to `latest`."""
        impacts, ringing = latest.impacts, carrier_power(power, bandwidth_hz=latest.bandwidth_hz)
        regular = any(comb.depth > FAINT_DEPTH for comb in impacts.combs)
        uneven = impacts.impulsiveness > FAINT_IMPULSIVENESS
        return cls(
            latest.unit,
            [(comb.hz, comb.depth * ringing) for comb in impacts.combs] if regular else [],
            _irregular_depth(latest) * ringing if uneven else 0.0,
            band_powers(power),
            velocity_mm_s(power),
        )

    def strength_at(self, hz: float) -> float:
        """Of the strongest comb at that rate; 0 for none."""
        near = (strength for rate_hz, strength in self.combs if abs(hz / rate_hz - 1) < _SAME_RATE)
        return max(near, default=0.0)

    def taken_from(self, now: Measurement) -> tuple[Measurement, Remark] | None:
        """The window less these impacts and their power in each band, and a remark on them.

        None if it does not hold them, or holds stronger ones at their rate.
        """
        if now.unit != self.unit or not self._pump_adds(now):
            return None
        impacts, ringing = now.impacts, carrier_power(now.power, bandwidth_hz=now.bandwidth_hz)
        judged = (*(comb for comb, _ in impacts.fits), *impacts.suspects, *impacts.doubtful)
        alike = (comb for comb in judged if self.strength_at(comb.hz))
        main = max(alike, key=lambda comb: comb.depth, default=None)
        irregular = _irregular_depth(now) * ringing
        irregular_felt = irregular < _STRONGER * self.irregular
        if main and self._felt(main, ringing):
            what, share = f"impacts at {main.hz:.0f} Hz", main.depth * ringing / self.combs[0][1]
            impacts = self._without(impacts, main, ringing)
        elif irregular_felt and impacts.impulsiveness > FAINT_IMPULSIVENESS:
            what, share = "irregular impacts", irregular / self.irregular
        else:
            return None
        if irregular_felt:
            impacts = replace(impacts, impulsiveness=1.0)
        # A faint comb may be at a felt rate by chance, and must not excuse all that was felt.
        bands = _STRONGER * min(_STRONGER * share, 1) * self.bands
        features = {hz: _quieter(row, bands) for hz, row in now.features.items()}
        reason = (
            f"{what} were also felt while this pump stood still, so they are a neighbour's; they "
            "would hide fainter damage in this pump"
        )
        return replace(now, impacts=impacts, features=features), Remark(reason, _ADVICE)

    def _pump_adds(self, now: Measurement) -> bool:
        """If it does not, the "stop" may have been this very running, with a broken contact."""
        if velocity_mm_s(now.power) ** 2 > _STRONGER * self.velocity**2:
            return True
        gains = band_powers(now.power)[_LOW] / (self.bands[_LOW] + TINY)
        return bool(np.quantile(gains, _LOUDER_FROM) > _STRONGER)

    def _felt(self, comb: Comb, ringing: float) -> bool:
        return comb.depth * ringing < _STRONGER * self.strength_at(comb.hz)

    def _without(self, impacts: Impacts, main: Comb, ringing: float) -> Impacts:
        """Less the combs that were felt, and what the fainter ones owe to the `main` one."""
        shaft_hz = impacts.speed.hz

        def own(combs: Iterable[Comb]) -> Iterator[Comb]:
            for comb in combs:
                if self._felt(comb, ringing) or comb.own_depth < _HIDDEN * main.depth:
                    continue
                if comb.depth > main.depth:
                    yield comb
                elif not (shaft_hz and are_sidebands(comb, main, shaft_hz)):
                    yield replace(comb, depth=comb.own_depth)

        fits = [(mine, part) for comb, part in impacts.fits for mine in own([comb])]
        return replace(
            impacts,
            suspects=[*own(impacts.suspects)],
            doubtful=[*own(impacts.doubtful)],
            fits=sorted(fits, key=lambda fit: -fit[0].depth),
        )


def _quieter(row: Samples, bands: Floats) -> Samples:
    """The features, with this power taken out of their band levels."""
    row, power = row.copy(), 10 ** (row[_BANDS] / 10)
    row[_BANDS] = decibels(np.maximum(power - bands, _LEAST_LEFT * power))
    return row


def _irregular_depth(measurement: Measurement) -> float:
    """Impulsiveness is a variance, of which noise has 1. This is the RMS of the rest."""
    return math.sqrt(max(measurement.impacts.impulsiveness - 1, 0))
