from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pumpwatch.diagnosis.machine import Machine
from pumpwatch.diagnosis.overall import overall
from pumpwatch.errors import PumpwatchError
from pumpwatch.simulation.pump import Pump
from tests.diagnosis.signals import DRIVE_RPM, assessed, on_drive, windows_of


def steady(pump, seconds=2, seed=0):
    return windows_of(pump.vibration(seconds, seed=seed))


@settings(max_examples=25)
@given(st.floats(*DRIVE_RPM), st.integers(3, 9), st.integers(0, 1000))
def test_any_speed_in_the_range_is_found(rpm, vanes, seed):
    windows = steady(Pump(rpm, vanes), seed=seed)
    result = overall(assessed(Machine(rpm_range=DRIVE_RPM), windows))
    assert (result.verdict, result.speed_source) == ("no_finding", "measured")
    assert result.rpm == pytest.approx(rpm, rel=0.005)


def test_no_speed_is_found_in_noise():
    noise = 0.1 * np.random.default_rng(0).standard_normal(40 * 5120).astype(np.float32)
    windows = [replace(window, unit=None) for window in windows_of(noise)]
    results = assessed(Machine(rpm_range=DRIVE_RPM), windows)
    assert {(result.rpm, result.speed_source) for result in results} == {(None, None)}


@pytest.mark.parametrize("fault", ["outer_race", "inner_race"])
@pytest.mark.parametrize("ends", [(1, 0.45), (0.45, 1)])
def test_evidence_adds_up_through_a_ramp(fault, ends):
    pump = Pump(**{fault: 0.15})
    results = assessed(on_drive(pump), windows_of(pump.vibration(30, seed=1, speed=ends)))
    true_rpm = pump.rpm * np.interp((np.arange(60) + 0.5) / 60, (0, 1), ends)
    running = [(r, rpm) for r, rpm in zip(results, true_rpm, strict=True) if r.running][4:]
    assert len(running) > 40
    assert [r.rpm for r, _ in running] == pytest.approx([rpm for _, rpm in running], rel=0.01)
    assert {r.verdict for r, _ in running} == {fault}


# In the last two, the vane pass lands on a harmonic of the old speed.
@pytest.mark.parametrize(("before", "after"), [(2800, 1700), (2960, 2467), (1973, 2467)])
def test_a_step_of_speed_is_followed_at_once(before, after):
    windows = steady(Pump(before), 5) + steady(Pump(after), 1)
    assert assessed(on_drive(Pump()), windows)[-2].rpm == pytest.approx(after, rel=0.005)


@pytest.mark.parametrize("factor", [0.7, 0.9, 1.15, 1.51, 2.0])
@pytest.mark.parametrize("fault", ["outer_race", "inner_race"])
def test_a_wrong_nameplate_is_said_and_no_race_is_named(fault, factor):
    pump = Pump(1900, **{fault: 0.4})
    result = overall(assessed(replace(pump.machine, rpm=1900 * factor), steady(pump)))
    assert (result.verdict, result.speed_disagrees) == ("bearing", True)
    assert result.rpm == pytest.approx(1900, rel=0.005)
    assert "not at the speed given" in result.reason


@pytest.mark.parametrize(
    ("received_rpm", "source"),
    [(2000, "received"), (2050, "received"), (2700, "measured"), (9000, "measured")],
)
def test_a_received_speed_is_used_unless_it_cannot_be_true(received_rpm, source):
    pump = Pump(2000, outer_race=0.3)
    windows = [replace(window, rpm=received_rpm) for window in steady(pump)]
    result = assessed(on_drive(pump), windows)[-1]
    assert (result.verdict, result.speed_source) == ("outer_race", source)
    assert result.speed_disagrees == (source == "measured")
    assert result.rpm == pytest.approx(2000, rel=0.005)


def test_a_speed_and_a_range_are_one_fact():
    remembered = Machine(rpm_range=DRIVE_RPM, vanes=5)
    assert Machine(1500).over(remembered) == Machine(1500, vanes=5)
    assert remembered.over(Machine(1500)) == remembered
    assert Machine.from_dict(remembered.to_dict()) == remembered
    with pytest.raises(PumpwatchError, match="lowest speed first"):
        Machine(rpm_range=(2960, 1200))
