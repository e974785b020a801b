"""Is the sensor seeing, and is the pump running steadily? Only then is a window judged."""

from dataclasses import dataclass
from statistics import NormalDist
from typing import Literal

import numpy as np

from pumpwatch.diagnosis.baseline.model import Baseline
from pumpwatch.diagnosis.baseline.speeds import PAST_LEARNED
from pumpwatch.diagnosis.machine import Machine
from pumpwatch.diagnosis.measure.measurement import Measurement
from pumpwatch.diagnosis.models import Models
from pumpwatch.window import Floats

# A standing pump shows the sensor's noise and its neighbours: a few mg, and a fraction of the
# 1 to 3 mm/s of a good running one.
_STILL_G, _STILL_MM_S = 0.015, 0.3
_SURELY_RUNNING_MM_S = 1.0
STOPPED_SHARE = 0.25  # of the quietest level known from running; half speed, by the square law
_FLOOR = 0.1 / STOPPED_SHARE
_BESIDE_HUM = 0.2  # with no scale to go by, the RMS beside the hum that is only noise, as a share
_FLAT, _STUCK = 0.98, 0.05  # shares of the window on one value
_CLIPPED = 0.005  # a few clipped impacts change no level that is judged
_VIOLENT_G = 5.0  # RMS; ten times a rough pump
_LOUDER = 1.4  # 3 dB over the loudest healthy duty
_BOTH_RAILS_CREST = 2.5  # a signal cut on one side only keeps its peaks on the other
_TONE_ALLOWANCE = 1.5  # a tone that is cut as often as Gaussian noise is this much smaller
_RAMP_DB, _DRIFT_DB = 8.0, 0.3  # through one window, and from one to the next

State = Literal[
    "running", "flat", "stuck", "clipping", "violent", "stopped", "hum", "starting", "stopping"
]


def running_floor(healthy_rms: Floats, rpms: Floats) -> Floats:
    """A `quietest_rms` for each of some windows that are not learned yet.

    A tenth of their usual level at the window's speed is a stop. One with no speed (NaN) may be
    as slow as the slowest.
    """
    shares = np.ones(len(rpms)) if np.isnan(healthy_rms * rpms).all() else rpms**2
    usual = np.nanquantile(healthy_rms / shares, 0.75)
    return np.asarray(np.nan_to_num(shares, nan=float(np.nanmin(shares))) * usual * _FLOOR)


@dataclass
class Activity:
    """Follows one source from window to window."""

    machine: Machine
    baseline: Baseline | None = None
    models: Models | None = None
    quietest_rms: float | None = None
    """The lowest level known from running, in the windows' unit. A baseline sets it by speed."""
    _slowness: float = 1.0
    _state: State = "running"
    _previous_db: float | None = None
    _previous_change_db: float = 0.0

    def follow(self, measurement: Measurement) -> State:
        self._expect(measurement)
        level_db = float(measurement.quarters_db.sum()) / 4
        change_db = 0.0 if self._previous_db is None else level_db - self._previous_db
        self._state = self._blind_or_still(measurement) or self._motion(measurement, change_db)
        self._previous_db, self._previous_change_db = level_db, change_db
        return self._state

    def _expect(self, measurement: Measurement) -> None:
        """Lower what counts as running to suit the speed at which a shaft is seen to turn.

        A neighbour at full speed lowers nothing, so the standing pump that feels it is stopped.
        """
        speed, rest = measurement.speed, measurement.remainder
        seen = speed.source in ("measured", "received") and not rest.hum
        lines = speed.exact and not speed.faint
        rpm = speed.rpm if seen and (lines or not rest.white) else None
        full_rpm = max(self.machine.speeds_rpm, default=None)
        if full_rpm is None and rpm is None and self.baseline and speed.exact and not rest.hum:
            # No speed was given, so the likeliest is held against the baseline's own shaft line.
            rpm, full_rpm = 60 * speed.hz, self.baseline.slowest_shaft_line_rpm
        self._slowness = self._share_left(rpm, full_rpm)
        if baseline := self.baseline:
            quietest = baseline.quietest_rms_at(rpm)
            if self.models:  # a fault such as running dry is quieter than health, and no stop
                quietest = min(quietest, self.models.quietest_rms(quietest))
            slowest_rpm = baseline.speeds[0].low_rpm if baseline.speeds else full_rpm
            self.quietest_rms = quietest * self._share_left(rpm, slowest_rpm)

    def _share_left(self, rpm: float | None, from_rpm: float | None) -> float:
        """Of the level, after slowing down. With no drive, a slow shaft may be a neighbour's."""
        if not (rpm and from_rpm and rpm * PAST_LEARNED < from_rpm):
            return 1.0
        return float((rpm / from_rpm) ** (2 if self.machine.rpm_range else 1.5))

    def _blind_or_still(self, measurement: Measurement) -> State | None:
        level, rest = measurement.level, measurement.remainder
        if measurement.integrity.stuck > _FLAT or level.rms == 0:
            return "flat"
        # Before the other sensor checks, which the few codes of stillness would trip.
        if not level.rough:
            if self._still(level.rms, level.velocity_mm_s, white=rest.white and not rest.hum):
                return "stopped"
            if rest.hum and self._still_without_hum(measurement):
                return "hum"
        # Slow shaking rests on a rail for long too, but comes back to it again and again.
        if measurement.integrity.clipped > max(_CLIPPED, 2 * measurement.integrity.stuck):
            return "violent" if self._violent(measurement) else "clipping"
        return "stuck" if measurement.integrity.stuck > _STUCK else None

    def _still(self, rms: float, velocity_mm_s: float | None, *, white: bool) -> bool:
        """Whether a signal is too faint for a running pump. White noise is the converter's own."""
        faint = rms < _STILL_G * self._slowness or white
        if faint and velocity_mm_s is not None and velocity_mm_s < _STILL_MM_S * self._slowness:
            return True
        return self._below(rms, STOPPED_SHARE) and (velocity_mm_s or 0) < _SURELY_RUNNING_MM_S

    def _still_without_hum(self, measurement: Measurement) -> bool:
        rest = measurement.remainder
        if rest.velocity_mm_s is None and self.quietest_rms is None:
            return rest.white and rest.rms < _BESIDE_HUM * measurement.level.rms
        return self._still(rest.rms, rest.velocity_mm_s, white=rest.white)

    def _violent(self, measurement: Measurement) -> bool:
        """Whether it clips because the pump is rough, and not because the range is small."""
        level = measurement.level
        rms = level.rms
        if level.crest < _BOTH_RAILS_CREST:  # the share cut off tells how large it really was
            beyond = NormalDist().inv_cdf(1 - min(measurement.integrity.clipped, 0.99) / 2)
            rms = max(rms, level.peak / beyond / _TONE_ALLOWANCE)
        return bool(
            level.rough
            or (measurement.unit == "g" and rms > _VIOLENT_G)
            or (self.baseline is not None and rms > _LOUDER * self.baseline.levels_rms.max())
        )

    def _motion(self, measurement: Measurement, change_db: float) -> State:
        if measurement.level.rough:  # whatever the pump is doing, it shakes too much
            return "running"
        steps_db = measurement.quarters_db[1:] - measurement.quarters_db[:-1]
        at_rest = self._state in ("stopped", "hum", "starting")
        # A burst or a knock also sweeps through the window, but from running level upwards.
        from_quiet = (
            self.quietest_rms is None
            or 10 ** (measurement.quarters_db.min() / 20) < self.quietest_rms / 2
        )
        if from_quiet and abs(steps_db.sum()) > _RAMP_DB:
            # A level that swings also rises this fast, but not from a stop.
            swinging = self.quietest_rms is None and self._state in ("running", "stopping")
            if (steps_db > 0).all() and (self._previous_db is None or not swinging):
                return "starting"
            if (steps_db < 0).all() and change_db <= 0:
                return "stopping"
        subdued = self._below(measurement.level.rms, 0.7)
        rising = change_db > _DRIFT_DB and (subdued or steps_db.sum() > _DRIFT_DB)
        if at_rest and rising:
            return "starting"
        # A steady low level dips by chance too, but seldom three times on end.
        falling = max(self._previous_change_db, change_db, float(steps_db.sum())) < -_DRIFT_DB
        return "stopping" if subdued and falling else "running"

    def _below(self, rms: float, share: float) -> bool:
        return self.quietest_rms is not None and rms < share * self.quietest_rms
