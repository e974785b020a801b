"""Choosing which waveforms to keep."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime

import numpy as np

from pumpwatch.agent.captures.label_targets import windows_meant
from pumpwatch.agent.sensing.standstill import is_faint
from pumpwatch.agent.storage.captures import Capture, Kind, list_captures
from pumpwatch.agent.storage.schema import Event
from pumpwatch.agent.storage.store import Store
from pumpwatch.diagnosis.assessment import NO_FINDING, NORMAL, Assessment
from pumpwatch.diagnosis.machine import Machine
from pumpwatch.errors import PumpwatchError
from pumpwatch.recordings.wav import wav_bytes
from pumpwatch.settings.agent import StorageSettings
from pumpwatch.window import RATE_HZ, WINDOW_S, Window

_EVENT_WINDOWS = 20  # each of before, during and after: 400 kB
_ROUTINE_WINDOWS = 8
_EARLY_GROWTH = 1.5  # five healthy captures in the first minute, and hourly after three hours
EVENTS_A_DAY = 8  # 10 MB; more than that is a warning that comes and goes, wearing the card


@dataclass(frozen=True)
class _Frame:
    window: Window
    time_s: float
    verdict: str
    severity: str
    rpm: float | None
    baseline: str
    steady: bool
    healthy: bool


@dataclass(frozen=True)
class _Aftermath:
    event_id: int
    part: str
    frames: list[_Frame] = field(default_factory=list)


class Capturer:
    def __init__(self, store: Store, settings: StorageSettings, machine: Machine) -> None:
        self.settings, self.machine = settings, machine
        self.baseline = ""
        """The one that judges, as `Capture.baseline` names it."""
        self._store = store
        self._recent: deque[_Frame] = deque(maxlen=_EVENT_WINDOWS)
        self._before_onset: list[_Frame] = []
        self._since_onset = 0
        self._aftermath: _Aftermath | None = None
        self._since_routine_s = 0.0
        self._healthy_count = store.captures.healthy_count
        self._allowance = float(EVENTS_A_DAY)

    def add(
        self, window: Window, assessment: Assessment, length_s: float, raised: Event | None
    ) -> None:
        """Take each window after the alarms have, with the event that it raised, if any."""
        alarms = self._store.alarms
        if self._recent and _form(self._recent[-1].window) != _form(window):
            self.finish()
            self._recent.clear()
        if alarms.quiet:
            self._since_onset = 0
        else:
            if not self._since_onset:
                self._before_onset = list(self._recent)
            self._since_onset += 1
        steady = assessment.running and not alarms.startup_s
        healthy = steady and alarms.quiet and self._checked_and_sound(assessment)
        facts = assessment.verdict, assessment.severity, assessment.rpm, self.baseline
        frame = _Frame(window, self._store.clock.now_s(), *facts, steady, healthy)
        self._recent.append(frame)
        self._allowance = min(self._allowance + length_s * EVENTS_A_DAY / 86_400, EVENTS_A_DAY)

        if self._aftermath:
            self._aftermath.frames.append(frame)
            if raised or len(self._aftermath.frames) == _EVENT_WINDOWS:
                self.finish()
        # An alarm is always kept, but for the same one coming back again and again.
        if raised and self._allowance - 1 >= (-EVENTS_A_DAY if raised.kind == "alarm" else 0):
            self._allowance -= 1
            self._begin(raised.id)
        if steady:
            self._since_routine_s += length_s
            self._keep_routine()

    def on_request(self, by: str) -> str:
        if not self._recent:
            raise PumpwatchError("The sensor has given nothing to capture. See: pumpwatch status")
        store, seconds = self._store, len(self._recent) * WINDOW_S
        # The capture and its event take the first number that is free for both.
        number = store.log.skip_to_id(store.captures.next_id)
        capture = self._save("manual", self._recent, self._part(number), number, number)
        if capture is None:
            raise PumpwatchError(store.captures.problem)
        store.note("capture", f"Captured the last {seconds:g} s.", by=by)
        store.log.flush(events_only=True)
        return (
            f"Captured the last {seconds:g} s in {capture.wav(store.state)}. "
            f"To name it: pumpwatch label {number} LABEL"
        )

    def forget(self) -> None:
        """Save an unfinished capture and drop the windows in memory, when the sensor is silent."""
        self.finish()
        self._recent.clear()

    def finish(self) -> None:
        """Save what has been gathered since the last event."""
        after, self._aftermath = self._aftermath, None
        if after and after.frames:
            self._save("after", after.frames, after.part, after.event_id)

    def prune(self) -> None:
        next_event_bytes = 3 * _EVENT_WINDOWS * WINDOW_S * RATE_HZ * 4
        taken = self._store.log.size_bytes + next_event_bytes
        self._store.captures.prune(self.settings.max_mb * 1e6 - taken)

    def _checked_and_sound(self, assessment: Assessment) -> bool:
        """Whether it may be exported as healthy.

        Once the pump has had a baseline, only a window that is like it may. Until then, one with
        no finding may too, unless it may be of a neighbour.
        """
        inventory = self._store.inventory
        if assessment.accepted or assessment.neighbour or inventory.in_question:
            return False
        vouched = inventory.learning and inventory.learning.purpose != "first"
        first = not (inventory.baseline or inventory.model or vouched)
        first = first and not (inventory.in_doubt and is_faint(assessment))
        return assessment.verdict == NORMAL or (assessment.verdict == NO_FINDING and first)

    def _part(self, event_id: int) -> str:
        return f"event{self._store.latch.episode or event_id}"

    def _begin(self, event_id: int) -> None:
        part = self._part(event_id)
        # The fault itself first, in case the power goes with the pump.
        self._save("during", list(self._recent)[-self._since_onset :], part, event_id)
        before, self._before_onset = self._before_onset, []
        if before:
            self._save("before", before, part, event_id)
        self._aftermath = _Aftermath(event_id, part)

    def _keep_routine(self) -> None:
        every_s = self.settings.capture_every_hours * 3_600
        early_s = _ROUTINE_WINDOWS * WINDOW_S * _EARLY_GROWTH ** min(self._healthy_count, 40)
        if self._store.captures.problem:
            early_s = min(early_s, 60)  # to find out whether it is over
        if self._since_routine_s < min(early_s, every_s) or len(self._recent) < _ROUTINE_WINDOWS:
            return
        frames = list(self._recent)[-_ROUTINE_WINDOWS:]
        healthy = all(frame.healthy for frame in frames)
        # An odd window must not cost the hour its healthy capture, so the other kind waits a bit.
        if healthy or (self._since_routine_s > every_s + 60 and all(f.steady for f in frames)):
            day = datetime.fromtimestamp(frames[0].time_s, UTC).date().isoformat()
            self._save("healthy" if healthy else "routine", frames, day, None)
            self._since_routine_s = 0.0
            self._healthy_count += healthy

    def _save(
        self, kind: Kind, frames: Sequence[_Frame], part: str, event_id: int | None, number: int = 0
    ) -> Capture | None:
        unit, bandwidth_hz = _form(frames[0].window)
        capture = Capture(
            id=number,
            kind=kind,
            event_id=event_id,
            part=part,
            rate_hz=RATE_HZ,
            unit=unit,
            bandwidth_hz=bandwidth_hz,
            bundle=self._store.inventory.model,
            pump=self.machine.to_dict(),
            times_s=[round(frame.time_s, 3) for frame in frames],
            verdicts=[frame.verdict for frame in frames],
            severities=[frame.severity for frame in frames],
            speeds_rpm=[frame.rpm and round(frame.rpm, 1) for frame in frames],
            baseline=frames[-1].baseline,
        )
        if kind == "after":  # a person may have been quicker than these ten seconds
            for other in list_captures(self._store.state, event_id, limit=1):
                labelled = windows_meant(capture, other.label)
                capture = replace(capture, label=other.label, labelled=labelled, note=other.note)
        samples = np.concatenate([frame.window.samples for frame in frames])
        wav = wav_bytes(samples, unit=unit, bandwidth_hz=bandwidth_hz)
        saved = self._store.captures.add(capture, wav)
        self.prune()
        return saved


def _form(window: Window) -> tuple[str | None, float]:
    """What the windows of one capture must share. It changes only between replayed files."""
    return window.unit, window.bandwidth_hz
