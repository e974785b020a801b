"""A sudden, lasting fall of the vibration, as when a pump runs dry or its sensor works loose.

Both take away the flow noise in the upper bands. That is measured against the quietest duty at the
present speed, so neither a learned duty nor a change of speed is a fall. Running in is too slow.
"""

from collections import deque
from statistics import median

import numpy as np

from pumpwatch.diagnosis.assessment import Finding, Remark
from pumpwatch.diagnosis.baseline.levels import NARROW, levels_of
from pumpwatch.diagnosis.baseline.model import Baseline
from pumpwatch.diagnosis.baseline.speeds import PAST_LEARNED
from pumpwatch.diagnosis.detectors.activity import State
from pumpwatch.diagnosis.measure.measurement import Measurement
from pumpwatch.diagnosis.measure.speed import Speed

_FALL_DB, _STILL_DOWN_DB = 7.0, 4.0  # to less than half, and what holds the warning afterwards
_BEFORE_WINDOWS = 8  # against their median, a fall that takes over two seconds is not sudden
_LASTING_WINDOWS = 6  # longer than the measured speed lags behind a change
_HEALTH = 0.7  # a warning, whatever its size: a fall alone never drops the relay


class SuddenFall:
    """Follows one source from window to window."""

    def __init__(self, baseline: Baseline) -> None:
        self._baseline = baseline
        self.forget()

    def forget(self) -> None:
        self._before: deque[tuple[float, Speed]] = deque(maxlen=_BEFORE_WINDOWS)
        self._from_db = 0.0
        self._low_windows = self._coasting_windows = 0

    @property
    def standing_from_db(self) -> float | None:
        """The level from which it fell, while the warning stands."""
        return self._from_db if self._low_windows >= _LASTING_WINDOWS else None

    def resume(self, from_db: float) -> None:
        """Carry on with a warning that stood before a restart."""
        self._from_db, self._low_windows = from_db, _LASTING_WINDOWS

    def pause(self, state: State) -> None:
        """Note a window that was not judged. What follows a coast-down or a stop is no fall."""
        self._coasting_windows += state == "stopping"  # a step can look like one such window
        stop = state in ("stopped", "hum", "starting") or self._coasting_windows > 1
        if stop and self._low_windows < _LASTING_WINDOWS:
            self.forget()

    def __call__(self, measurement: Measurement) -> list[Finding]:
        """A warning from when a fall has lasted until the level comes back."""
        self._coasting_windows = 0
        if not self._baseline.covers(measurement.rpm):
            self.pause("stopped")
            return []
        level_db = self._over_quietest_db(measurement)
        if self._low_windows < _LASTING_WINDOWS and not self._at_the_same_speed(measurement.speed):
            self._low_windows = 0
        elif self._low_windows:
            low = level_db < self._from_db - _STILL_DOWN_DB
            self._low_windows = self._low_windows + 1 if low else 0
        else:
            self._from_db = min(median(level for level, _ in self._before), 0)
            self._low_windows = int(level_db < self._from_db - _FALL_DB)
        if not self._low_windows:
            self._before.append((level_db, measurement.speed))
        if self._low_windows < _LASTING_WINDOWS:
            return []
        remark = Remark(
            f"the vibration fell suddenly and is still {self._from_db - level_db:.0f} dB down, as "
            "from dry running or a loose sensor",
            "check at once that the pump has flow, then that the sensor is tight",
        )
        return [
            Finding(
                "baseline", "pump", level_db, "dB", _HEALTH, remarks=(remark,), sudden_fall=True
            )
        ]

    def _over_quietest_db(self, measurement: Measurement) -> float:
        baseline = self._baseline
        usual = baseline.expected(measurement.rpm).of(baseline.levels_db)
        changes = (levels_of(measurement.features[baseline.bandwidth_hz]) - usual)[:, NARROW]
        known = np.count_nonzero(np.isfinite(changes[0]))  # the bands beyond are missing
        upper = changes[:, known // 3 : known]
        return float(upper.sum(axis=1).max() / upper.shape[1])

    def _at_the_same_speed(self, speed: Speed) -> bool:
        """As far as can be told: a shaft line that has gone may have moved."""
        if not self._before:
            return False
        before = self._before[0][1]
        lost = before.source == "measured" and speed.source in (None, "nameplate")
        return not lost and before.hz / PAST_LEARNED <= speed.hz <= before.hz * PAST_LEARNED
