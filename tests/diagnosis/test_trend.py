from itertools import pairwise
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pumpwatch.diagnosis.growth import DAY_S
from pumpwatch.diagnosis.machine import Machine
from pumpwatch.diagnosis.trend import (
    URGENCIES,
    Outlook,
    TrendReading,
    outlook_of,
    thinned,
    with_reading,
)

DRIVE = Machine(rpm_range=(1200, 3000))
HOUR_S, MONTH_S = 3_600, 30 * DAY_S


def outlooks(velocities, every_s, *, rpms=(2900,), machine=DRIVE, warning=2.0, alarm=4.0):
    """After each reading of a pump whose severity follows its velocity, and whose alarm latches."""
    readings, found, severity = [], [Outlook()], "ok"
    for i, mm_s in enumerate(velocities):
        limit = warning if severity == "alarm" else alarm
        severity = "alarm" if mm_s >= limit else "warning" if mm_s >= warning else "ok"
        rpm = rpms[i % len(rpms)]
        reading = TrendReading(i * every_s, severity != "ok", "rotor", rpm, velocity_mm_s=mm_s)
        readings = with_reading(readings, reading)
        found.append(outlook_of(readings, severity, machine, found[-1]))
    return found[1:]


def stages(found):
    return [b.urgency for a, b in pairwise([Outlook(None), *found]) if a.urgency != b.urgency]


@pytest.mark.parametrize(("every_s", "count"), [(60, 200), (HOUR_S, 400), (MONTH_S, 12)])
def test_noisy_growth_passes_through_each_urgency_once_at_any_pace(every_s, count):
    noise = Random(1)
    growing = [1.0] * count + [7 ** (i / count) for i in range(count + 1)]
    found = outlooks([mm_s * noise.gauss(1, 0.03) for mm_s in growing], every_s)
    late = found[[outlook.urgency for outlook in found].index("plan") + count // 20 :]
    assert {outlook.urgency for outlook in found[:count]} == {"none"}
    assert stages(late) == ["plan", "act"]


def test_a_step_is_growth_for_a_week_and_then_steady():
    found = outlooks([1.0] * 30 + [3.0] * 30, DAY_S)
    assert stages(found) == ["none", "plan", "watch"]
    assert found[32] == ("plan", "velocity has tripled in 3 days")
    assert 7 <= sum(outlook.urgency == "plan" for outlook in found) <= 10


def test_a_finding_that_swings_with_the_daily_duty_is_steady():
    found = outlooks(([2.2] * 16 + [3.8] * 8) * 20, HOUR_S)
    assert {outlook.urgency for outlook in found[3 * 24 :]} == {"watch"}


def test_one_odd_reading_among_close_ones_is_no_growth():
    assert stages(outlooks([2.5] * 50 + [7.0] + [2.5] * 20, 600)) == ["watch"]


def test_a_higher_speed_is_no_growth_and_a_new_speed_is_no_cure():
    rpms = [1500] * 6 + [2900] * 6
    assert stages(outlooks([2.0] * 6 + [7.0] * 6, MONTH_S, rpms=rpms)) == ["watch"]
    grown = outlooks([1.0, 1.0, 1.0, 1.0, 1.0, 3.0, 2.5], MONTH_S, rpms=rpms)
    assert stages(grown) == ["none", "plan"]


def test_a_reason_from_another_speed_is_not_said_of_the_present():
    found = outlooks([9.0, 5.0, 5.0], MONTH_S, rpms=(2900, 2000, 1500))
    assert found[1:] == [("act", "as last judged, velocity is past the limit of 8.5 mm/s")] * 2


def test_growth_at_one_of_a_drives_speeds_stands_while_it_runs_at_another():
    velocities = [mm_s for i in range(100) for mm_s in (2.1, 2.1 * 1.8 ** (i / 100))]
    assert stages(outlooks(velocities, HOUR_S, rpms=(1500, 2900))) == ["watch", "plan"]


def test_readings_of_a_drive_whose_speed_is_not_found_are_not_compared():
    assert outlooks([1.0, 1.0, 3.0], MONTH_S, rpms=[None])[-1].urgency == "watch"
    assert outlooks([1.0, 1.0, 3.0], MONTH_S, rpms=[None], machine=Machine())[-1].urgency == "plan"


def test_a_repaired_fault_does_not_hide_the_next():
    found = outlooks([1.0, 1.0, 6.0, 6.0, 6.0, 6.0, 1.0, 3.0], MONTH_S)
    assert [outlook.urgency for outlook in found[-2:]] == ["none", "plan"]


def test_an_absolute_limit_needs_no_history():
    assert outlooks([9.0], 60) == [("act", "velocity is past the limit of 8.5 mm/s")]
    assert outlook_of([], "alarm", DRIVE, overheated=True).urgency == "act"


def test_impacts_are_named_and_go_on_growing_when_their_depth_does_not():
    readings = [
        TrendReading(day * DAY_S, True, "outer_race", 2900, depth, rms)
        for day, depth, rms in ((0, 2.0, 0.1), (9, 1.8, 0.2))
    ]
    reason = "outer-race impacts have doubled in 9 days"
    assert outlook_of(readings, "alarm", DRIVE) == ("plan", reason)


@pytest.mark.parametrize(("verdict", "urgency"), [("rotor", "plan"), ("unknown", "watch")])
def test_the_shafts_tones_count_for_a_rotor_finding_alone(verdict, urgency):
    readings = [TrendReading(i * MONTH_S, True, verdict, 2900, rotor_mm_s=i) for i in (1, 2)]
    assert outlook_of(readings, "warning", DRIVE).urgency == urgency


def test_years_of_minutes_are_thinned_to_hundreds():
    readings = [TrendReading(60.0 * i, False, "normal") for i in range(0, 1_000_000, 10)]
    kept = thinned(readings)
    assert (kept[0], kept[-20:], len(kept) < 500) == (readings[0], readings[-20:], True)


SIZES = st.none() | st.just(0.0) | st.floats(1e-6, 50)
RPMS = st.sampled_from([None, 1500, 2900])


@given(st.lists(st.tuples(st.floats(0, 1e8), st.booleans(), RPMS, *[SIZES] * 5), max_size=30))
def test_any_readings_give_a_finding_an_urgency_and_a_reason(rows):
    readings, outlook, time_s = [], Outlook(), 0.0
    for gap_s, found, *sizes in rows:
        time_s += round(gap_s)
        readings = with_reading(readings, TrendReading(time_s, found, "ball", *sizes))
        outlook = outlook_of(readings, "alarm" if found else "ok", DRIVE, outlook)
        assert (URGENCIES.index(outlook.urgency) > 0) == found == bool(outlook.reason)
