"""A data set as a table of measured windows, after the checks that keep it from misleading."""

import hashlib
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import chain, groupby, islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from pumpwatch.diagnosis.assessment import NORMAL
from pumpwatch.diagnosis.baseline.growth import before_growth
from pumpwatch.diagnosis.baseline.model import OCCASION_WINDOWS
from pumpwatch.diagnosis.detectors.activity import Activity, running_floor
from pumpwatch.diagnosis.machine import Machine
from pumpwatch.diagnosis.measure.features import LIGHT_CEEMD, RPM, CeemdSetting, waveform_features
from pumpwatch.diagnosis.measure.measurement import Measurement, Measurer
from pumpwatch.diagnosis.models import HealthyLine
from pumpwatch.dsp.spectrum import untapered
from pumpwatch.errors import PumpwatchError
from pumpwatch.parallel import map_on_cores
from pumpwatch.recordings.facts import Facts
from pumpwatch.recordings.manifest import Entry
from pumpwatch.recordings.reader import Recording, read_recording
from pumpwatch.window import Floats, Indices, Samples, Window
from pumpwatch_training.copies import landmarks, same_band_levels, shared_landmarks
from pumpwatch_training.screening import HealthyRecording, doubts

Labels = NDArray[np.str_]
Progress = Callable[[str, int, int], None]
"""Called with a step's name, how much of it is done, and its size."""
_Landmarks = dict[tuple[int, int], Samples]
"""By a window's recording and its position in that."""

MEASURING = "Measuring windows"
MOST_WINDOWS = 200_000  # 28 hours
_DETAILED = 200  # windows a class that keep their spectra, for the baseline and for evaluation
_STRETCH = 20  # windows that are measured together, as many as speed and impacts are averaged over
_LEAST_BAND_HZ = 400
_SLOW_DUTY = 0.4  # of the usual limit of a stop, so a recording at 4% of the usual level is kept
_NO_SPECTRUM = np.empty(0, np.float32)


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


def load_table(
    entries: Sequence[Entry], facts: Facts, machine: Machine, progress: Progress = no_progress
) -> WindowTable:
    """Read and measure the recordings, leaving out windows that are copies, stopped or blind.

    `facts` and `machine` fill in what an entry does not say. Raises PumpwatchError for a data set
    that would mislead, such as one with mixed units or one signal under two labels.
    """
    recordings, readers = [], []
    for entry in entries:
        own_facts, pump = entry.facts.over(facts), Machine(rpm=entry.rpm).over(machine)
        recordings.append(LabelledRecording(entry.label, entry.part, own_facts, pump, entry.path))
        readers.append(read_recording(entry.path, own_facts))
        progress("Reading recordings", len(recordings), len(entries))
    _check(recordings, readers)
    notes = []
    bands_hz = sorted(reader.bandwidth_hz for reader in readers)
    if bands_hz[-1] > 1.01 * bands_hz[0]:
        notes.append(
            f"All recordings were cut to {bands_hz[0]:,.0f} Hz, the band of the slowest one; "
            "otherwise a model could tell the classes apart by their sample rates."
        )
    table, found = _measure(recordings, readers, bands_hz[0], progress)
    table = _steady_only(replace(table, notes=[*notes, *table.notes]))
    counts = Counter(table.labels.tolist())
    for label in dict.fromkeys(recording.label for recording in recordings):
        if counts[label] < 2:
            raise PumpwatchError(
                f"{label} needs at least 2 usable half-second windows, and has {counts[label]}. "
                + " ".join([*table.notes, "Record it for longer."])
            )
    _refuse_copies(table, found)
    return _screened(table)


def _check(recordings: Sequence[LabelledRecording], readers: Sequence[Recording]) -> None:
    if not any(recording.label == NORMAL for recording in recordings):
        found = ", ".join(sorted({recording.label for recording in recordings}))
        raise PumpwatchError(
            f"there are no recordings labelled {NORMAL} (only {found}). "
            f"Give the healthy ones that label."
        )
    slowest = min(readers, key=lambda reader: reader.bandwidth_hz)
    if slowest.bandwidth_hz < _LEAST_BAND_HZ:
        raise PumpwatchError(
            f"{slowest.path} holds nothing above {slowest.bandwidth_hz:.0f} Hz, too little to "
            "learn from. Record at 1,000 Hz at the very least, and at 10,240 Hz if you can."
        )
    units = {reader.unit: reader.path for reader in readers}
    if len(units) > 1:
        mixed = " and ".join(
            f"{path} is in {unit or 'no known unit'}" for unit, path in units.items()
        )
        raise PumpwatchError(f"the units are mixed: {mixed}. Give each its unit in recordings.csv.")
    if (count := sum(reader.window_count for reader in readers)) > MOST_WINDOWS:
        raise PumpwatchError(
            f"the data set has {count:,} windows, and the limit is {MOST_WINDOWS:,}. "
            "Train on a selection: a few minutes of each duty and fault is plenty."
        )


def _measure(
    recordings: Sequence[LabelledRecording],
    readers: Sequence[Recording],
    bandwidth_hz: float,
    progress: Progress,
) -> tuple[WindowTable, _Landmarks]:
    """Measure each distinct window once: a repeated one would be tested on itself."""
    totals: Counter[str] = Counter()
    for recording, reader in zip(recordings, readers, strict=True):
        totals[recording.label] += reader.window_count
    places: list[tuple[int, int]] = []

    def jobs() -> Iterator[tuple[int, Window, bool]]:
        first_in: dict[bytes, LabelledRecording] = {}
        counts: Counter[str] = Counter()
        for index, recording in enumerate(recordings):
            for position, window in enumerate(readers[index].windows()):
                if np.ptp(window.samples):  # flat ones are all alike, and are dropped later
                    digest = hashlib.sha1(window.samples.tobytes()).digest()
                    if twin := first_in.get(digest):
                        _refuse_two_labels(twin, recording)
                        continue
                    first_in[digest] = recording
                places.append((index, position))
                stride = -(-totals[recording.label] // _DETAILED)
                yield index, window, counts[recording.label] % stride == 0
                counts[recording.label] += 1

    def stretches() -> Iterator[tuple[Machine, list[tuple[Window, bool]]]]:
        for index, own in groupby(jobs(), key=lambda job: job[0]):
            while stretch := [job[1:] for job in islice(own, _STRETCH)]:
                yield recordings[index].machine, stretch

    measurements: list[Measurement] = []
    found: _Landmarks = {}
    measured = map_on_cores(partial(_measure_stretch, bandwidth_hz), stretches(), size=_STRETCH)
    for measurement, marks in chain.from_iterable(measured):
        found[places[len(measurements)]] = marks
        measurements.append(measurement)
        progress(MEASURING, len(measurements), totals.total())
    progress(MEASURING, totals.total(), totals.total())
    repeats = totals.total() - len(measurements)
    notes = [f"{repeats} windows were left out as copies of others."] if repeats else []
    indices, positions = np.array(places).T
    unit = readers[0].unit
    table = WindowTable(
        recordings, unit, bandwidth_hz, measurements, indices, positions, notes, readers
    )
    return table, found


def _refuse_two_labels(first: LabelledRecording, second: LabelledRecording) -> None:
    if first.label != second.label:
        raise PumpwatchError(
            f"{first.path} ({first.label}) and {second.path} ({second.label}) "
            "hold the same samples under two labels. Remove the wrong one."
        )


def _refuse_copies(table: WindowTable, found: _Landmarks) -> None:
    """Raise PumpwatchError if two labels share a signal that was converted or shifted in time."""
    spread = table.thinned(_DETAILED * 2)
    for first, second in same_band_levels(spread.rows, table.bandwidth_hz):
        _refuse_two_labels(spread.recording_of(first), spread.recording_of(second))
    places = zip(table.recording_index.tolist(), table.position.tolist(), strict=True)
    by_window = [found[place] for place in places]
    for first, second in shared_landmarks(by_window, table.labels.tolist()):
        _refuse_two_labels(table.recording_of(first), table.recording_of(second))


def _measure_stretch(
    bandwidth_hz: float, job: tuple[Machine, list[tuple[Window, bool]]]
) -> list[tuple[Measurement, Samples]]:
    """Successive windows of one recording, each with whether it keeps its spectra."""
    machine, stretch = job
    measurer, results = Measurer(machine, [bandwidth_hz]), []
    for window, detailed in stretch:
        measurement = measurer.measure(window)
        if not detailed:
            measurement = replace(measurement, power=_NO_SPECTRUM, envelope=_NO_SPECTRUM)
        results.append((measurement, landmarks(window.samples, bandwidth_hz)))
    return results


def _steady_only(table: WindowTable) -> WindowTable:
    """The windows in which the pump runs steadily, with a note on each kind left out."""
    floors = _floors(table)
    activities = [Activity(recording.machine) for recording in table.recordings]
    states = []
    for index, measurement, floor in zip(
        table.recording_index, table.measurements, floors, strict=True
    ):
        activities[index].quietest_rms = floor
        states.append(activities[index].follow(measurement))
    notes = list(table.notes)
    for state, count in Counter(state for state in states if state != "running").items():
        path = table.recording_of(states.index(state)).path
        notes.append(f"{count} windows were left out as {state}, the first in {path}.")
    return replace(table.only(np.array(states) == "running"), notes=notes)


def _floors(table: WindowTable) -> Floats:
    """For each window, the lowest level that running is expected to have.

    With no speeds to go by, a recording that is quiet throughout may be a slow duty.
    """
    levels, rpms = np.array([one.level.rms for one in table.measurements]), table.rows[:, RPM]
    floors = running_floor(np.where(table.labels == NORMAL, levels, np.nan), rpms)
    if np.isnan(rpms).all():
        for index in np.unique(table.recording_index):
            own = table.recording_index == index
            alone = running_floor(levels[own], rpms[own])
            floors[own] = alone.clip(_SLOW_DUTY * floors[own], floors[own])
    return floors


def _screened(table: WindowTable) -> WindowTable:
    """Without the healthy windows in which a fault had grown, and with all doubts as cautions."""
    healthy = np.flatnonzero(table.labels == NORMAL)
    by_recording = groupby(healthy.tolist(), key=lambda index: int(table.recording_index[index]))
    cautions = doubts(
        [
            HealthyRecording(
                table.recordings[number].path,
                table.recordings[number].machine,
                [table.measurements[index] for index in indices],
            )
            for number, indices in by_recording
        ]
    )
    count, grew_db = before_growth(table.rows[healthy])
    if grew_db:
        cautions.append(
            f"The vibration rises little by little through the {NORMAL} recordings, by "
            f"{grew_db:.0f} dB, as wear or cavitation does. The last {len(healthy) - count} "
            f"windows, from {table.recording_of(healthy[count]).path} on, were not learned. If "
            "they are healthy duties, list them in a mixed order."
        )
    kept = np.setdiff1d(np.arange(len(table.measurements)), healthy[count:])
    return replace(table.only(kept), cautions=cautions)
