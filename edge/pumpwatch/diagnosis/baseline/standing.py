"""The regular impacts that were there while the baseline was learned."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pumpwatch.diagnosis.container import Container
from pumpwatch.diagnosis.measure.combs import HIGHEST_HZ, Comb
from pumpwatch.diagnosis.measure.measurement import Measurement
from pumpwatch.dsp.envelope import CARRIERS, ENVELOPE_BINS
from pumpwatch.dsp.peaks import noise_ceiling_db
from pumpwatch.dsp.spectrum import decibels, prominence
from pumpwatch.window import Floats

_STEP = 0.005  # of a rate or an order, from one place on the logarithmic scale to the next
_PLACES = round(math.log(HIGHEST_HZ) / _STEP) + 3
_NEAR = 2  # places to each side, for slip
_CLEAR_DEPTH = 0.4
# A comb that keeps its rate in this share of the windows, at speeds this far apart, is foreign.
_STEADY_SHARE, _SPEEDS_APART = 0.25, 1.08
_BY_ORDER, _BY_HZ, _SEEN, _FASTEST, _SLOWEST = range(5)


@dataclass(frozen=True, eq=False)
class StandingCombs:
    table: Floats
    """[5, place]: the greatest depth by order and by Hz; then, for clear combs by Hz, how often
    they were seen, the highest speed, and the inverse of the lowest."""
    windows: int

    @classmethod
    def empty(cls) -> "StandingCombs":
        return cls(np.zeros((5, _PLACES), np.float32), 0)

    def plus(self, measurement: Measurement) -> "StandingCombs":
        if not measurement.impacts.settled:
            return self
        table, rpm = self.table.copy(), measurement.impacts.speed.rpm
        for comb in measurement.impacts.combs:
            at = _place(comb.hz)
            table[_BY_HZ, at] = max(table[_BY_HZ, at], comb.depth)
            if rpm:
                order = _place(60 * comb.hz / rpm)
                table[_BY_ORDER, order] = max(table[_BY_ORDER, order], comb.depth)
            if rpm and comb.own_depth > _CLEAR_DEPTH:
                table[_SEEN, at] += 1
                table[_FASTEST:, at] = np.maximum(table[_FASTEST:, at], (rpm, 1 / rpm))
        return StandingCombs(table, self.windows + 1)

    def joined(self, other: "StandingCombs") -> "StandingCombs":
        table = np.maximum(self.table, other.table)
        table[_SEEN] = self.table[_SEEN] + other.table[_SEEN]
        return StandingCombs(table, self.windows + other.windows)

    def usual_depth(self, comb: Comb, rpm: float | None) -> float:
        """The greatest depth that was seen at the comb's rate or at its order."""
        by_order = self.table[_BY_ORDER, _around(60 * comb.hz / rpm)].max() if rpm else 0
        return float(max(self.table[_BY_HZ, _around(comb.hz)].max(), by_order))

    def is_foreign(self, comb: Comb) -> bool:
        """Whether it kept its rate while the pump changed speed, which no bearing of it can."""
        return self._is_foreign_at(_place(comb.hz))

    def with_foreign_of(self, earlier: "StandingCombs") -> "StandingCombs":
        """With the combs that `earlier` showed to be foreign still counted as that.

        Learning at one speed, or while the other machine rests, could not show that again.
        """
        table = self.table.copy()
        for place in np.flatnonzero(earlier.table[_SEEN]).tolist():
            if any(map(earlier._is_foreign_at, (place - 1, place, place + 1))):
                kept = earlier.table[_SEEN:, place] * (self.windows / earlier.windows, 1, 1)
                table[_SEEN:, place] = np.maximum(table[_SEEN:, place], kept)
        return StandingCombs(table, self.windows)

    def _is_foreign_at(self, place: int) -> bool:
        near = self.table[:, max(place - 1, 0) : place + 2]
        apart = near[_FASTEST].max() * near[_SLOWEST].max()
        return bool(near[_SEEN].sum() > _STEADY_SHARE * self.windows and apart > _SPEEDS_APART)

    def members(self) -> dict[str, NDArray[Any]]:
        return {"standing": self.table, "standing_windows": np.array([self.windows])}

    @classmethod
    def read(cls, container: Container) -> "StandingCombs":
        """Format 1 held the envelope spectrum, whose lines have no depth: any counts as usual."""
        if container.manifest["version"] > 1:
            windows = int(container.array("standing_windows", 1)[0])
            return cls(container.array("standing", 5, _PLACES), windows)
        if "lines_db.npy" in container.members:
            lines = container.array("lines_db", CARRIERS, ENVELOPE_BINS) > 0
        else:
            ratios = prominence(container.array("envelope", CARRIERS, ENVELOPE_BINS))
            lines = decibels(ratios) > noise_ceiling_db(max(container.manifest["windows"], 1))
        standing = cls.empty()
        for hz in np.flatnonzero(np.any(lines[:, : int(HIGHEST_HZ)], axis=0)).tolist():
            standing.table[_BY_HZ, _place(hz)] = 1.0
        return standing


def _place(value: float) -> int:
    return min(round(math.log(max(value, 1)) / _STEP), _PLACES - 1)


def _around(value: float) -> slice:
    return slice(max(_place(value) - _NEAR, 0), _place(value) + _NEAR + 1)
