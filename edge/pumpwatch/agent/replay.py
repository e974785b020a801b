"""The agent's assessment and alarm logic over recordings, with nothing stored."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby, islice

from pumpwatch.agent.alarms.finding import vibration_finding
from pumpwatch.agent.alarms.state_machine import AlarmState, elapse, observe
from pumpwatch.agent.sensing.sources import windows_of
from pumpwatch.agent.sensing.stillness import StopDetector
from pumpwatch.diagnosis.assessment import Assessment
from pumpwatch.diagnosis.assessor import Assessor
from pumpwatch.diagnosis.machine import Machine
from pumpwatch.diagnosis.overall import overall
from pumpwatch.diagnosis.trend import Outlook, TrendReading, outlook_of, reading_of, with_reading
from pumpwatch.recordings.reader import Recording
from pumpwatch.settings.agent import AlarmSettings
from pumpwatch.window import WINDOW_S

_LONGEST_WAIT_S = 6 * 3_600  # for a second recording to confirm the first: less than a shift
_SUDDEN_WITHIN_S = 3_600  # between recordings; running in takes longer to halve the level
_READING_S = 60  # of a long recording make one reading of the trend, as on a monitor


def assessed(
    recordings: Sequence[Recording], assessor: Assessor, every_s: float | None = None
) -> Iterator[Assessment]:
    """Each window's assessment, as the agent would pass it to the alarms.

    A coast-down may lie between two recordings, so no stop is inferred across a gap. A running
    pump that is far quieter after a short one has still fallen suddenly.
    """
    stops, assessments = StopDetector(), assessor.assess_all(windows_of(recordings))
    for recording in recordings:
        for assessment in islice(assessments, recording.window_count):
            yield stops.follow(assessment, assessor.machine, WINDOW_S)
            assessor.neighbour = stops.impacts.known
        # Less than a window may be only the recording's end, which is never judged.
        if (every_s or 0.0) >= (recording.window_count + 1) * WINDOW_S:
            stops.interrupt()
        if assessor.fall and (every_s or 0.0) > _SUDDEN_WITHIN_S:
            assessor.fall.pause("stopped")


class Replay:
    """Recordings that were begun `every_s` apart, or that follow each other without a gap."""

    def __init__(self, settings: AlarmSettings, every_s: float | None = None) -> None:
        self._settings = settings
        self._every_s = every_s or 0.0
        self._alarms = AlarmState()

    def play(
        self, assessments: Iterable[Assessment], window_count: int
    ) -> Iterator[tuple[Assessment, AlarmState]]:
        """The next recording: each of its windows, with the state of the alarms after it."""
        gap_s = max(self._every_s - window_count * WINDOW_S, 0.0)
        if gap_s > _LONGEST_WAIT_S:
            yield from self._spot_check(assessments)
            return
        weight_s = None
        if gap_s:
            # It takes two whole recordings to fill the on-delay.
            weight_s = min(self._every_s, self._settings.on_delay_s / 2) / window_count
        for assessment in assessments:
            self._alarms = observe(
                elapse(self._alarms, WINDOW_S),
                assessment,
                self._settings,
                length_s=WINDOW_S,
                weight_s=weight_s,
            )
            if self._alarms.vibration.recurrence.active:
                assessment = vibration_finding(assessment, self._alarms).laid_over(assessment)
            yield assessment, self._alarms
        self._alarms = elapse(self._alarms, gap_s)

    def _spot_check(
        self, assessments: Iterable[Assessment]
    ) -> Iterator[tuple[Assessment, AlarmState]]:
        """The recording's severity as a whole stands until the next, with no delay.

        A rise shows from the first window that calls for it. An alarm still latches.
        """
        windows = [replace(window, measurement=None) for window in assessments]
        whole, after = overall(windows), self._alarms
        if whole.running:
            length_s = max(self._settings.on_delay_s, WINDOW_S)
            after = AlarmState(latched=after.latched)
            after = observe(after, whole, self._settings, length_s=length_s)
        for window in windows:
            if whole.severity in ("ok", window.severity):
                self._alarms = after
            yield window, self._alarms


class ReplayTrend:
    """Follows the urgency through what `Replay.play` gives, recording by recording."""

    def __init__(self, machine: Machine, every_s: float | None = None) -> None:
        self._machine, self._every_s = machine, every_s or 0.0
        self._readings: list[TrendReading] = []
        self._start_s = 0.0
        self._outlook = Outlook()

    def follow(
        self, played: Iterable[tuple[Assessment, AlarmState]]
    ) -> Iterator[tuple[Assessment, AlarmState, Outlook]]:
        def stretch(pair: tuple[Assessment, AlarmState]) -> tuple[float, str]:
            return pair[0].start_s // _READING_S * _READING_S, pair[1].present_severity

        length_s = 0.0
        for (offset_s, _), group in groupby(played, stretch):
            windows, states = zip(*group, strict=True)
            severity = states[-1].present_severity
            if reading := reading_of(windows, self._start_s + offset_s, found=severity != "ok"):
                self._readings = with_reading(self._readings, reading)
            self._outlook = outlook_of(self._readings, severity, self._machine, self._outlook)
            for window, alarms in zip(windows, states, strict=True):
                yield window, alarms, self._outlook
            length_s = windows[-1].start_s + WINDOW_S
        self._start_s += max(self._every_s, length_s)
