"""Learning what a stopped pump feels of its neighbours, from the starts and stops that are seen."""

from __future__ import annotations

from collections import deque
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from pumpwatch.agent.sensing.contact import as_stopped
from pumpwatch.agent.sensing.footprints import Footprint
from pumpwatch.diagnosis.assessment import NORMAL, SENSOR_FAULT, Assessment

FAINT_MM_S = 1.0  # a good running pump has 1 to 3 mm/s, and passes on about a third of that
_STRETCH_WINDOWS = 6
_STRETCHES = 40  # two minutes, for a drive's slow ramp
_STEADY_DB = 2.0  # within a stretch; noise alone moves the floor by 1
_ON_THE_WAY = 0.2  # of a fall, from both its ends
_PASSING_WINDOWS = 2  # a step falls within only one
_SAME_SPEED = 0.97  # a share that slip explains
_MORE_FELT = 1.4  # 3 dB, for the neighbour's own duties and its beat with a third machine
_REASON = "the pump has stopped, and what is left is the vibration of other machines"
_ADVICE = "if the pump is running, check the sensor's mounting; then: pumpwatch baseline relearn"


@dataclass(frozen=True)
class Standstill:
    """What is known of this pump's stops. It is kept across restarts."""

    unit: str | None
    running: Footprint
    """The pump just before its last coast-down, or just after a start."""
    felt: Footprint
    """The most that has been left after a coast-down, or was there before a start."""

    def explains(self, now: Footprint, *, stopped: bool, faint: bool, slower: bool) -> bool:
        """Whether the stopped pump feels this.

        While it runs, only what has been felt before is a stop. Once it has `stopped`, anything
        quieter is too, and so is a `faint` neighbour that starts.
        """
        share = now.velocity / self.felt.velocity
        quiet = (stopped and faint) or (share < _MORE_FELT and (stopped or share > 1 / _MORE_FELT))
        return quiet and now.may_be_left_of(self.running, self.felt, slower=slower)


class FalseRun(NamedTuple):
    """The pump has started, so what was taken for its running until now was another machine."""

    rms: float
    """The level of that other machine."""
    certain: bool
    """The run-up was seen on top of it. If not, it was faint, and the pump is far louder."""


@dataclass(frozen=True)
class _Stretch:
    """Three seconds."""

    windows: list[Footprint]
    mean: Footprint
    rms: float
    rpm: float | None
    steady: bool
    running: bool
    sound: bool
    """No window had a finding."""
    usual: bool
    """A baseline took some of it for the running pump."""
    faint: bool
    rough: bool

    @classmethod
    def of(cls, seen: list[tuple[Footprint, Assessment]]) -> _Stretch:
        windows, assessments = [each[0] for each in seen], [each[1] for each in seen]
        floors_db = [window.floor_db for window in windows]
        return cls(
            windows,
            Footprint.mean(windows),
            sum(each.level.rms for each in assessments) / len(seen),
            assessments[-1].rpm,
            steady=max(floors_db) - min(floors_db) < _STEADY_DB,
            running=all(each.running for each in assessments),
            sound=all(each.severity == "ok" for each in assessments),
            usual=any(each.verdict == NORMAL for each in assessments),
            faint=all(map(is_faint, assessments)),
            rough=any(each.level.rough for each in assessments),
        )


def is_faint(assessment: Assessment) -> bool:
    """Whether the window is so quiet that it may be only a neighbour's vibration."""
    velocity_mm_s = assessment.level.velocity_mm_s
    return velocity_mm_s is not None and velocity_mm_s < FAINT_MM_S


class StandstillDetector:
    """Follows the steady stretches of one source, and what lies between them."""

    def __init__(self, known: Standstill | None) -> None:
        self.known = known
        self.false_run: FalseRun | None = None
        """Set by the latest window, if that completed such a start."""
        self.started_from_rms: float | None = None
        """The level before the run-up, if the latest window completed any start."""
        self._stopped = True  # the pump may have stopped while the agent was not running
        self._seen: list[tuple[Footprint, Assessment]] = []
        self._stretches: deque[_Stretch] = deque(maxlen=_STRETCHES)
        self._unit = known.unit if known else None
        self._last_run: _Stretch | None = None
        self._fixed_speed = False

    def follow(self, assessment: Assessment, *, fixed_speed: bool, in_doubt: bool) -> Assessment:
        """The assessment, made `stopped` if the window is what the stopped pump feels.

        `in_doubt` says that what has been taken for the pump so far may be only a neighbour.
        """
        measurement, self.false_run, self.started_from_rms = assessment.measurement, None, None
        self._fixed_speed = fixed_speed
        if measurement is None or assessment.verdict == SENSOR_FAULT:
            return assessment
        if measurement.unit != self._unit:
            self._unit, self.known, self._last_run = measurement.unit, None, None
            self._seen.clear()
            self._stretches.clear()
        now = Footprint.of(measurement.power)
        self._stopped |= assessment.basis == "stopped"
        if (
            self.known
            and assessment.basis != "stopped"
            and assessment.verdict != NORMAL
            and not assessment.level.rough
            and self.known.explains(
                now, stopped=self._stopped, faint=is_faint(assessment), slower=not fixed_speed
            )
        ):
            assessment, self._stopped = as_stopped(assessment, _REASON, _ADVICE), True
        self._seen.append((now, assessment))
        if len(self._seen) == _STRETCH_WINDOWS:
            stretch, self._seen = _Stretch.of(self._seen), []
            if stretch.steady:
                self._settle(stretch, in_doubt)
            self._stretches.append(stretch)
        return assessment

    def _settle(self, now: _Stretch, in_doubt: bool) -> None:
        """Look back from a steady stretch for the start or the coast-down that led to it."""
        if now.running:
            self._stopped = False
        steady = [each for each in reversed(self._stretches) if each.steady] or [now]
        floors_db = [each.mean.floor_db for each in steady]
        loudest, quietest = (
            next(each for each in steady if abs(each.mean.floor_db - end_db) < _STEADY_DB / 2)
            for end_db in (max(floors_db), min(floors_db))
        )
        if loudest.running and not now.usual and self._may_be_left(now, loudest):
            faded = now.faint and loudest.sound and self._faded(loudest, now)
            if faded or self._swept(loudest, now):
                self._learn(loudest, now)
                self._stopped = True
        elif now.running:
            self._look_for_start(now, quietest, in_doubt)
        if now.running and not self._stopped:
            self._last_run = now

    def _look_for_start(self, now: _Stretch, before: _Stretch, in_doubt: bool) -> None:
        swept = self._may_be_left(before, now) and self._swept(now, before)
        self.started_from_rms = before.rms if swept else None
        mistaken = before if swept and before.running else None
        if in_doubt and not mistaken:  # at a changeover, the neighbour may have stopped first
            faint = (
                each for each in (before, self._last_run) if each and each.running and each.faint
            )
            mistaken = next((each for each in faint if self._may_be_left(each, now)), None)
        if mistaken:
            self.false_run = FalseRun(mistaken.rms, certain=swept and mistaken is before)
        if mistaken or swept:
            self._learn(now, mistaken or before)

    def _may_be_left(self, quiet: _Stretch, loud: _Stretch) -> bool:
        """Whether `quiet` may be what remains of `loud` when the pump stops."""
        if not quiet.running:
            return not quiet.rough and quiet.mean.is_far_below(loud.mean)
        no_slower = quiet.rpm and loud.rpm and quiet.rpm > _SAME_SPEED * loud.rpm
        felt = self.known.felt if self.known else None
        slower = not (self._fixed_speed or no_slower)
        return not quiet.rough and quiet.mean.may_be_left_of(loud.mean, felt, slower=slower)

    def _between(self, one: _Stretch, other: _Stretch) -> list[Footprint]:
        """The windows since the earlier of two stretches. The later is the newest, not yet kept."""
        stretches = list(self._stretches)
        first = next(i for i, each in enumerate(stretches) if each is one or each is other)
        return [window for stretch in stretches[first + 1 :] for window in stretch.windows]

    def _swept(self, loud: _Stretch, quiet: _Stretch) -> bool:
        """Whether the shaft's lines were seen to pass through the lower speeds."""
        between = self._between(loud, quiet)
        return (
            sum(each.sweeps_between(loud.mean, quiet.mean) for each in between) >= _PASSING_WINDOWS
        )

    def _faded(self, loud: _Stretch, quiet: _Stretch) -> bool:
        """Whether the level came down by degrees, as it does not when a sensor comes loose."""
        margin_db = _ON_THE_WAY * (loud.mean.floor_db - quiet.mean.floor_db)
        low_db, high_db = quiet.mean.floor_db + margin_db, loud.mean.floor_db - margin_db
        floors_db = [each.floor_db for each in self._between(loud, quiet)]
        return any(high_db > first > second > low_db for first, second in pairwise(floors_db))

    def _learn(self, running: _Stretch, resting: _Stretch) -> None:
        """Take in a start or a stop. What is known is replaced, and so saved, only by news."""
        self._stretches.clear()
        known = self.known
        if known is None:
            self.known = Standstill(self._unit, running.mean, resting.mean)
            return
        alike = _within(running.mean, known.running) and _within(known.running, running.mean)
        # A faulty pump is loud, and must not pass for stopped once it has been repaired.
        kept = alike or not (running.sound or self.false_run)
        run = known.running if kept else running.mean
        felt = known.felt if _within(resting.mean, known.felt) else resting.mean.joined(known.felt)
        if run is not known.running or felt is not known.felt:
            self.known = Standstill(self._unit, run, felt)


def _within(now: Footprint, known: Footprint) -> bool:
    """Whether `now` is no louder than `known` and has no other lines."""
    return now.velocity < _MORE_FELT * known.velocity and not now.has_lines_beyond(known)
