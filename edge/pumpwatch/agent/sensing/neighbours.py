"""Learning which impacts the pump feels while it stands still."""

import math

import numpy as np

from pumpwatch.diagnosis.measure.measurement import Measurement
from pumpwatch.diagnosis.neighbour import NeighbourImpacts
from pumpwatch.window import Floats

_BLOCK_WINDOWS = 12  # two blocks outlast the average, and so this pump's own impacts in it
_ALIKE = 1.4  # the greatest ratio of two sizes that are taken for the same


class ImpactListener:
    """Follows one source in blocks of six seconds. Two in a row must agree, so no knock counts."""

    def __init__(self, known: NeighbourImpacts | None) -> None:
        self.known = known
        self._powers: list[Floats] = []
        self._stopped = False
        self._earlier: NeighbourImpacts | None = None
        self._steady: NeighbourImpacts | None = None

    def follow(self, measurement: Measurement, *, stopped: bool) -> None:
        if stopped != self._stopped:
            self._powers, self._earlier, self._stopped = [], None, stopped
        self._powers.append(measurement.power)
        if len(self._powers) < _BLOCK_WINDOWS:
            return
        now = NeighbourImpacts.of(measurement, np.mean(self._powers, axis=0))
        if self._earlier and _agree(now, self._earlier):
            self._steady = now
            if stopped:
                self._learn(now)
        self._powers, self._earlier = [], now

    def started_from(self, rms: float) -> None:
        """The pump has started, so the last steady blocks were a stop if they had this level."""
        if self._steady and _alike(math.sqrt(self._steady.bands.sum()), rms):
            self._learn(self._steady)

    def _learn(self, now: NeighbourImpacts) -> None:
        """A neighbour that runs without impacts has been repaired. A quiet stop shows nothing."""
        if now.combs or now.irregular:
            self.known = now
        elif self.known and _ALIKE * now.velocity > self.known.velocity:
            self.known = None


def _agree(now: NeighbourImpacts, earlier: NeighbourImpacts) -> bool:
    """Whether their power is alike, and so are their strongest impacts."""
    if not _alike(float(now.bands.sum()), float(earlier.bands.sum())):
        return False
    if now.combs:
        hz, strength = now.combs[0]
        return _alike(strength, earlier.strength_at(hz))
    return not earlier.combs and _alike(now.irregular, earlier.irregular)


def _alike(one: float, other: float) -> bool:
    return max(one, other) <= _ALIKE * min(one, other)
