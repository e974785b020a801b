"""Shaft speed: found within a range, or checked against a nameplate or a tachometer."""

import math
from typing import NamedTuple

import numpy as np

from pumpwatch.diagnosis.assessment import SpeedSource
from pumpwatch.diagnosis.machine import RPM_RANGE, SPEED_RANGE, Machine, is_about
from pumpwatch.diagnosis.measure.orders import OrderSpectra
from pumpwatch.diagnosis.measure.records import RECORD_WINDOWS
from pumpwatch.diagnosis.measure.speed_search import candidate_speeds
from pumpwatch.dsp.spectrum import FREQUENCIES_HZ
from pumpwatch.window import Floats

ANY_PUMP_HZ = (8.0, 62.0)  # from a six-pole motor at half speed to a two-pole one on 60 Hz
# Noise alone seldom reaches the first score plus the second over the root of the windows held.
_FOUND, _FOUND_EARLY = 2.0, 3.0
_EXACT = 8.0  # a score that takes several strong lines
_PAST_RANGE = (0.95, 1.02)  # a range is given in set points, and a loaded motor slips below them
_FOLLOWING, _SAME_SPEED = 1.3, 0.01  # a speed that carries on from the last is preferred so much
_WRONG_BY = (0.38, 1.6)  # a drive's range and a wrong nameplate, short of twice the speed
_PLAINLY, _ABSENT = 6.0, 0.5  # the score elsewhere, and the share of it left at the speed given
_SLIP_COST = 8.0  # the share of its score that a speed loses, per share away from that given
_SHAFT_SHARE = 0.3  # of the largest line's velocity; misalignment leaves the shaft's own this much


class Speed(NamedTuple):
    hz: float
    source: SpeedSource | None
    """None if it was not found: `hz` is then only the likeliest speed, or 0."""
    disagrees: bool = False
    """The shaft is plainly not at the speed that was given or received."""
    exact: bool = False
    """So many strong harmonics bear it out that a line on one of them is surely the shaft's."""
    faint: bool = False
    """It was received, and so is exact, but the signal has no strong harmonics of it."""

    @property
    def rpm(self) -> float | None:
        return 60 * self.hz if self.source else None


class SpeedTracker:
    """Takes the averaged spectra of one source in order."""

    def __init__(self, machine: Machine) -> None:
        self._machine = machine
        self._last_hz = 0.0

    def follow(self, spectra: OrderSpectra, received_rpm: float | None = None) -> Speed:
        """A received speed that cannot be true is set aside, and the result `disagrees`."""
        machine = self._machine
        if received_rpm is None:
            return self._unaided(spectra)
        top_rpm = machine.rpm_range[1] if machine.rpm_range else RPM_RANGE[1]
        if not RPM_RANGE[0] <= received_rpm <= top_rpm * SPEED_RANGE[1] ** 2:
            return self._unaided(spectra)._replace(disagrees=True)
        speed = self._near(spectra, received_rpm / 60, "received")
        if speed.disagrees or (machine.rpm_range and speed.hz == received_rpm / 60):
            # Far outside a wrong speed's surroundings, only a search of the range finds the shaft.
            unaided = self._unaided(spectra)
            wrong = unaided.source == "measured" and not is_about(unaided.hz, received_rpm / 60)
            if speed.disagrees or wrong:
                return unaided._replace(disagrees=True)
        exact = speed.exact or speed.source == "received"
        return speed._replace(source="received", exact=exact, faint=not speed.exact)

    def _unaided(self, spectra: OrderSpectra) -> Speed:
        machine = self._machine
        if machine.rpm:
            return self._near(spectra, machine.rpm / 60, "nameplate")
        if machine.rpm_range is None:  # over so wide a range the best is too often a harmonic
            hz, score, _ = candidate_speeds(spectra, *ANY_PUMP_HZ, ()).best()
            return Speed(hz if score > _least_score(spectra) else 0.0, None, exact=score > _EXACT)
        low_hz, high_hz = np.multiply(machine.rpm_range, _PAST_RANGE) / 60
        candidates = candidate_speeds(spectra, low_hz, high_hz, machine.bearings)
        expected_hz = self._last_hz * (spectra.change or 0)
        following = np.abs(candidates.hz - expected_hz) < _SAME_SPEED * expected_hz
        hz, score, clear = candidates.weighted(np.where(following, _FOLLOWING, 1)).best()
        found = clear and score > _least_score(spectra)
        self._last_hz = hz if found and spectra.windows >= RECORD_WINDOWS else 0.0
        return Speed(
            hz if score > _least_score(spectra) else 0.0,
            "measured" if found else None,
            exact=score > _EXACT,
        )

    def _near(self, spectra: OrderSpectra, given_hz: float, source: SpeedSource) -> Speed:
        """The given speed, refined where the shaft shows, unless that is plainly elsewhere."""
        low_hz, high_hz = np.multiply(_WRONG_BY, given_hz)
        candidates = candidate_speeds(spectra, low_hz, high_hz, self._machine.bearings)
        near = candidates.within(SPEED_RANGE[0] * given_hz, SPEED_RANGE[1] * given_hz)
        hz, score, clear = candidates.best()
        # At half the speed given, as with twice the poles, even harmonics also fit that given.
        absent = near.best().own_score < _ABSENT * score or is_about(2 * hz, given_hz)
        if clear and score > _PLAINLY and absent:
            return Speed(hz, "measured", disagrees=True, exact=score > _EXACT)
        hz, score, _ = near.weighted(1 - _SLIP_COST * np.abs(near.hz / given_hz - 1)).best()
        return (
            Speed(hz, "measured", exact=score > _EXACT)
            if score > _least_score(spectra)
            else Speed(given_hz, source)
        )


def shaft_line_hz(power: Floats) -> float:
    """The lowest frequency that a pump's shaft could have at which the velocity is large."""
    possible = (ANY_PUMP_HZ[0] <= FREQUENCIES_HZ) & (ANY_PUMP_HZ[1] >= FREQUENCIES_HZ)
    hz = FREQUENCIES_HZ[possible]
    velocity = np.sqrt(power[possible]) / hz
    return float(hz[np.argmax(velocity >= _SHAFT_SHARE * velocity.max())])


def _least_score(spectra: OrderSpectra) -> float:
    return _FOUND + _FOUND_EARLY / math.sqrt(spectra.windows)
