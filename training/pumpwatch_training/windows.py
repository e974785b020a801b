"""The table of measured windows that fitting and evaluation work on."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from pumpwatch.diagnosis.assessment import NORMAL
from pumpwatch.diagnosis.baseline.model import OCCASION_WINDOWS
from pumpwatch.diagnosis.machine import Machine
from pumpwatch.diagnosis.measure.features import LIGHT_CEEMD, CeemdSetting, waveform_features
from pumpwatch.diagnosis.measure.measurement import Measurement
from pumpwatch.diagnosis.models import HealthyLine
from pumpwatch.dsp.spectrum import untapered
from pumpwatch.parallel import map_on_cores
from pumpwatch.recordings.facts import Facts
from pumpwatch.recordings.reader import Recording
from pumpwatch.window import Indices, Samples, Window

Labels = NDArray[np.str_]
Progress = Callable[[str, int, int], None]
"""Called with a step's name, how much of it is done, and its size."""

MOST_WINDOWS = 200_000  # 28 hours


@dataclass(frozen=True)
class LabelledRecording:
    """A recording's label, and the facts and the pump that it is read with."""

    label: str
    part: str | None
    facts: Facts
    machine: Machine
    path: Path


@dataclass(frozen=True, eq=False)
class WindowTable:
    """One entry per usable window, in the order of the recordings."""

    recordings: Sequence[LabelledRecording]
    unit: str | None
    bandwidth_hz: float
    measurements: Sequence[Measurement]
    recording_index: Indices
    """Each window's index into `recordings`."""
    position: Indices
    """Each window's index within its recording."""
    notes: Sequence[str] = ()
    readers: Sequence[Recording] = ()
    """Each recording's open file. These stay behind when the table goes to another process."""
    cautions: Sequence[str] = ()
    """What puts the healthy recordings in doubt."""
    line: HealthyLine | None = None
    """It is taken from the rows."""
    ceemd: CeemdSetting = LIGHT_CEEMD
    """That of the modes in the rows."""

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"readers": ()}

    @cached_property
    def rows(self) -> Samples:
        """[window, feature]."""
        rows = np.array([one.row(self.bandwidth_hz, self.ceemd) for one in self.measurements])
        return self.line.taken_from(rows).astype(np.float32) if self.line else rows

    @property
    def spectrum_family(self) -> str:
        """Fine bands part faults best, but their tones move with the speed."""
        return "wide" if self.line else "band"

    @cached_property
    def labels(self) -> Labels:
        return np.array([recording.label for recording in self.recordings])[self.recording_index]

    @property
    def classes(self) -> list[str]:
        return sorted(set(self.labels.tolist()), key=lambda label: (label != NORMAL, label))

    @property
    def occasions(self) -> Indices:
        """A number for each window, shared by those that lie close together in one recording."""
        return self.recording_index * MOST_WINDOWS + self.position // OCCASION_WINDOWS

    @property
    def detailed(self) -> NDArray[np.bool_]:
        """Which windows kept their spectra: in a large set, an even spread over each class."""
        return np.array([measurement.power.size > 0 for measurement in self.measurements])

    def only(self, chosen: NDArray[np.bool_] | Indices) -> "WindowTable":
        """The table of the chosen windows, given as a mask or as indices."""
        indices = np.arange(len(self.measurements))[chosen]
        return replace(
            self,
            measurements=[self.measurements[index] for index in indices],
            recording_index=self.recording_index[indices],
            position=self.position[indices],
        )

    def thinned(self, most: int) -> "WindowTable":
        """At most so many windows of each class, evenly spread."""
        labels = self.labels
        chosen = []
        for label in self.classes:
            members = np.flatnonzero(labels == label)
            chosen.append(
                members[np.linspace(0, len(members) - 1, min(most, len(members)), dtype=int)]
            )
        return self.only(np.sort(np.concatenate(chosen)))

    def with_ceemd(self, ceemd: CeemdSetting, progress: Progress | None = None) -> "WindowTable":
        """The table whose rows come from this CEEMD setting.

        The first time, the windows are read again and decomposed, so the files must be at hand.
        """
        hz, measurements = self.bandwidth_hz, list(self.measurements)
        missing = [index for index, one in enumerate(measurements) if not one.has_row(hz, ceemd)]
        work = partial(waveform_features, bandwidth_hz=hz, ceemd=ceemd)
        rows = map_on_cores(work, (untapered(self.window(i).samples) for i in missing))
        for done, (index, row) in enumerate(zip(missing, rows, strict=True), 1):
            measurements[index] = replace(measurements[index], redecomposed={(hz, ceemd): row})
            (progress or no_progress)(f"Decomposing with {ceemd.trials} trials", done, len(missing))
        return replace(self, measurements=measurements, ceemd=ceemd)

    def recording_of(self, index: int) -> LabelledRecording:
        """The recording that a window came from."""
        return self.recordings[int(self.recording_index[index])]

    def window(self, index: int) -> Window:
        """A window's samples, read again from its file."""
        position = int(self.position[index])
        return next(self.readers[int(self.recording_index[index])].windows(position, position + 1))


def no_progress(step: str, done: int, total: int) -> None:
    """The `Progress` that shows nothing."""
