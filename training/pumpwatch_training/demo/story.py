"""The demo's stories on the simulated pump: a few recordings, a model, and a fault that grows."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from pumpwatch.diagnosis.machine import Machine
from pumpwatch.recordings.facts import Facts
from pumpwatch.recordings.wav import wav_bytes
from pumpwatch.simulation.pump import Pump
from pumpwatch.window import WINDOW_S
from pumpwatch_training.dataset import find_recordings
from pumpwatch_training.table import load_table
from pumpwatch_training.training import Trained, train
from pumpwatch_training.windows import Progress, no_progress

PUMP = Pump()
_FAULTS = ("outer_race", "inner_race", "impeller", "cavitation")
_SEVERITIES = (0.4, 0.6, 0.8)
# Seconds, and the outer race's severity then. Slow at first, so that a warning precedes the alarm.
_WEAR = {0: 0.0, 8: 0.0, 18: 0.033, 36: 0.038, 58: 0.1, 74: 0.22, 90: 0.5}

DRIVE = Machine(rpm_range=(1500, 2960))
"""All that the monitor is told of the pump on a drive."""
_DRIVE_RPM = {0: 2900, 10: 2900, 24: 1900, 36: 1900, 48: 2500, 62: 2500, 72: 2100, 90: 2100}
# With no baseline and no bearing, only deeper impacts count.
_DRIVE_WEAR = {0: 0.0, 14: 0.0, 20: 0.05, 50: 0.055, 58: 0.15, 90: 0.5}


def write_recordings(folder: Path) -> Path:
    """Three recordings of two seconds for each class."""
    pumps = {"normal": [PUMP] * len(_SEVERITIES)}
    for fault in _FAULTS:
        pumps[fault] = [replace(PUMP, **{fault: severity}) for severity in _SEVERITIES]  # type: ignore[arg-type]
    seed = 1_000_000  # apart from those of the run
    for label, states in pumps.items():
        (folder / label).mkdir(parents=True, exist_ok=True)
        for number, pump in enumerate(states, 1):
            samples = pump.vibration(2, seed=(seed := seed + 1))
            (folder / label / f"{number}.wav").write_bytes(wav_bytes(samples, unit="g"))
    return folder


def train_on(folder: Path, out: Path, progress: Progress = no_progress) -> Trained:
    table = load_table(find_recordings([folder]), Facts(), PUMP.machine, progress)
    return train(table, out, progress=progress)


def wearing_pump(*, drive: bool = False) -> Iterator[Pump]:
    """The pump at each half second, as a defect grows in its bearing's outer race."""
    wear = _DRIVE_WEAR if drive else _WEAR
    for time_s in np.arange(0, max(wear), WINDOW_S):
        rpm = _at(time_s, _DRIVE_RPM) if drive else PUMP.rpm
        yield replace(PUMP, rpm=rpm, outer_race=_at(time_s, wear))


def _at(time_s: float, course: Mapping[int, float]) -> float:
    return float(np.interp(time_s, list(course), list(course.values())))
