"""A baseline being learned, with its progress kept across restarts."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from pumpwatch.agent.sensing.standstill import is_faint
from pumpwatch.agent.storage.inventory import Learning, baseline_path, learner_path
from pumpwatch.agent.storage.state import State
from pumpwatch.atomic import write_atomically
from pumpwatch.diagnosis.acceptance import CHANGE, LEVEL
from pumpwatch.diagnosis.assessment import NORMAL, Assessment
from pumpwatch.diagnosis.baseline.learner import Learner
from pumpwatch.diagnosis.baseline.model import Baseline
from pumpwatch.diagnosis.machine import Machine
from pumpwatch.errors import PumpwatchError
from pumpwatch.settings.agent import BaselineSettings
from pumpwatch.window import WINDOW_S

_BYTES_A_WINDOW = 75  # how often progress is saved follows from its size: 13 MB a day
_FEWEST_WINDOWS = 120
_RETRY_WINDOWS = 600
_STALLED_WINDOWS = 60  # longer than the margins that are left out around a start
_MATCHING_WINDOWS = 4  # in a row; likeness is tested in every band, so it is no accident
_A_WHILE_S = 60.0  # far longer than it takes to recognise a start
_WAIT_TIMES = 7  # the time of learning: a week, in which most duty and standby pairs change over
_RUNS_TOO_SHORT = (
    "The pump's runs are too short to learn a baseline from. Let it run for longer than 5 s, "
    "or set [baseline] learn = false."
)
WAITING = (
    "The vibration is so faint that it may be only a neighbour's, so the baseline is held back "
    "until the pump starts. If it is running now: pumpwatch baseline confirm"
)
BESIDE_A_FAULT = (
    "Learning waits while a neighbour's impacts are felt. If they will stay, and this pump is "
    "sound: pumpwatch baseline relearn"
)


def blocked_by(findings: dict[str, dict[str, Any]], machine: Machine) -> str:
    """What to say when nothing is being learned, given `RecentFindings.sizes`."""
    said = "Learning waits while there is a finding. Inspect the pump."
    if findings.get(LEVEL, {}).get("size", 0) > machine.limits_mm_s[2]:
        return f"{said} Its level is in zone D, which cannot be accepted."
    commands = [
        "pumpwatch baseline add" if name == CHANGE else f"pumpwatch baseline accept {name}"
        for name in findings
    ]
    return f"{said} If it is sound as it is: {', and '.join(commands)}" if commands else said


def saved_learner(state: State, learning: Learning) -> Learner | None:
    try:
        return Learner.from_bytes(learner_path(state, learning).read_bytes())
    except (PumpwatchError, OSError):  # not begun, or damaged, which costs only time
        return None


class LearningSession:
    def __init__(
        self,
        state: State,
        learning: Learning,
        settings: BaselineSettings,
        extending: Baseline | None,
    ) -> None:
        self.learning = learning
        self._unsaveable: str | None = None
        self._state = state
        self._path = learner_path(state, learning)
        self._unsaved = 0
        self._save_after = _FEWEST_WINDOWS
        self._wait = 0
        self._stalled = self._plain = self._matched = 0
        adding = learning.purpose == "add"
        hours = learning.hours or (settings.add_hours if adding else settings.learn_hours)
        fresh = Learner(hours * 3_600, extending if adding else None)
        self.learner = saved_learner(state, learning) or fresh
        self._furthest = self.learner.progress
        for abandoned in set(state.baselines.glob("*.learning")) - {self._path}:
            with suppress(OSError):
                abandoned.unlink()

    @property
    def progress(self) -> float:
        return self.learner.progress

    @property
    def problem(self) -> str | None:
        return self._unsaveable or (_RUNS_TOO_SHORT if self.learner.runs_too_short else None)

    @property
    def stalled(self) -> bool:
        """The pump has been running, and nothing of it could be learned."""
        return self._stalled >= _STALLED_WINDOWS and not (self.learner.done or self.problem)

    @property
    def plainly_running(self) -> bool:
        """The pump has run for a while at a level that a neighbour does not cause."""
        return self._plain * WINDOW_S >= min(_A_WHILE_S, self.learner.target_s / 2)

    @property
    def matched(self) -> bool:
        """The latest windows were like the baseline that judged them."""
        return self._matched >= _MATCHING_WINDOWS

    def waits(self, now_s: float) -> bool:
        """Whether it is complete, but held back to see if the pump starts on top of it."""
        waited = abs(now_s - self.learning.began_s) > _WAIT_TIMES * self.learner.target_s
        return self.learner.done and not (self.learning.confirmed or waited)

    def offer(self, assessment: Assessment) -> bool:
        """Learn from a window. Returns whether the baseline is ready to be saved."""
        if assessment.running:
            self._stalled += 1
            self._plain = 0 if is_faint(assessment) else self._plain + 1
            self._matched = self._matched + 1 if assessment.verdict == NORMAL else 0
        if not self.learner.done:
            self._unsaved += self.learner.offer(assessment)
            if self.progress > self._furthest:
                self._furthest, self._stalled = self.progress, 0
            if self._unsaved >= self._save_after or self.learner.done:
                self.save()
        elif self._wait:
            self._wait -= 1
        return self.learner.done and not self._wait

    def keep(self, baseline: Baseline) -> bool:
        """Save the finished baseline. Returns whether that worked."""
        return self._write(baseline_path(self._state, self.learning.token), baseline.to_bytes())

    def save(self) -> None:
        if self._unsaved:
            content = self.learner.to_bytes()
            self._write(self._path, content)
            self._unsaved = 0
            self._save_after = max(len(content) // _BYTES_A_WINDOW, _FEWEST_WINDOWS)

    def discard(self) -> None:
        with suppress(OSError):
            self._path.unlink()

    def postpone(self, error: OSError) -> None:
        self._unsaveable = f"What is learned cannot be saved ({error.strerror}). Check the card."
        self._wait = _RETRY_WINDOWS

    def _write(self, path: Path, content: bytes) -> bool:
        try:
            path.parent.mkdir(exist_ok=True)
            write_atomically(path, content)
        except OSError as error:
            self.postpone(error)
            return False
        self._unsaveable, self._wait = None, 0
        return True
