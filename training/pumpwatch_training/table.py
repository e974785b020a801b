"""Loading a data set as a table of windows, with the checks that keep it from misleading."""

import hashlib
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, groupby, islice

import numpy as np

from pumpwatch.diagnosis.assessment import NORMAL
from pumpwatch.diagnosis.baseline.growth import before_growth
from pumpwatch.diagnosis.detectors.activity import Activity, running_floor
from pumpwatch.diagnosis.machine import Machine
from pumpwatch.diagnosis.measure.features import RPM
from pumpwatch.diagnosis.measure.measurement import Measurement, Measurer
from pumpwatch.errors import PumpwatchError
from pumpwatch.parallel import map_on_cores
from pumpwatch.recordings.facts import Facts
from pumpwatch.recordings.manifest import Entry
from pumpwatch.recordings.reader import Recording, read_recording
from pumpwatch.window import Floats, Samples, Window
from pumpwatch_training.copies import landmarks, same_band_levels, shared_landmarks
from pumpwatch_training.screening import HealthyRecording, doubts
from pumpwatch_training.windows import (
    MOST_WINDOWS,
    LabelledRecording,
    Progress,
    WindowTable,
    no_progress,
)

_Landmarks = dict[tuple[int, int], Samples]
"""By a window's recording and its position in that."""

MEASURING = "Measuring windows"
_DETAILED = 200  # windows a class that keep their spectra, for the baseline and for evaluation
_STRETCH = 20  # windows that are measured together, as many as speed and impacts are averaged over
_LEAST_BAND_HZ = 400
_SLOW_DUTY = 0.4  # of the usual limit of a stop, so a recording at 4% of the usual level is kept
_NO_SPECTRUM = np.empty(0, np.float32)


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
