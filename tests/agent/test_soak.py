"""A day of signal time through the real agent. It takes about twenty minutes."""

import math
import os
import random
import time
from collections import Counter
from dataclasses import replace
from itertools import count, cycle
from pathlib import Path

import numpy as np
import pytest

from pumpwatch.agent.sensing.sources import Reading
from pumpwatch.diagnosis.machine import Machine
from pumpwatch.simulation.pump import Pump
from pumpwatch.window import WINDOW_S
from tests.agent.rig import events

pytestmark = pytest.mark.soak

HOURS = float(os.environ.get("PUMPWATCH_SOAK_HOURS", 24))  # fewer, to try the test itself
DRIVE = Machine(rpm_range=(2400, 2960), bearing=Pump().bearing, vanes=Pump().vanes)
FLOWS = [1.0, 0.7, 1.1]
HOUR = round(3_600 / WINDOW_S)
CAP_MB = 16  # the smallest, so that pruning and its writes are part of the day


class Station:
    """A pump on a drive that wanders, with a new bearing, beside one that runs half the time."""

    def __init__(self, running_in_s):
        self._chance, self._seeds, self._running_in_s = random.Random(0), count(), running_in_s
        self._time_s, self._flow, self._neighbour = 0.0, FLOWS[0], None

    def working_day(self, minutes_a_duty):
        """Flows in turn, changed over five seconds, and now and then a stop between them."""
        for following in cycle([*FLOWS[1:], FLOWS[0]]):
            for _ in range(2):
                yield from self._steady(self._chance.uniform(*minutes_a_duty) * 30)
                self._neighbour = Pump() if self._chance.random() < 0.5 else None
            if self._chance.random() < 0.5:
                for flow in np.linspace(self._flow, following, 10):
                    self._flow = flow
                    yield self._window()
                continue
            for step in range(20, 0, -1):
                yield self._window(step / 20, (step - 1) / 20)
            for _ in range(2):
                yield from self._steady(self._chance.uniform(*minutes_a_duty) * 4.5, speed=0)
                self._neighbour = Pump() if self._chance.random() < 0.5 else None
            self._flow = following
            for step in range(8):
                yield self._window(step / 8, (step + 1) / 8)

    def pump(self):
        """As it is now. The drive follows a demand that swings within minutes and over the hour."""
        low, high = DRIVE.rpm_range
        demand = 0.7 * math.sin(self._time_s / 53) + 0.3 * math.sin(self._time_s / 410)
        return Pump(
            rpm=(low + high) / 2 + demand * (high - low) / 2,
            flow=self._flow,
            running_in=math.exp(-self._time_s / self._running_in_s),
            neighbour=self._neighbour,
        )

    def _steady(self, seconds, speed=1):
        return (self._window(speed, speed) for _ in range(round(seconds / WINDOW_S)))

    def _window(self, first=1, last=1):
        self._time_s += WINDOW_S
        return self.pump().window(next(self._seeds), speed=(first, last))


def counter(file, name):
    lines = Path(file).read_text().splitlines()
    return int(next(line for line in lines if line.startswith(name)).split()[1])


def written_mb(folder):
    """By this process, in whole pages; and to its device, with the file system's own journal."""
    device = folder.stat().st_dev
    stat = Path(f"/sys/dev/block/{os.major(device)}:{os.minor(device)}/stat")
    sectors = int(stat.read_text().split()[6]) if stat.exists() else 0
    return counter("/proc/self/io", "write_bytes") / 1e6, sectors * 512 / 1e6


def stored_mb(folder):
    return sum(path.stat().st_size for path in folder.rglob("*")) / 1e6


def test_a_healthy_day_raises_nothing_and_then_a_slow_fault_is_caught(rig):
    folder = rig.state.folder
    station, learn_hours = Station(running_in_s=HOURS * 3_600 / 6), min(HOURS / 2, 0.5)
    rig.start(
        machine=DRIVE, alarms={}, baseline={"learn_hours": learn_hours}, storage={"max_mb": CAP_MB}
    )
    for window in station.working_day(minutes_a_duty=(2 * learn_hours, 6 * learn_hours)):
        if (status := rig.agent.step(Reading(window))).baseline:
            break
    print(f"Learned: {status.baseline_review}", flush=True)

    day = station.working_day(minutes_a_duty=(10 * HOURS / 24 + 0.5, 60 * HOURS / 24))
    conditions, memory_mb, storage_mb = Counter(), [], []
    before_mb, began_s = written_mb(folder), time.process_time()
    shown = Counter()
    for hour in range(1, 25):
        for index in range(round(HOUR * HOURS / 24)):
            status = rig.agent.step(Reading(next(day), temperature_c=41.3))
            conditions[status.condition] += 1
            shown[status.alarm, status.relay, status.monitor] += 1
            if index % 60 == 0:  # as the kernel would within these thirty seconds
                with rig.state.status.open("rb") as file:
                    os.fsync(file.fileno())
        rig.lines.history.clear()
        # Not VmRSS, in which libraries that the system pages out would hide a leak.
        memory_mb.append(sum(counter("/proc/self/status", n) for n in ("RssAnon", "VmSwap")) / 1e3)
        storage_mb.append(stored_mb(folder))
        assert not events(rig.state, "warning", "alarm")
        print(f"Hour {hour}: {dict(conditions)}, {memory_mb[-1]:.1f} MB", flush=True)
    own_mb, device_mb = (a - b for a, b in zip(written_mb(folder), before_mb, strict=True))
    print(f"\nThe day took {time.process_time() - began_s:.0f} s of processor time")
    print(f"Heap, with pytest: {memory_mb[0]:.1f} MB after 1 h, {memory_mb[-1]:.1f} MB after 24")
    print(f"Stored: at most {max(storage_mb):.1f} MB of {CAP_MB}")
    print(f"Written: {own_mb:.0f} MB; its device, whoever else uses it: {device_mb:.0f} MB")
    assert set(shown) == {("ok", True, "ok")}, events(rig.state)
    assert conditions["stopped"] > HOUR * HOURS / 24
    assert max(memory_mb) - memory_mb[0] < 5
    assert max(storage_mb) <= CAP_MB
    assert own_mb < 200

    first = {}
    steps = round(2 * HOUR * HOURS / 24)
    for step in range(steps):
        severity = step / steps
        status = rig.agent.step(
            Reading(replace(station.pump(), outer_race=severity).window(10**7 + step))
        )
        first.setdefault(status.alarm, round(severity, 3))
        if not status.relay:
            break
    print(f"An outer-race fault growing from 0 to 1 in two hours: {first}")
    assert first["warning"] < first["alarm"] < 1
    assert events(rig.state, "alarm")[0].verdict == "outer_race"
    assert stored_mb(folder) <= CAP_MB
