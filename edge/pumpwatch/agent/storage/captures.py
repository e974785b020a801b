"""Stored waveforms. Each is a WAV file beside a JSON file that says all that is known of it.

They stand apart from the log so that labels outlive a damaged one.
"""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, field, replace
from itertools import islice
from pathlib import Path
from statistics import median_low
from typing import TYPE_CHECKING, Any, Literal

from pumpwatch.agent.storage.state import State
from pumpwatch.agent.storage.state_file import refuse_newer
from pumpwatch.atomic import write_atomically
from pumpwatch.diagnosis.assessment import NORMAL, SENSOR_FAULT, STOPPED
from pumpwatch.diagnosis.machine import Machine, is_about
from pumpwatch.recordings.labels import class_of

if TYPE_CHECKING:
    from pumpwatch.window import Window

FORMAT = 2  # format 1 ended at `note`
MODELS_BASELINE = "model"

Kind = Literal["healthy", "routine", "before", "during", "after", "manual"]


@dataclass(frozen=True)
class Capture:
    """Whole windows laid end to end. They need not have been contiguous, so never join them."""

    id: int
    kind: Kind
    """Taken by the hour ("healthy" or "routine"), around a warning or alarm, or on request."""
    event_id: int | None
    """A manual capture and its event have the same id, unless version 0.1.0 took it."""
    part: str
    """Captures with the same part show the same event."""
    rate_hz: int
    unit: str | None
    bandwidth_hz: float
    bundle: str | None
    pump: dict[str, Any]
    times_s: list[float]
    verdicts: list[str]
    severities: list[str]
    label: str | None = None
    labelled: list[int] = field(default_factory=list)
    """The windows that the label is true of."""
    note: str = ""
    speeds_rpm: list[float | None] = field(default_factory=list)
    """Of each window, as measured or received."""
    baseline: str | None = None
    """The token of the baseline that judged it, or `MODELS_BASELINE`; empty if there was none."""

    @property
    def time_s(self) -> float:
        return self.times_s[0]

    @property
    def machine(self) -> Machine:
        return Machine.from_dict(self.pump)

    def rpm_of(self, indices: Iterable[int]) -> float | None:
        """The nameplate speed or, if there is none or they are far from it, these windows'."""
        speeds = [rpm for i in indices if self.speeds_rpm and (rpm := self.speeds_rpm[i])]
        rpm, given = median_low(speeds) if speeds else None, self.machine.rpm
        return given if not rpm or (given and is_about(rpm, given)) else rpm

    @property
    def running(self) -> list[int]:
        """The windows in which the pump was seen running."""
        return [i for i, v in enumerate(self.verdicts) if v not in (STOPPED, SENSOR_FAULT)]

    @property
    def flagged(self) -> list[int]:
        """The running windows that showed something wrong."""
        return [i for i in self.running if self.severities[i] != "ok"]

    @property
    def verdict(self) -> str:
        """The commonest among the flagged windows or, if there are none, among all."""
        verdicts = [self.verdicts[i] for i in self.flagged] or self.verdicts
        return Counter(verdicts).most_common(1)[0][0]

    @property
    def teaches(self) -> tuple[str, list[int]]:
        """The label that training may give it, and the windows. Only a person names a fault."""
        if self.label is not None:
            return class_of(self.label), self.labelled  # 0.1.0 stored "false_alarm" as it was
        return NORMAL, self.running if self.kind == "healthy" else []

    def wav(self, state: State) -> Path:
        event = f"-event{self.event_id}" if self.event_id else ""
        return state.captures / f"{self.id:06}{event}.wav"

    def windows(self, state: State) -> list[Window]:
        """All have one start, so that they are not joined, and any speed but the nameplate's."""
        from pumpwatch.recordings.reader import read_recording

        windows = read_recording(self.wav(state)).windows()
        speeds = (self.rpm_of([index]) for index in range(len(self.verdicts)))
        return [
            replace(window, start_s=0.0, rpm=None if rpm == self.machine.rpm else rpm)
            for window, rpm in zip(windows, speeds, strict=False)
        ]


def describe_capture(state: State, capture: Capture) -> None:
    """Write its JSON file, which is what makes a capture exist."""
    record = {"format": FORMAT} | asdict(capture)
    write_atomically(capture.wav(state).with_suffix(".json"), json.dumps(record).encode())


def capture_names(state: State, pattern: str = "*") -> list[tuple[int, int, Path]]:
    """The id, the event's id or 0, and the JSON file of each, oldest first. Nothing is read."""
    found = []
    for path in state.captures.glob(f"{pattern}.json"):
        number, _, event = path.stem.partition("-event")
        if (number + event).isdecimal() and number:
            found.append((int(number), int(event or 0), path))
    return sorted(found)


def each_capture(state: State, pattern: str = "*") -> Iterator[Capture]:
    """Newest first."""
    for *_, path in reversed(capture_names(state, pattern)):
        try:
            record = json.loads(path.read_bytes())
            refuse_newer(path, record.pop("format"), FORMAT)
            yield Capture(**record)
        except (OSError, ValueError, TypeError, KeyError, AttributeError):
            continue  # just pruned, or damaged; a damaged one is left where it is


def list_captures(
    state: State, event_id: int | None = None, limit: int | None = None
) -> list[Capture]:
    """Newest first."""
    pattern = "*" if event_id is None else f"*-event{event_id:d}"
    return list(islice(each_capture(state, pattern), limit))


def find_capture(state: State, capture_id: int) -> Capture | None:
    found = each_capture(state, f"{capture_id:06d}*")
    return next((capture for capture in found if capture.id == capture_id), None)
